"""The Ruby tool's `state.json`, under its own field names. An event stores it, so rename nothing."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from order_taker.config import Agent
from order_taker.core.values import Value

Number = Annotated[int, Meta(ge=1, le=10**12)]
Moment = Annotated[datetime, Meta(tz=True)]


class RubyEvent(Value, frozen=True):
    type: str
    author: str | None = None
    title: str | None = None
    body: str | None = None
    path: str | None = None
    state: str | None = None


class RubyThread(Value, frozen=True):
    phase: Literal["plan", "work", "archived"]
    agent: Agent | None = None
    session_id: Annotated[str, Meta(pattern=r"^[\w][\w-]*$")] | None = None
    session_started: bool | None = None
    worktree: str | None = None
    branch: Annotated[str, Meta(pattern=r"^[^-\s]\S*$")] | None = None
    pr_number: Number | None = None
    pending_events: tuple[RubyEvent, ...] = ()
    # Only whether it is set is known to matter.
    pending_wind_down: Any = None


class RubyCursors(Value, frozen=True):
    issues: Moment | None = None
    comments: Moment | None = None
    review_comments: Moment | None = None
    reviews: Moment | None = None


class RubyRepo(Value, frozen=True):
    cursors: RubyCursors = RubyCursors()
    issues: dict[Number, RubyThread] = field(default_factory=dict)
