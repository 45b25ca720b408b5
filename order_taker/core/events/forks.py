"""Another try at the same task, in a sibling issue. A fork is named by the position of its request."""

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import Orders, Usage


class ForkRequested(Event, frozen=True, tag="fork_requested"):
    # The fork's first comment.
    orders: Orders
    agent: Agent | None = None
    model: str = ""
    base: str = ""
    # Set if the session holds all that was said so far.
    session: str = ""


class ForkCreated(Event, frozen=True, tag="fork_created"):
    fork: int
    number: int
    at: int


class ForkSettled(Event, frozen=True, tag="fork_settled"):
    """Its thread has begun, or its issue was refused."""

    fork: int


class ForkAssigned(Event, frozen=True, tag="fork_assigned"):
    """This thread knows its origin's stream up to `position`."""

    origin: int
    position: int
    session: str = ""
    # The family's pull requests that were merged before, and so are no news.
    merged: tuple[int, ...] = ()


class SessionForked(Event, frozen=True, tag="session_forked"):
    """The run under way copies the origin's session. The copy's totals begin at these."""

    totals: Usage


class SiblingMerged(Event, frozen=True, tag="sibling_merged"):
    pull: int
