"""How `demo --on` sees whether a forge behaves as the daemon assumes."""

import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from order_taker.core.intake.activity import Account, Note
from order_taker.forge.assumptions import LISTED_WITHIN
from order_taker.forge.errors import BadCredentials, Outage

# How long the forge is given to show something.
PATIENCE = 120.0
PAUSE = 0.5
LISTED = f"A comment is listed within {LISTED_WITHIN:g} s"
REVIEW = "A review is found"
HINT = "The hint works"
WITHOUT = "The daemon will poll this repo separately."


class Seen(NamedTuple):
    # None when what was seen does not say.
    holds: bool | None
    text: str


def eventually(condition: Callable[[], object]) -> bool:
    """Whether it came true in time. An outage is waited out, and raised if it is the last word."""
    deadline = time.monotonic() + PATIENCE
    while True:
        is_last = time.monotonic() > deadline
        try:
            if condition():
                return True
        except Outage as outage:
            if is_last or isinstance(outage, BadCredentials):
                raise
        if is_last:
            return False
        time.sleep(PAUSE)


class Measures(Protocol):
    """Each is called as soon as that was done, and gives what was seen, by the assumption."""

    assumptions: tuple[str, ...]

    def at_rest(self) -> dict[str, Seen]: ...

    def after_opening(self, number: int) -> dict[str, Seen]: ...

    def after_commenting(self, comment: int) -> dict[str, Seen]: ...

    def after_editing(self, edited: Note, me: Account) -> dict[str, Seen]: ...
