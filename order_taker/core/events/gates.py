"""A candidate's way to the origin."""

from order_taker.core.events.base import Event
from order_taker.core.values import Candidate


class CandidateMade(Event, frozen=True, tag="candidate_made"):
    candidate: Candidate
    synced: bool = False


class PolicyChecked(Event, frozen=True, tag="policy_checked"):
    head: str
    changed: tuple[str, ...]
    stat: str
    holds: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    # Holds that are most likely mistakes, so the agent is asked before a person is.
    doubts: tuple[str, ...] = ()
    # The lines added and removed between the candidate's base and its head.
    lines: tuple[int, int] | None = None


class CandidateHeld(Event, frozen=True, tag="candidate_held"):
    head: str


class CandidateLost(Event, frozen=True, tag="candidate_lost"):
    """Its commit is in no clone any more."""


class PublishRequested(Event, frozen=True, tag="publish_requested"):
    by: str
    head: str


class StruckOut(Event, frozen=True, tag="struck_out"):
    strikes: int


class BranchMoved(Event, frozen=True, tag="branch_moved"):
    pass


class PushBegun(Event, frozen=True, tag="push_begun"):
    """From here until its outcome, the origin may have the commit."""

    head: str


class PushMissed(Event, frozen=True, tag="push_missed"):
    """A push was interrupted, and the origin does not have the commit."""


class Pushed(Event, frozen=True, tag="pushed"):
    head: str
