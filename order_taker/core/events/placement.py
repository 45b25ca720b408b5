"""The machine that has a thread's session and workspace."""

from order_taker.core.events.base import Event


class Placed(Event, frozen=True, tag="placed"):
    """A thread that began to work with no such event is on the daemon's own machine."""

    machine: str


class MachineReturned(Event, frozen=True, tag="machine_returned"):
    """The wait for a machine, which people were told of, is over."""


class MoveRequested(Event, frozen=True, tag="move_requested"):
    by: str
    machine: str


class Moved(Event, frozen=True, tag="moved"):
    """Its session, its workspace and all that was not pushed stay behind."""

    machine: str


class MachineLeft(Event, frozen=True, tag="machine_left"):
    """The machine that the thread moved from has saved what it had, or with a `cause` could not."""

    # The position of its `Moved`.
    move: int
    rescued: tuple[str, ...] = ()
    cause: str = ""
    # It is gone for good, and is not asked again.
    is_gone: bool = False
    # The transcript of its `teardown`, if that failed.
    teardown: str = ""
