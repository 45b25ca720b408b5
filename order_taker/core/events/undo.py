"""Taking back a turn."""

from order_taker.core.events.base import Event
from order_taker.core.values import Names


class UndoRequested(Event, frozen=True, tag="undo_requested"):
    by: str


class Undone(Event, frozen=True, tag="undone"):
    runs: tuple[str, ...]
    files: Names
    # The commit that takes back what was pushed, and the ref that holds what was not.
    commit: str = ""
    saved: str = ""


class UndoFailed(Event, frozen=True, tag="undo_failed"):
    """Nothing was changed. It has a cause, or else the files that others have changed since."""

    cause: str = ""
    conflicts: Names = Names()
