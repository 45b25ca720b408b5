"""Lets someone with only a phone see what is going on. These rules run beside whatever else a thread is doing."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outlook import Outlook
from order_taker.core.steps.conversation import remark, say
from order_taker.core.steps.placement import presence, seen_from
from order_taker.core.steps.steering import why_comments_wait
from order_taker.core.thread import Thread
from order_taker.core.values import Edit, Reaction
from order_taker.core.wording import status

PROGRESS_AFTER, PROGRESS_EVERY = 180, 60
# After a backlog is answered, eyes on all of it would only spend GitHub's write limit.
MAX_LATE_REACTIONS = 5


def next_showing(thread: Thread, outlook: Outlook) -> list[a.Action]:
    owed = (_status(thread), _progress(thread, outlook), _late_reactions(thread))
    return [action for action in owed if action]


def _status(thread: Thread) -> a.Action | None:
    return a.ShowStatus() if thread.showing.status_asked else None


def _progress(thread: Thread, outlook: Outlook) -> a.Action | None:
    progress, run, now = thread.showing.progress, thread.run, outlook.now
    # Nobody knows whether a run on a machine that is away still goes.
    if not (progress or run) or (run and presence(thread.machine, outlook).state == "away"):
        return None
    due = progress.at + PROGRESS_EVERY if progress else (run.started if run else 0) + PROGRESS_AFTER
    if now < due:
        return a.Wait(due)
    # An edit needs the comment's id, and edits must not pile up behind an outage.
    if progress and any(item.id == progress.write or isinstance(item.write, Edit) for item in thread.outbox.waiting):
        return None
    return a.ShowStatus()


def _late_reactions(thread: Thread) -> a.Action | None:
    waiting = [item.id for item in thread.outbox.waiting if isinstance(item.write, Reaction)]
    if thread.run or thread.inbox or len(waiting) <= MAX_LATE_REACTIONS:
        return None
    return a.RecordAnyTime([e.WritesDropped(tuple(waiting[:-MAX_LATE_REACTIONS]))])


def show(thread: Thread, settings: Repo, outlook: Outlook, doing: str, place: int) -> list[e.Event]:
    """What `ShowStatus` leads to. `doing` is the run's latest step, and `place` is in the queue, or zero."""
    if thread.showing.status_asked:
        outlook = seen_from(thread, settings, outlook)
        told = status.status(thread, settings, outlook, doing, place, why_comments_wait(thread, outlook))
        return [
            e.StatusReported(),
            *say(thread.showing.status_asked, told),
        ]
    progress, run = thread.showing.progress, thread.run
    running = run if run and (not progress or progress.run == run.id) else None
    text = status.progress(running, outlook.now, doing) if running else status.FINISHED
    reported = e.ProgressReported(running.id if running else "")
    if not progress:
        return [reported, *remark(thread, text)]
    return [reported, *([e.WriteQueued(Edit(progress.comment, text))] if progress.comment else [])]
