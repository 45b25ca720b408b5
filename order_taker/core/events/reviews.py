"""Reviews by fresh sessions."""

from msgspec import field

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import Objection


class ReviewRequested(Event, frozen=True, tag="review_requested"):
    by: str
    pull: int
    deep: bool = False
    focus: str = ""


class HeadSeen(Event, frozen=True, tag="head_seen"):
    """Someone else has pushed to a pull request that was reviewed."""

    head: str


class ReviewOpened(Event, frozen=True, tag="review_opened"):
    head: str
    # The commit that was last reviewed, when only the change since is to be.
    since: str
    facets: tuple[str, ...]
    # The commit of the base branch that the repo's standards are read from.
    standards: str
    # For a review on request: the pull request, whether it is our own account's, and the lines that its diff shows.
    pull: int = 0
    own: bool = False
    lines: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    focus: str = ""


class ReviewerStarted(Event, frozen=True, tag="reviewer_started"):
    run: str
    agent: Agent
    facet: str


class ReviewConcluded(Event, frozen=True, tag="review_concluded"):
    review: ReviewOpened
    reply: str
    objections: tuple[Objection, ...] = ()
