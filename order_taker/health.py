"""How the daemon is doing. It writes this down every few seconds, and the faces read it."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from order_taker.paths import Paths


class RepoHealth(Struct):
    last_poll: float | None = None
    next_poll: float | None = None
    problem: str = ""


class Health(Struct):
    account: str = ""
    quota: int | None = None
    # By subject, such as "config" or "github".
    problems: dict[str, str] = {}
    repos: dict[str, RepoHealth] = {}


def read_health(paths: Paths) -> Health:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(paths.health.read_bytes(), type=Health)
    return Health()
