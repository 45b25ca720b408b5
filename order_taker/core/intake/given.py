"""What an order from a face means, where its thread alone can say."""

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.intake import commands, saying
from order_taker.core.intake.commands import Order
from order_taker.core.outlook import Machines
from order_taker.core.thread import Thread
from order_taker.core.values import Place


def obey(
    thread: Thread, settings: Repo, given: e.OrderGiven, now: float, machines: Machines | None = None
) -> list[e.Event]:
    """It raises `Problem` to refuse."""
    if given.kind == "say":
        return saying.hear(thread, settings, given.text, given.by, Place(given.number), now, machines)
    publish = commands.publish_shown if given.text else commands.publish
    rule = {"stop": commands.stop, "cleanup": commands.cleanup, "publish": publish}[given.kind]
    return rule(thread, settings, Order(given.by, Place(thread.place.number), rest=given.text))


def comes_too_soon(thread: Thread, given: e.OrderGiven) -> bool:
    """Whether an order that waited would cut across what an earlier one set going."""
    released = thread.gates and thread.gates.released and thread.gates.state == "checking"
    if given.kind == "stop":
        return False
    if (released or thread.unpublished.requested) and not thread.halted:
        return True
    if given.kind == "take":
        return bool(thread.ending or thread.outbox.waiting or any(run.stopping for run in thread.runs))
    return given.kind == "cleanup" and bool(thread.proposal and not thread.proposal.withdrawn)
