"""The machine's own stream."""

from typing import Literal

from order_taker.config import LOCAL, Agent
from order_taker.core.events.base import Event
from order_taker.core.events.work import Taken
from order_taker.core.ruby_state import RubyRepo
from order_taker.core.values import (
    Value,
)


class Baseline(Value, frozen=True):
    """For each kind of activity, the first second that is new."""

    issues: int
    comments: int
    review_comments: int
    reviews: int


class RepoWatched(Event, frozen=True, tag="repo_watched"):
    """Also appended when GitHub's name for a watched repo changes."""

    name: str
    id: int
    full_name: str
    baseline: Baseline
    default_branch: str = ""
    # False while only `take` has looked at it: the baseline is that of the first poll.
    polled: bool = True


class RubyStateRead(Event, frozen=True, tag="ruby_state_read"):
    repos: dict[str, RubyRepo]


class ServerRecorded(Event, frozen=True, tag="server_recorded"):
    """The GitHub that gave out every id in this log."""

    api_url: str


class AuthorPinned(Event, frozen=True, tag="author_pinned"):
    handle: str
    id: int


class BacklogCounted(Event, frozen=True, tag="backlog_counted"):
    """So many cards that stood in Ready when watching began still wait for `order_taker backlog`."""

    cards: int


class Paused(Event, frozen=True, tag="paused"):
    pass


class Unpaused(Event, frozen=True, tag="unpaused"):
    pass


OrderKind = Literal["take", "new", "say", "stop", "cleanup", "publish"]


class OrderGiven(Event, frozen=True, tag="order_given"):
    """From a face, or from the clock. Its id is its position in this stream."""

    kind: OrderKind
    by: str
    at: float
    # The repo's name in the config, and an issue or pull request of it.
    repo: str
    number: int = 0
    # What is said, the commit to publish, or a new issue's body.
    text: str = ""
    title: str = ""
    # A take is no dry run, or a new issue starts with work.
    go: bool = False
    is_chore: bool = False


class OrderAnswered(Event, frozen=True, tag="order_answered"):
    """It was refused, or has begun. What became of it is then in its thread's stream, from `position` on."""

    order: int
    refusal: str = ""
    position: int = 0
    # A new issue's order is answered a second time, with this.
    number: int = 0
    notes: tuple[str, ...] = ()


class OrderWithdrawn(Event, frozen=True, tag="order_withdrawn"):
    order: int


class ChorePassed(Event, frozen=True, tag="chore_passed"):
    """None of its times up to `at` is owed: it is new or changed, or its last issue is still open."""

    repo: str
    title: str
    cron: str
    at: float


class TakeRequested(Event, frozen=True, tag="take_requested"):
    """Earlier releases wrote this and its answer in place of an order."""

    repo: str
    number: int
    taken: Taken


class TakeAnswered(Event, frozen=True, tag="take_answered"):
    repo: str
    number: int
    refusal: str = ""
    left_out: tuple[str, ...] = ()


class AgentHeld(Event, frozen=True, tag="agent_held"):
    agent: Agent
    reason: Literal["usage_limit", "logged_out"]
    since: float
    until: float
    resets_at: float = 0
    machine: str = LOCAL


class HoldLifted(Event, frozen=True, tag="agent_released"):
    agent: Agent
    # Runs may try, but the trouble is not known to be over, so another failure raises no new alert.
    tentatively: bool = False
    machine: str = LOCAL


# Consequences of a thread's outcome that belong in the machine's stream.
SHARED = (AgentHeld, HoldLifted, OrderAnswered)
