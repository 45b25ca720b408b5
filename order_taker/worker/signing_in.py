"""The worker's own sign-in, which serves git alone."""

from collections.abc import Mapping
from contextlib import suppress

from order_taker.config import Config
from order_taker.errors import Problem
from order_taker.github.credentials import Credentials
from order_taker.github.signing_in import sign_in


def credentials(config: Config, environ: Mapping[str, str]) -> Credentials:
    return sign_in(config.file.github, environ, config.repos)


def tokens(config: Config, environ: Mapping[str, str]) -> list[str]:
    with suppress(Problem):
        return credentials(config, environ).secrets()
    return []
