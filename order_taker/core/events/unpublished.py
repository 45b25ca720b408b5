"""What a workspace holds, and which of it is handed in."""

from typing import Literal

from order_taker.core.events.base import Event
from order_taker.core.values import (
    Inventory,
)


class InventoryTaken(Event, frozen=True, tag="inventory_taken"):
    inventory: Inventory
    # After a working run: whether it made commits, and whose uncommitted changes it took back.
    run: str = ""
    committed: bool = False
    reverted: tuple[str, ...] = ()
    # Whether it changed any file, committed or not.
    changed: bool = False


class InventoryReported(Event, frozen=True, tag="inventory_reported"):
    pass


class CandidateRequested(Event, frozen=True, tag="candidate_requested"):
    """`/publish`, with no candidate held."""

    by: str


class WorkHandedIn(Event, frozen=True, tag="work_handed_in"):
    """The branch may become a candidate. The host first commits the files that only these authors changed."""

    authors: tuple[str, ...] = ()
    # Whose work it settles. A sync settles nobody's.
    requests: Literal["none", "finished", "all"] = "none"


class WorkWithheld(Event, frozen=True, tag="work_withheld"):
    """No candidate is made, since it would hold what nobody handed in, or what has just failed its checks."""


class NothingCommitted(Event, frozen=True, tag="nothing_committed"):
    synced: bool = False
