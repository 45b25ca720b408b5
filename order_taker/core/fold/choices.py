"""The base, agent and model that people chose for this thread."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import Choices
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Choices:
    choices = thread.choices
    match event:
        case e.BaseRequested():
            return replace(choices, base_asked=event)
        case e.BaseChosen(branch):
            return replace(choices, base=branch, base_asked=None)
        case e.OrdersResumed():
            return replace(choices, base_asked=None)
        case e.BaseChanged(base) if choices.base:
            return replace(choices, base=base)
        case e.AgentRequested(agent) | e.AgentChosen(agent):
            model = choices.model if agent == thread.next_agent else ""
            return replace(choices, agent=agent if isinstance(event, e.AgentRequested) else None, model=model)
        case e.ModelChosen(model):
            return replace(choices, model=model, had_model=True)
    return choices
