"""Makes the forge that the config names. Nothing else knows which there are.

PyGithub is slow to import, so only `connect` brings it.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from order_taker.config import ForgeSettings, Gitea, GitHub
from order_taker.errors import Problem
from order_taker.forge.credentials import Credentials
from order_taker.forge.limits import Limits
from order_taker.gitea import credentials as gitea
from order_taker.github import credentials as github
from order_taker.github import signing_in

if TYPE_CHECKING:
    from order_taker.forge.api import Forge

Environ = Mapping[str, str]
DEFAULT_API = github.GITHUB_API


def api_url(settings: ForgeSettings, environ: Environ) -> str:
    return settings.url + gitea.API if isinstance(settings, Gitea) else github.api_url(settings, environ)


def server_url(api: str) -> str:
    """Where the same forge serves its pages and its git."""
    return api.removesuffix(gitea.API) if api.endswith(gitea.API) else github.server_url(api)


def token(settings: ForgeSettings, environ: Environ) -> Credentials:
    """A user's, even where the daemon is an App."""
    return gitea.Token(settings, environ) if isinstance(settings, Gitea) else github.Token(settings, environ)


def sign_in(
    settings: ForgeSettings, environ: Environ, repos: Iterable[str] = (), clock: Callable[[], float] = time.time
) -> Credentials:
    if isinstance(settings, Gitea):
        return token(settings, environ)
    return signing_in.sign_in(settings, environ, repos, clock)


def connect(
    settings: ForgeSettings, environ: Environ, credentials: Credentials, limits: Limits | None = None
) -> "Forge":
    """Nothing is requested yet."""
    url, limits = api_url(settings, environ), limits or Limits()
    if isinstance(settings, Gitea):
        from order_taker.gitea import client as giteas_client
        from order_taker.gitea import forge as giteas

        return giteas.Forge(giteas_client.Client(url, credentials, limits))
    from order_taker.github import client, forge

    return forge.Forge(client.Client(url, credentials, limits), is_app=bool(settings.app_id))


def recognise(clone_url: str) -> Gitea | None:
    """The forge that a clone's address is on, if it is one that can be told by asking. It is sent no token."""
    from order_taker.gitea.recognition import server_of

    return Gitea(url) if (url := server_of(clone_url)) else None


def section(settings: ForgeSettings, environ: Environ) -> dict[str, str]:
    """What a config needs to reach the same server. A service does not see the shell's GITHUB_API_URL."""
    address = settings.url if isinstance(settings, Gitea) else api_url(settings, environ)
    return {} if address == DEFAULT_API else {settings.kind.address_key: address}


def require_server(recorded: str, api: str, state: Path) -> None:
    """An id means something only on the server that gave it out, so one state directory serves one server.

    Both addresses are as `api_url` spells them. With none recorded, any will do.
    """
    if recorded and _identity(recorded) != _identity(api):
        kind, was = (Gitea.kind, server_url(recorded)) if recorded.endswith(gitea.API) else (GitHub.kind, recorded)
        raise Problem(
            f"The state in {state} belongs to {recorded}, but the API's address is now {api}. "
            "There, the ids of its authors and repos may be other people's. "
            f"To carry on as before, set {kind.key}.{kind.address_key} to {was}. "
            "To use the other server, give it a state directory of its own with XDG_STATE_HOME."
        )


def _identity(api: str) -> tuple[str, str]:
    """The rest of the path counts, since a gateway may put several servers under one host."""
    return urlsplit(server_url(api)).netloc, urlsplit(api).path.removesuffix("/api/v3")
