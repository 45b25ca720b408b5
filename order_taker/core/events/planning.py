"""Between the go and the work: specs, triage and epics. In its parent's stream, a part is named by its index."""

from typing import Literal

from order_taker.core.events.base import Event
from order_taker.core.values import (
    Part,
    PartState,
)


class Scouted(Event, frozen=True, tag="scouted"):
    branch: str = ""
    spec: str = ""
    # Its open sub-issues: those by authorized authors, and the rest.
    parts: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()
    # How many more are in other repos.
    elsewhere: int = 0


class ChoiceNeeded(Event, frozen=True, tag="choice_needed"):
    of: Literal["linked branch", "spec"]
    options: tuple[str, ...]


class BranchDoubted(Event, frozen=True, tag="branch_doubted"):
    """The latest push to the linked branch by someone who is not authorized. It takes back the go."""

    branch: str
    commit: str
    by: str


class TextRequested(Event, frozen=True, tag="text_requested"):
    """The issue's text cannot be used, and nobody has said in a comment what is wanted."""


class TriageAsked(Event, frozen=True, tag="triage_asked"):
    pass


class PlanWritten(Event, frozen=True, tag="plan_written"):
    pass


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
