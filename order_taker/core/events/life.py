"""A thread begins, is approved or stopped, and ends."""

from typing import Literal

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import (
    Pull,
    Workspace,
)


class Enrolled(Event, frozen=True, tag="enrolled"):
    since: int
    pull: Pull | None = None


class Imported(Event, frozen=True, tag="imported"):
    """The thread was the Ruby tool's."""

    agent: Agent | None
    session: str
    live: bool
    approved: bool
    workspace: Workspace | None
    rounds: int


class WorkApproved(Event, frozen=True, tag="work_approved"):
    by: str
    how: str = "the go word"


class PlanningResumed(Event, frozen=True, tag="planning_resumed"):
    by: str


class MovedToReady(Event, frozen=True, tag="released"):
    """Moved to Ready with no plan to approve, so a spec or triage decides what follows."""

    by: str


class GoDeclined(Event, frozen=True, tag="go_declined"):
    """It was about a plan that a newer one replaces."""

    by: str


class Withdrawn(Event, frozen=True, tag="withdrawn"):
    """What handed the thread to us was taken back."""

    by: str
    how: str


class WorkRefused(Event, frozen=True, tag="work_refused"):
    reason: str


class StopRequested(Event, frozen=True, tag="stop_requested"):
    by: str


class StepFailed(Event, frozen=True, tag="step_failed"):
    # After "push", it is not known whether the commit arrived.
    step: Literal["workspace", "setup", "review", "publish", "push", "cleanup"]
    cause: str


class CleanupRequested(Event, frozen=True, tag="cleanup_requested"):
    by: str


class Closed(Event, frozen=True, tag="closed"):
    number: int
    at: int
    # An issue is "fixed" when a pull request or a commit closed it.
    how: Literal["closed", "merged", "deleted", "transferred", "fixed"] = "closed"


class Reopened(Event, frozen=True, tag="reopened"):
    number: int


class Revived(Event, frozen=True, tag="revived"):
    since: int


class CleanedUp(Event, frozen=True, tag="cleaned_up"):
    rescued: tuple[str, ...] = ()
    branch_deleted: bool = False
