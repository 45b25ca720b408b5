"""Labels are a view of the thread: each write closes a gap between what should be on and what is."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.thread import Thread
from order_taker.core.values import Label


def reconcile_labels(thread: Thread, settings: Repo) -> list[a.Action]:
    if thread.muted or not thread.enrolled:
        return []
    wanted, shown = _wanted(thread, settings), set(thread.labels.on)
    changes = [Label(*label, on=False) for label in sorted(shown - wanted)]
    changes += [Label(*label, on=True) for label in sorted(wanted - shown)]
    return [a.RecordAnyTime([e.WriteQueued(change) for change in changes])] if changes else []


def _wanted(thread: Thread, settings: Repo) -> set[tuple[int, str]]:
    labels, wanted = settings.labels, set[tuple[int, str]]()
    # It is their turn once they have been told so, and a later remark does not take it back.
    told = (thread.number, labels.waiting) in thread.labels.on or not any(
        item.write.urgent for item in thread.outbox.waiting
    )
    if (
        labels.waiting
        and thread.live
        and thread.needs_you
        and told
        and not (thread.is_finished or thread.life.withdrawn)
    ):
        numbers = [thread.number, *([thread.open_pull.number] if thread.open_pull else [])]
        wanted |= {(number, labels.waiting) for number in numbers}
    # It stays on an archived thread as a record, and comes off when planning begins again.
    approved = (thread.number, labels.approved)
    if labels.approved and (thread.approved or (not thread.live and approved in thread.labels.on)):
        wanted.add(approved)
    return wanted


def notice_labels(thread: Thread, subject: Subject, settings: Repo) -> list[e.Event]:
    """A hand edit of the waiting label steers nothing, and is put right."""
    name = settings.labels.waiting
    # Where GitHub refuses labels, the gap is not of anyone's making, and every poll would try to close it.
    if not (name and thread.live) or any(
        isinstance(item.write, Label) for item in thread.outbox.waiting + thread.outbox.abandoned
    ):
        return []
    is_on = name.casefold() in subject.labels
    # A list that is older than our own last write says nothing about it.
    believed = (subject.number, name) in thread.labels.on
    return (
        [e.LabelSeen(subject.number, name, is_on)]
        if is_on != believed and subject.updated > thread.labels.changed_at
        else []
    )


def is_our_labelling(act: Note, thread: Thread) -> bool:
    """On a shared account the actor does not tell, but the log does: we were adding that label at the time or later."""
    number, name = act.place.number, act.title.casefold()
    writes = (item.write for item in thread.outbox.waiting)
    adding = [(one.number, one.name.casefold()) for one in writes if isinstance(one, Label) and one.on]
    is_ours = (number, name) in adding or act.at <= thread.labels.added.get(number, {}).get(name, 0)
    return act.kind == "labeled" and is_ours
