"""Carries out one comment: its commands in their order, and then its text. All their answers go in one reply."""

from collections.abc import Sequence

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake import changes, commands
from order_taker.core.intake.commands import Order
from order_taker.core.outlook import Machines
from order_taker.core.steps.conversation import say
from order_taker.core.text.commands import beside, command_in, word_in
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Orders, Place
from order_taker.core.wording import changes as wording
from order_taker.core.wording import messages
from order_taker.errors import Problem

COMMANDS = {
    "status": commands.status,
    "stop": commands.stop,
    "sync": commands.sync,
    "publish": commands.publish,
    "review": commands.review,
    "help": commands.show_help,
    "undo": changes.undo,
    "plan": changes.plan,
    "base": changes.base,
    "agent": changes.agent,
    "model": changes.model,
    "fork": changes.fork,
    "move": changes.move,
}
# What stands below one of these depends on it, and so waits if it is refused.
CHANGES = ("undo", "plan", "base", "agent", "model", "move")
# These are meant for the machine that the thread is going to.
AFTER_A_MOVE = ("sync", "agent")
MAX_COMMANDS = 10


def carry_out(
    thread: Thread, settings: Repo, orders: Orders, machines: Machines, answers: Sequence[str] = ()
) -> list[e.Event]:
    reply = Reply(thread, orders.place, list(answers))
    if len(orders.lines) > MAX_COMMANDS:
        return refuse(thread, "", wording.too_many(MAX_COMMANDS), replace(orders, lines=()), answers)
    left: Orders | None = _with_tag(reply, replace(orders, lines=_model_last(orders.lines)))
    while left and left.lines:
        left = _obey(reply, settings, left, machines)
    if left:
        reply.add(*_text(reply.thread, left))
    return [*reply.events, *say(orders.place, messages.paragraphs(*reply.answers))]


def refuse(thread: Thread, name: str, reason: str, below: Orders, answers: Sequence[str] = ()) -> list[e.Event]:
    """A repeat of the command below it would only surprise whoever corrects this one."""
    below = replace(below, lines=tuple(line for line in below.lines if command_in(line) != name))
    refused = e.CommandRefused(name, reason, below)
    halts = after(thread, refused).halted and not thread.halted
    told = f"{reason} {wording.TEXT_WAITS}" if not below.is_empty else reason
    held = refused if halts or not below.is_empty else e.CommandRefused(name, reason)
    return [held, *say(below.place, messages.paragraphs(*answers, told))]


def must_wait(thread: Thread, orders: Orders) -> bool:
    """Which turn is the last is known only when the one before has been taken back, or a stop is complete."""
    if thread.moving and orders.lines and command_in(orders.lines[0]) in AFTER_A_MOVE:
        return True
    stopping = thread.halted and (thread.runs or thread.draft or thread.pushing)
    return orders.lines[:1] == ("/undo",) and bool(thread.undoing or stopping)


class Reply:
    """The events so far, the thread as they leave it, and the answers that are to be posted together."""

    def __init__(self, thread: Thread, place: Place, answers: list[str]) -> None:
        self.thread, self.place, self.answers = thread, place, answers
        self.events: list[e.Event] = []

    def add(self, *events: e.Event) -> None:
        for event in events:
            if isinstance(event, e.WriteQueued) and isinstance(event.write, Comment):
                self.answers.append(event.write.text)
            else:
                self.events.append(event)
                self.thread = after(self.thread, event)


def _model_last(lines: tuple[str, ...]) -> tuple[str, ...]:
    """A change of agent ends a choice of model, which nobody means who names both."""
    names = [command_in(line) for line in lines]
    own = names[: names.index("fork")] if "fork" in names else names
    if "agent" not in own or "model" not in own[: own.index("agent")]:
        return lines
    agent, model = own.index("agent"), own.index("model")
    return (*lines[:model], lines[agent], *lines[model:agent], *lines[agent + 1 :])


def _with_tag(reply: Reply, orders: Orders) -> Orders:
    """`#codex` chooses only while there is no session."""
    if not orders.agent or orders.ends or "/fork" in orders.lines:
        return orders
    if not (reply.thread.session.id or reply.thread.run):
        reply.add(e.AgentChosen(orders.agent))
        return replace(orders, agent=None)
    return replace(orders, agent=None, messages=tuple(replace(one, asks_for=orders.agent) for one in orders.messages))


def _obey(reply: Reply, settings: Repo, orders: Orders, machines: Machines) -> Orders | None:
    """Its first command. Returns what is to be done next, if that is to be done now."""
    if must_wait(reply.thread, orders):
        reply.add(e.OrdersHeld(orders))
        return None
    line, below = orders.lines[0], replace(orders, lines=orders.lines[1:])
    name = command_in(line)
    if word_in(line) != name:
        reply.add(*refuse(reply.thread, name, wording.misspelt(word_in(line), name), below))
        return None
    if name == "fork" and (refused := reply.thread.commands.refused) and _corrects(reply.thread, below):
        reply.add(e.CommandCorrected())
        below = below.following(refused)
    if name == "stop" and not below.lines:
        # The text goes first, and the stop then keeps it for the next run.
        noted = [e.MessageNoted(message) for message in below.messages if reply.thread.enrolled]
        reply.add(*(_text(reply.thread, below) if reply.thread.live else noted))
        below = Orders(below.by, below.place)
    # From this machine, it must not end a dry run's silence.
    if orders.comment or not reply.thread.muted:
        reply.add(e.CommandGiven(orders.by, name, orders.place))
    order = Order(orders.by, orders.place, orders.comment, beside(line), below, tuple(reply.answers), machines)
    try:
        reply.add(*COMMANDS[name](reply.thread, settings, order))
    except Problem as problem:
        if name in CHANGES:
            reply.add(*refuse(reply.thread, name, str(problem), below))
        else:
            reply.add(e.CommandRefused(name, str(problem)), *say(orders.place, str(problem)))
        return None if name in (*CHANGES, "fork") else below
    if name in (waiting := reply.thread.commands).to_correct:
        reply.add(e.CommandCorrected(name))
        below = below if reply.thread.commands.refused else below.following(waiting.refused)
    if name == "base":
        reply.answers.clear()  # They are posted with the origin's answer.
    if name in ("base", "undo"):
        reply.add(e.OrdersHeld(below))
    return None if name in ("base", "undo", "fork") else below


def _corrects(thread: Thread, below_a_fork: Orders) -> bool:
    """A `/base` that came too late is corrected by a fork with that base."""
    return not {"fork", *map(command_in, below_a_fork.lines)}.isdisjoint(thread.commands.to_correct)


def _text(thread: Thread, orders: Orders) -> list[e.Event]:
    if orders.ends:
        waits = any(run.agent and not run.facet and not run.stopping for run in thread.runs) and not thread.ending
        told = say(Place(orders.place.number), messages.CLEANUP_WAITS * waits)
        return [e.CleanupRequested(orders.by), *told] if thread.live or thread.ending else []
    if thread.commands.held and orders.messages:
        return [e.OrdersHeld(orders)]  # It must not overtake what was written before it.
    events: list[e.Event] = []
    if (refused := thread.commands.refused) and any(message.asks for message in orders.messages):
        # The person has gone on without correcting it, so its text is given and its words are not obeyed.
        earlier = replace(orders, lines=()).following(refused).messages[: -len(orders.messages)]
        events += [e.CommandCorrected(), *map(e.MessageNoted, earlier)]
    events += [e.MessageAccepted(one) if one.asks else e.MessageNoted(one) for one in orders.messages]
    # A closing takes back the go that came before it.
    return [*events, *([e.WorkApproved(orders.by, orders.go)] if orders.go and thread.live else [])]
