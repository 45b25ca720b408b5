"""Runs, and what they wait for."""

from typing import Literal

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import (
    RunStatus,
    Stage,
    Usage,
    Verdict,
)


class AgentChosen(Event, frozen=True, tag="agent_chosen"):
    agent: Agent


class RunStarted(Event, frozen=True, tag="run_started"):
    run: str
    stage: Stage
    agent: Agent
    messages: tuple[str, ...] = ()


class SteeringTried(Event, frozen=True, tag="steering_tried"):
    """These were passed to the turn under way. They still wait, since it may never take them up."""

    run: str
    messages: tuple[str, ...]


class Steered(Event, frozen=True, tag="steered"):
    """The turn gave its receipt for these, and went on to answer. Its `RunEnded` follows."""

    run: str
    messages: tuple[str, ...]


class RunEnded(Event, frozen=True, tag="run_ended"):
    run: str
    status: RunStatus
    session: str = ""
    # Whether the prompt is known to be in the session; if not, it is given again.
    heard: bool = True
    text: str = ""
    verdict: Verdict | None = None
    error: str = ""
    seconds: float = 0
    model: str = ""
    usage: Usage = Usage()
    # Agents report totals for the session, from which the next run's share is worked out.
    totals: Usage | None = None
    resets_at: float = 0


class CommandStarted(Event, frozen=True, tag="command_started"):
    run: str
    stage: Stage
    command: str


class CommandEnded(Event, frozen=True, tag="command_ended"):
    run: str
    stage: Stage
    command: str
    status: RunStatus
    exit_status: int | None = None
    output: str = ""
    seconds: float = 0

    @property
    def ran(self) -> bool:
        """Whether its output says anything about the work."""
        return self.status == "timed_out" or (self.status in ("succeeded", "failed") and self.exit_status is not None)


class PlannedOffline(Event, frozen=True, tag="planned_offline"):
    """The run under way reads code that may be behind, since the origin could not be asked."""

    cause: str


class SessionLost(Event, frozen=True, tag="session_lost"):
    # Its transcript is there, and no longer fits the model.
    full: bool = False


class Throttled(Event, frozen=True, tag="throttled"):
    limit: int


WaitReason = Literal["queue", "paused", "usage_limit", "logged_out", "thread_cost", "day_cost", "terminal", "machine"]


class WaitAnnounced(Event, frozen=True, tag="wait_announced"):
    reason: WaitReason
