"""Passes people's comments into a working turn that is under way."""

from order_taker.agents import CLIS
from order_taker.core import actions as a
from order_taker.core.batches import batch
from order_taker.core.outlook import Outlook
from order_taker.core.steps.placement import presence
from order_taker.core.thread import Thread
from order_taker.core.wording.messages import NAMES


def steer(thread: Thread, outlook: Outlook) -> list[a.Action]:
    if not (run := thread.run) or why_comments_wait(thread, outlook):
        return []
    # A review bot's rounds are counted by the run, so it waits for one.
    new = [one for one in thread.queued if one.trusted and one.id not in run.passed]
    # A comment may well be about an edit, or about what people said to each other.
    context = [one for one in thread.conversation.unheard if one.role and one.id not in run.passed]
    return [a.Steer(run.id, batch([*context, *new]))] if new else []


def why_comments_wait(thread: Thread, outlook: Outlook) -> str:
    """Empty if they reach the run under way."""
    run = thread.run
    if not (run and run.agent and run.stage == "work"):
        return "only a working turn can be steered"
    if not CLIS[run.agent].is_steerable:
        return f"{NAMES[run.agent]} cannot be steered"
    if presence(thread.machine, outlook).state == "away":
        return "its machine is away"
    if run.stopping or thread.halted or thread.ending:
        return "this one is the last that was asked for" if thread.ending else "this one is being stopped"
    if thread.choices.agent or thread.choices.model != run.model:
        return "they are for another agent or model"
    if thread.unpublished.requested or thread.unpublished.tidying:
        return "this work is about to be published"
    return "the daemon is paused" if outlook.paused else ""
