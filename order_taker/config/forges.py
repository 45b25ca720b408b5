"""Checks the sections that say which forge is used."""

import re
from typing import Any

from order_taker.config.addresses import canonical
from order_taker.config.settings import ConfigFile
from order_taker.errors import Problem

TWO_FORGES = (
    "gitea and github are both set, and one daemon serves one forge. Keep one here. For the other, run a second "
    "daemon with a config and a state of its own: `XDG_CONFIG_HOME=DIR XDG_STATE_HOME=DIR order_taker run`."
)


def gitea_url(text: str, where: str = "gitea.url") -> str:
    url = canonical(text.strip())
    if not url or re.search("[?#]", url):
        # It is not repeated, since it may hold a password.
        raise Problem(f'{where} must be the address of the server\'s home page, such as "https://git.example.com".')
    return re.sub("(?i)/api/v1$", "", url)


def settle(given: dict[str, Any]) -> str:
    """Spells Gitea's address, in a config that conforms. Returns it, if there is one."""
    if not (gitea := given.get("gitea")):
        return ""
    if "github" in given:
        raise Problem(TWO_FORGES)
    gitea["url"] = gitea_url(gitea["url"])
    return str(gitea["url"])


def check(file: ConfigFile) -> None:
    github, kind = file.github, file.forge.kind
    if file.board and not kind.has_boards:
        fix = "Remove it. A label in start_on, with labels.approved, can serve as the queue."
        raise Problem(f"board is set, but {kind.title} has no API for boards. {fix}")
    if bool(github.app_id) != bool(github.private_key_file):
        raise Problem("github.app_id and github.private_key_file go together. Set both, or neither.")
    if github.app_id and github.token_file:
        raise Problem("github.token_file and github.app_id are two ways to sign in. Keep one.")
    if github.api_url and not re.match(r"https?://[^/\s]+", github.api_url, re.IGNORECASE):
        raise Problem(f'github.api_url is {github.api_url!r}, but must be a URL such as "https://HOST/api/v3".')
