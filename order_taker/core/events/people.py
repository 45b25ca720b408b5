"""What people did."""

from typing import Literal

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import (
    Message,
    Place,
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


class HistoryRead(Event, frozen=True, tag="history_read"):
    messages: tuple[Message, ...] = ()
    title: str = ""
    url: str = ""
    # Why the issue's own text is not to be worked from.
    unusable: str = ""


class AgentChosen(Event, frozen=True, tag="agent_chosen"):
    agent: Agent


class MessageAccepted(Event, frozen=True, tag="message_accepted"):
    message: Message


class MessageDeclined(Event, frozen=True, tag="message_declined"):
    author: str
    url: str
    reason: str


class WorkApproved(Event, frozen=True, tag="work_approved"):
    by: str
    how: str = "the go word"


class CommandGiven(Event, frozen=True, tag="command_given"):
    by: str
    command: str
    place: Place


class PublishRequested(Event, frozen=True, tag="publish_requested"):
    by: str
    head: str


class StopRequested(Event, frozen=True, tag="stop_requested"):
    by: str


class SyncRequested(Event, frozen=True, tag="sync_requested"):
    by: str


class StatusRequested(Event, frozen=True, tag="status_requested"):
    place: Place


class Taken(Event, frozen=True, tag="taken"):
    """`order_taker take`. Its choices stand until the work is pushed or the thread ends."""

    by: str
    publish: bool
    verify: str | None = None
    delivery: Literal["commit", "follow_up"] | None = None


class CleanupRequested(Event, frozen=True, tag="cleanup_requested"):
    by: str


class Closed(Event, frozen=True, tag="closed"):
    number: int
    at: int
    how: Literal["closed", "merged", "deleted", "transferred"] = "closed"


class Reopened(Event, frozen=True, tag="reopened"):
    number: int


class Revived(Event, frozen=True, tag="revived"):
    since: int
