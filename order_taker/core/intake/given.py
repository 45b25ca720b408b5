"""What an order from a face means, where its thread alone can say."""

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.intake import commands, saying
from order_taker.core.intake.commands import Order
from order_taker.core.thread import Thread
from order_taker.core.values import Place


def obey(thread: Thread, settings: Repo, given: e.OrderGiven, now: float) -> list[e.Event]:
    """It raises `Problem` to refuse."""
    if given.kind == "say":
        return saying.hear(thread, settings, given.text, given.by, Place(given.number), now)
    publish = commands.publish_shown if given.text else commands.publish
    rule = {"stop": commands.stop, "cleanup": commands.cleanup, "publish": publish}[given.kind]
    return rule(thread, settings, Order(given.by, Place(thread.place.number), rest=given.text))
