"""What is left of comments whose commands are under way, or were refused."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import Commands
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Commands:
    commands = thread.commands
    match event:
        case e.OrdersHeld(orders):
            return replace(commands, held=orders.following(commands.held))
        case e.OrdersResumed():
            return replace(commands, held=None)
        case e.CommandRefused(held=held) if held:
            others = [name for name in commands.to_correct if name != event.command]
            return replace(commands, refused=held.following(commands.refused), to_correct=[*others, event.command])
        case e.CommandCorrected(command):
            left = [name for name in commands.to_correct if command and name != command]
            return replace(commands, refused=commands.refused if left else None, to_correct=left)
        case e.PlanningResumed():
            held, refused = (one and replace(one, go="") for one in (commands.held, commands.refused))
            return replace(commands, held=held, refused=refused)
        case e.StopRequested() | e.Withdrawn():
            return _called_off(commands)
        case e.StepFailed(step="workspace") if commands.held:
            return _called_off(commands)
        case e.CleanupRequested() | e.AnswersFound(overtaken=True):
            return Commands()
    return commands


def _called_off(commands: Commands) -> Commands:
    """The text is kept, without its commands and its go."""
    left = commands.held.following(commands.refused) if commands.held else commands.refused
    return Commands(None, replace(left, lines=(), go=""), commands.to_correct) if left and left.messages else Commands()
