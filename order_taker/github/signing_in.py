"""Chooses between a user's token and an App."""

import time
from collections.abc import Callable, Iterable, Mapping

from order_taker.config import GitHub
from order_taker.forge.credentials import Credentials
from order_taker.github.credentials import Token, api_url


def sign_in(
    settings: GitHub, environ: Mapping[str, str], repos: Iterable[str] = (), clock: Callable[[], float] = time.time
) -> Credentials:
    """An App needs the watched `repos`, by which it finds its installation. Nothing is requested yet."""
    if not settings.app_id:
        return Token(settings, environ)
    # PyGithub is slow to import, and `install` needs it only for an App.
    from order_taker.github.app import App

    return App(settings, api_url(settings, environ), repos, clock)
