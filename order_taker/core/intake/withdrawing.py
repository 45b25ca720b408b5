"""Taking a thread back: by its card, its assignment or its label."""

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.intake.starting import start_labels
from order_taker.core.records import Card
from order_taker.core.states import BY_LABEL
from order_taker.core.steps.conversation import remark
from order_taker.core.thread import Thread
from order_taker.core.values import Move
from order_taker.core.wording import team

REMOVALS = ("unassigned", "unlabeled")


def is_under_way(thread: Thread) -> bool:
    """Whether taking it back would end something, and not only keep it from beginning."""
    retrying = len(thread.inbox) > len(thread.queued) and thread.work_has_begun
    started = thread.epic is not None and "started" in thread.epic.states
    return bool(thread.runs or started or (not thread.halted and (thread.publishing or thread.proposal or retrying)))


def withdraw(thread: Thread, how: str, by: str, is_authorized: bool) -> list[e.Event]:
    """Anyone who can take the order back may keep work from beginning. Only the authorized may stop it."""
    if not thread.live or thread.life.withdrawn:
        return []
    if is_authorized and is_under_way(thread):
        return [e.StopRequested(by), e.Withdrawn(by, how), *remark(thread, team.stopping(how))]
    # Planning and setup change nothing, but the go behind them must not begin.
    if is_under_way(thread) and not (thread.life.go and not (thread.work_has_begun or thread.epic)):
        return []
    kept = any(message.kind not in ("moved", "assigned", "labeled") for message in thread.queued)
    return [e.Withdrawn(by, how), *remark(thread, team.withdrawn(how, kept))]


def hear_removal(thread: Thread, note: Note, door: Door) -> list[e.Event]:
    label = note.title.casefold() if note.kind == "unlabeled" else ""
    how = team.unlabeled(note.title) if label else team.UNASSIGNED
    seen: list[e.Event] = [e.TriggerSeen(label, False)]
    if label and label == (approved := door.settings.labels.approved).casefold():
        seen.append(e.LabelSeen(thread.number, approved, False))
    withdrawn = withdraw(after(thread, *seen), how, note.author.login, note.author.id in door.authorized)
    # Only once: from here on the card is the team's, and a person who takes over may put it back.
    is_running = withdrawn and thread.board.get(thread.number, Card()).column == "running"
    return [*seen, *withdrawn, *([e.WriteQueued(Move(thread.number, "blocked"))] if is_running else [])]


def notice_triggers(thread: Thread, subject: Subject, door: Door, has_just_begun: bool) -> list[e.Event]:
    """A label that is added later has not started it."""
    if not thread.live or subject.number != thread.number:
        return []
    standing = start_labels(door.settings) & subject.labels if has_just_begun else set()
    standing |= {""} if door.assignee in subject.assignees else set()
    return [e.TriggerSeen(one, True) for one in sorted(standing - set(thread.labels.triggers))]


def removals_wanted(thread: Thread, subject: Subject, settings: Repo, me: str) -> set[tuple[str, str]]:
    """The acts to look for in the issue's events, since a list shows only that something is gone."""
    if not thread.live or subject.number != thread.number:
        return set()
    # The daemon takes the approved label off by itself, once the go no longer stands.
    approved = {settings.labels.approved.casefold()} if thread.life.go == BY_LABEL else set()
    gone = set(thread.labels.triggers) & (start_labels(settings) | approved | {""})
    gone -= subject.labels | ({""} if me.casefold() in subject.assignees else set())
    return {("unlabeled", label) if label else ("unassigned", me.casefold()) for label in gone}
