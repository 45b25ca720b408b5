"""The environment that agents and git are given."""

import getpass
from collections.abc import Iterable, Mapping
from contextlib import suppress

from order_taker.agents import CLIS
from order_taker.core.text.redaction import MIN_LITERAL
from order_taker.system.variables import OF_A_MODEL

# Tool commands get process sessions of their own, beyond a signal to the group, but they inherit this.
MARKER = "ORDER_TAKER_RUN"
# The same as a setting among git's arguments, which macOS shows even where it hides the environment.
GIT_MARKER = "orderTaker.run"
TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN")
# Left by whatever started the daemon: these would point git elsewhere, or mislead an agent.
INHERITED = (
    *(name for cli in CLIS.values() for name in cli.own_variables),
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    MARKER,
)


def credentials_in(environ: Mapping[str, str]) -> list[str]:
    """The forge's tokens and the models' keys."""
    return [value.strip() for name, value in environ.items() if name in TOKENS or OF_A_MODEL.fullmatch(name)]


def without_tokens(environ: Mapping[str, str], secrets: Iterable[str]) -> dict[str, str]:
    """Drop the token under any name, and add what a service manager leaves out."""
    # A token that is set but not in use is a token still.
    tokens = [*secrets, *(environ.get(name, "").strip() for name in TOKENS)]
    literals = [token for token in tokens if len(token) >= MIN_LITERAL]
    kept = {
        name: value
        for name, value in environ.items()
        if name not in TOKENS + INHERITED and not any(literal in value for literal in literals)
    }
    # Without USER, an agent cannot find its login in the macOS keychain.
    with suppress(KeyError, OSError):
        kept.setdefault("USER", getpass.getuser())
    kept.setdefault("LANG", "C.UTF-8")
    return kept
