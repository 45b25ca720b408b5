"""What a person may order, from a comment or from the terminal. Each rule gives its events, or says why it cannot."""

import re

from msgspec import Struct

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.steps.speech import say
from order_taker.core.thread import Thread
from order_taker.core.values import Place
from order_taker.core.wording import messages
from order_taker.errors import Problem

LEADING_WORD = re.compile(r"/([A-Za-z]+)[.!,:]?(?:\s+|\Z)")


class Order(Struct, frozen=True):
    by: str
    place: Place
    # The id of the comment that gave it, if one did.
    comment: int = 0
    rest: str = ""


def cleanup(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not (thread.live or thread.ending):
        raise Problem("It is already archived, so there is nothing to clean up.")
    return [e.CleanupRequested(order.by)]


def publish(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    gates = thread.gates
    if gates and gates.state == "failed":
        raise Problem("Work that failed its checks is never pushed. Your turn: reply to have the agent mend it.")
    if not gates or gates.state != "held" or thread.ending:
        raise Problem("No work is waiting to be published.")
    # Comment ids rise with time, so a lower one was written before its author could have seen this candidate.
    unposted = not gates.notice_id and any(item.id > gates.notice and item.write.urgent for item in thread.outbox)
    if order.comment and (unposted or order.comment < gates.notice_id):
        raise Problem(
            f"The work has changed to {gates.candidate.head[:7]} since then. Comment `/publish` again for that."
        )
    return [e.PublishRequested(order.by, gates.candidate.head)]


def stop(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not (thread.can_stop and thread.enrolled):
        raise Problem("Nothing is running or waiting to run. Your turn.")
    # A run says so itself when it has ended, a held reply when it is posted, and an epic when it has paused.
    told = [] if thread.run or thread.draft or thread.has_parts_to_stop else say(order.place, messages.STOPPED)
    return [e.StopRequested(order.by), *told]


def sync(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not (thread.workspace and thread.stage == "work"):
        raise Problem("No work has started here, so there is no branch to bring up to date. Your turn.")
    return [e.SyncRequested(order.by)]


def review(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    on_a_pull = order.place.number in thread.pulls or (thread.is_pull and order.place.number == thread.number)
    pull = order.place.number if on_a_pull else thread.open_pull.number if thread.open_pull else 0
    if not pull:
        raise Problem("There is no pull request here to review. Your turn.")
    if thread.review_asked or (thread.review and thread.review.opened.pull):
        raise Problem("A review is already on its way. My turn.")
    return [e.ReviewRequested(order.by, pull, deep=order.rest.lower().rstrip(".!").split()[:1] == ["deep"])]


def status(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    return [e.StatusRequested(order.place)]


def show_help(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    return say(order.place, messages.HELP)


COMMANDS = {"status": status, "stop": stop, "sync": sync, "publish": publish, "review": review, "help": show_help}


def command_in(text: str) -> str:
    """Empty when the comment is no command. Any other leading /word is ordinary text."""
    found = LEADING_WORD.match(text.lstrip("\n "))
    return found[1].lower() if found and found[1].lower() in COMMANDS and not text.startswith("    ") else ""


def obey(thread: Thread, settings: Repo, text: str, order: Order) -> list[e.Event] | None:
    if not (name := command_in(text)):
        return None
    given = e.CommandGiven(order.by, name, order.place)
    rest = LEADING_WORD.sub("", text.lstrip("\n "), count=1).strip()
    try:
        return [given, *COMMANDS[name](thread, settings, Order(order.by, order.place, order.comment, rest))]
    except Problem as problem:
        return [given, *say(order.place, str(problem))]
