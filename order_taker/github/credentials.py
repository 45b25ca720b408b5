"""Where the API is, and where the token comes from."""

import re
import subprocess
from collections.abc import Mapping
from functools import partial
from urllib.parse import urlsplit

from order_taker.config import GitHub
from order_taker.config.addresses import canonical
from order_taker.errors import Problem
from order_taker.forge import credentials

GITHUB_API = "https://api.github.com"


def api_url(settings: GitHub, environ: Mapping[str, str]) -> str:
    url = (settings.api_url or environ.get("GITHUB_API_URL", "").strip() or GITHUB_API).rstrip("/")
    if not (spelled := canonical(url)):
        raise Problem(f"The API's address is {url!r}. Set github.api_url or GITHUB_API_URL to a URL like {GITHUB_API}.")
    return re.sub("(?i)/api/v3$", "/api/v3", spelled)


def server_url(api: str) -> str:
    """Where the same GitHub serves its pages and its git."""
    parts = urlsplit(api)
    return f"{parts.scheme}://{parts.netloc if parts.path else parts.netloc.removeprefix('api.')}"


class Token(credentials.Token):
    def __init__(self, settings: GitHub, environ: Mapping[str, str]) -> None:
        self._api_url = partial(api_url, settings, environ)
        super().__init__(settings, environ)

    def _find_elsewhere(self) -> tuple[str, str]:
        for name in ("GH_TOKEN", "GITHUB_TOKEN"):
            if token := self._environ.get(name, "").strip():
                return token, name
        if token := self._ask_gh():
            return token, "gh auth token"
        raise Problem("No GitHub token was found. Set GH_TOKEN, run `gh auth login`, or set github.token_file.")

    def _ask_gh(self) -> str:
        host = urlsplit(server_url(self._api_url())).netloc
        command = ["gh", "auth", "token", "--hostname", host]
        try:
            done = subprocess.run(command, env=self._environ, input="", capture_output=True, text=True, timeout=15)
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return done.stdout.strip() if done.returncode == 0 else ""
