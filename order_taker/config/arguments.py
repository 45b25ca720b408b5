"""The arguments that the config gives an agent at each stage."""

from order_taker.agents import CLIS, Agent
from order_taker.agents.options import without
from order_taker.config.settings import Repo


def arguments(settings: Repo, agent: Agent, stage: str, model: str = "") -> list[str]:
    """`model` is the thread's own choice."""
    own: list[str] = getattr(settings.agent_args, agent)
    staged = settings.stages.of(stage)
    # A stage's model and arguments are for its own agent, and a session may be locked to the other.
    if agent == (staged.agent or settings.default_agent):
        own, model = own + staged.args, model or staged.model
    # A program may refuse a second model.
    return [*without(own, CLIS[agent].model_flags), "--model", model] if model else own
