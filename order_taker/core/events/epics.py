"""Work in parts. In its parent's stream, a part is named by its index."""

from order_taker.core.events.base import Event
from order_taker.core.values import Part, PartState


class EpicPlanned(Event, frozen=True, tag="epic_planned"):
    parts: tuple[Part, ...]


class PartCreated(Event, frozen=True, tag="part_created"):
    part: int
    number: int


class PartChanged(Event, frozen=True, tag="part_changed"):
    part: int
    state: PartState


class PartAwaited(Event, frozen=True, tag="part_awaited"):
    """The parent has said that this part waits for a person."""

    part: int


class EpicPaused(Event, frozen=True, tag="epic_paused"):
    pass


class EpicResumed(Event, frozen=True, tag="epic_resumed"):
    pass


class EpicEnded(Event, frozen=True, tag="epic_ended"):
    pass


class PartAssigned(Event, frozen=True, tag="part_assigned"):
    parent: int


class PartStarted(Event, frozen=True, tag="part_started"):
    # What its parent's card asks for.
    evidence: bool = False
    deep: bool = False
    # Who last asked for something on its parent.
    asker: str = ""


class PartScouted(Event, frozen=True, tag="part_scouted"):
    """Just before its turn. `assignees` are those who have it, or a pull request for it."""

    part: int
    assignees: tuple[str, ...] = ()


class PartDeferred(Event, frozen=True, tag="part_deferred"):
    """Its card was moved to Ready, and its epic starts it in its turn."""

    parent: int


class NothingNeeded(Event, frozen=True, tag="nothing_needed"):
    """The agent finished a part or a chore with no commit."""


class ChoreAssigned(Event, frozen=True, tag="chore_assigned"):
    """The daemon opened its issue by the clock. Like a part, it closes itself if it needs no commit."""
