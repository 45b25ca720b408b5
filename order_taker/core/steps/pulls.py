"""Keeps the title and description of our pull request true to its branch."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.steps.conversation import say
from order_taker.core.thread import Thread
from order_taker.core.values import Place, Revision
from order_taker.core.wording import messages, objections, pull_text, reports, unpublished


def revise(thread: Thread, pushed: str = "") -> list[e.Event]:
    """Call only when the origin has all that the agent spoke of."""
    queued = [item.write.wanted for item in thread.outbox.waiting if isinstance(item.write, Revision)]
    pull, last, wanted = thread.own_pull, [thread.pulls.written, *queued][-1], thread.pulls.wanted
    if not (pull and last and wanted):
        return []
    text = replace(last, title=wanted.title, summary=wanted.summary)
    if pushed and (gates := thread.gates):
        checks = messages.paragraphs(objections.minor(gates.objections or ()), reports.checks(gates))
        text = replace(text, account=f"_{unpublished.origin(thread, pushed)}_", checks=checks)
    return [e.WriteQueued(Revision(pull.number, text))] if text != last else []


def revised(thread: Thread, done: e.WriteDone, write: Revision, kept: list[str]) -> list[e.Event]:
    """It is said where the agent's reply stands, which may claim the change."""
    asked = thread.conversation.asked or [thread.place]
    return [done, *say(Place(asked[-1].number), pull_text.kept(write, kept))]
