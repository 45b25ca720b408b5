"""How the daemon is doing. It writes this down every few seconds, and the faces read it."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from order_taker.paths import Paths

MAX_NAMED = 5


class RepoHealth(Struct):
    last_poll: float | None = None
    next_poll: float | None = None
    problem: str = ""
    # What keeps failing while the rest of the repo works, such as one list or one write, and how.
    troubles: dict[str, str] = {}

    @property
    def summary(self) -> str:
        """All that is wrong, with each cause said once."""
        by_cause: dict[str, list[str]] = {}
        for what, cause in self.troubles.items():
            by_cause.setdefault(cause, []).append(what)
        lines = [f"Still trying to {some(whats)}. {cause.rstrip('.')}." for cause, whats in by_cause.items()]
        return " ".join(filter(None, [self.problem, *lines[:MAX_NAMED]]))


def going_on(number: int) -> str:
    """Names a thread's own trouble."""
    return f"go on with #{number}"


def some(whats: list[str]) -> str:
    return ", ".join(whats[:MAX_NAMED]) + (f" and {len(whats) - MAX_NAMED} more" if len(whats) > MAX_NAMED else "")


class WorkerHealth(Struct):
    state: str
    since: float
    slots: int
    version: str


class Health(Struct):
    account: str = ""
    quota: int | None = None
    # By subject, such as "config" or "github".
    problems: dict[str, str] = {}
    repos: dict[str, RepoHealth] = {}
    # Worth knowing, though nothing is wrong.
    notices: list[str] = []
    # Which repos are not left to the hint, and why.
    hint: str = ""
    workers: dict[str, WorkerHealth] = {}
    # The keys of the threads whose cards are in Ready, in the board's order.
    ready: list[tuple[int, int]] = []


def read_health(paths: Paths) -> Health:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(paths.health.read_bytes(), type=Health)
    return Health()
