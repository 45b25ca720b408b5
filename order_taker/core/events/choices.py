"""A thread's own base, agent and model."""

from order_taker.config import Agent
from order_taker.core.events.base import Event
from order_taker.core.values import Place


class BaseRequested(Event, frozen=True, tag="base_requested"):
    """It is chosen once the origin is known to have it."""

    branch: str
    place: Place
    # Those of the commands above it, so that all are posted together.
    answers: tuple[str, ...] = ()


class BaseChecked(Event, frozen=True, tag="base_checked"):
    branch: str
    exists: bool
    # Why the origin could not be asked.
    cause: str = ""


class BaseChosen(Event, frozen=True, tag="base_chosen"):
    branch: str


class AgentRequested(Event, frozen=True, tag="agent_requested"):
    """It is chosen once the present agent's turn is over."""

    agent: Agent


class ModelChosen(Event, frozen=True, tag="model_chosen"):
    # Empty for the usual one.
    model: str
