"""Which issues would have started, had anyone been watching."""

from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake import hearing, starting
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.thread import Thread

IN_READY = "in Ready: it is triaged, and may go straight to work"
WHY = {"assigned": "assigned", "labeled": "labelled", "issue": "opened", "pull": "opened"}


def has_acts(subject: Subject, door: Door) -> bool:
    approved = door.settings.labels.approved.casefold()
    return approved in subject.labels or starting.is_handed_over(subject, door.settings, door.me.login)


def may_start(subject: Subject, door: Door) -> bool:
    """By what a list shows, so that no request is spent on the rest."""
    heard = subject.opening.kind == "issue" or any(one in door.settings.start_on for one in ("pull_request", "mention"))
    return has_acts(subject, door) or (heard and subject.opening.author.id in door.authorized)


def starters(thread: Thread, subject: Subject, acts: list[Note], door: Door) -> tuple[list[Note], str]:
    """The notes that start it, by intake's own judgement, and in words what they lead to. `acts` are oldest first."""
    standing = {("labeled", name) for name in subject.labels} | {("assigned", name) for name in subject.assignees}
    latest = {(act.kind, act.title.casefold()): act for act in acts}
    ours = [act for (kind, name), act in latest.items() if kind == "labeled" or name == door.me.login.casefold()]
    ours = sorted(
        (act for act in ours if (act.kind, act.title.casefold()) in standing),
        key=lambda act: starting.is_approval(act, door.settings),
    )
    notes = []
    for note in (subject.opening, *ours):
        events = hearing.hear(thread, note, door, hearing.Backstory(subject, [subject.opening]))
        if not isinstance(events[0], e.MessageDeclined):
            notes.append(note)
            thread = after(thread, *events)
    goes = thread.approved or bool(thread.commands.held and thread.commands.held.go)
    follows = "work starts" if goes else "it is reviewed" if thread.reviews.asked else "it is planned"
    return notes, f"{WHY[notes[0].kind]}: {follows}" if notes else ""
