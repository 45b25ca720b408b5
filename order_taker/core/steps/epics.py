"""Large work, done as sub-issues in order. Each part is a thread of its own; its parent only starts it and watches."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.records import Epic
from order_taker.core.states import BY_BOARD
from order_taker.core.steps.conversation import remark
from order_taker.core.text.splitting import split
from order_taker.core.thread import Thread
from order_taker.core.values import Attachment, Closing, Message, NewIssue, Part, PartState, Place
from order_taker.core.wording import messages, team

MAX_PARTS = 20
MAX_TITLE = 256
OVER = ("merged", "skipped")


def may_split(thread: Thread) -> bool:
    """`take` follows one thread alone, so it is given no others. A spec is on a branch that no part would have."""
    return not (
        thread.epics.parent
        or thread.pull
        or thread.work.taken
        or (thread.scouting.found and thread.scouting.found.spec)
    )


def plan_epic(thread: Thread, proposed: tuple[Part, ...]) -> list[e.Event] | None:
    """None when it cannot be split so."""
    if not may_split(thread) or len(proposed) > MAX_PARTS or not all(part.title.strip() for part in proposed):
        return None
    # Not `replace`: only the daemon gives a part its number.
    parts = [Part(" ".join(part.title.split())[:MAX_TITLE], (split(part.body) or [""])[0]) for part in proposed]
    return [e.EpicPlanned(tuple(parts))]


def next_in_epic(thread: Thread, threads: dict[int, Thread]) -> list[a.Action]:
    """`threads` holds the parts, by number. This goes on beside the parent's own conversation."""
    if not (epic := thread.epic):
        return []
    step: a.Action | None = _obey(thread, epic, threads) or _watch(thread, epic, threads) or _finish(thread, epic)
    if not (step or epic.is_paused):
        step = _start(thread, epic, threads) or _create(thread, epic) or _point(thread, epic, threads)
    return [step] if step else []


def _obey(thread: Thread, epic: Epic, threads: dict[int, Thread]) -> a.RecordAnyTime | None:
    if epic.order == "go":
        return a.RecordAnyTime([e.EpicResumed(), *remark(thread, messages.EPIC_RESUMED)])
    if epic.order != "stop":
        return None
    for index, part in enumerate(epic.parts):
        if epic.states[index] == "started" and (other := threads[part.number]).can_stop and not other.ending:
            told = [] if other.run or other.draft else remark(other, messages.STOPPED)
            return a.RecordAnyTime(
                [e.PartChanged(index, "waiting")], other, [e.StopRequested(f"#{thread.number}"), *told]
            )
    text = "" if epic.stopped and not thread.live else messages.paragraphs(_progress(epic), messages.EPIC_STOPPED)
    return a.RecordAnyTime([e.EpicPaused(), *remark(thread, text)])


def _watch(thread: Thread, epic: Epic, threads: dict[int, Thread]) -> a.RecordAnyTime | None:
    for index, (part, was) in enumerate(zip(epic.parts, epic.states, strict=True)):
        if not part.number or was in OVER:
            continue
        other = threads[part.number]
        if was == "new":
            return a.RecordAnyTime([e.PartChanged(index, "waiting")], other, _assign(thread, part, other))
        if (state := _state(was, other)) != was:
            asked = remark(thread, messages.part_closed(part.number)) if state == "closed" and thread.live else []
            return a.RecordAnyTime([e.PartChanged(index, state), *asked])
    return None


def _assign(thread: Thread, part: Part, other: Thread) -> list[e.Event]:
    """A sub-issue that a person wrote is read from GitHub when it starts, through intake."""
    if not part.title:
        return [e.PartAssigned(thread.number)]
    opening = Message(f"part:{part.number}", "issue", Place(part.number), part.body, title=part.title)
    url = f"{thread.conversation.url.rpartition('/')[0]}/{part.number}"
    return [e.PartAssigned(thread.number), e.HistoryRead((opening,), part.title, url)]


def _state(was: PartState, other: Thread) -> PartState:
    if other.epics.landed:
        return "merged"
    if other.live:
        return "started" if was in ("closed", "theirs") and other.approved and not other.muted else was
    if other.ending:
        return was
    return (
        "closed"
        if other.number in other.life.closed or other.life.has_ended
        else "theirs"
        if was == "theirs"
        else "waiting"
    )


def _finish(thread: Thread, epic: Epic) -> a.RecordAnyTime | None:
    if not all(state in OVER for state in epic.states):
        return None
    merged = "merged" in epic.states
    closing = [e.WriteQueued(Closing(thread.number))] if merged and thread.number not in thread.life.closed else []
    text = messages.paragraphs(_progress(epic), messages.EPIC_DONE if merged else messages.EPIC_EMPTY)
    return a.RecordAnyTime([*remark(thread, text), *closing, e.EpicEnded()])


def _start(thread: Thread, epic: Epic, threads: dict[int, Thread]) -> a.Action | None:
    """Only after a merge, so that the next part starts from a base that has the last."""
    index = next(index for index, state in enumerate(epic.states) if state not in OVER)
    if epic.states[index] != "waiting":
        return None
    other = threads[epic.parts[index].number]
    if other.life.withdrawn:
        told = remark(thread, team.part_withdrawn(index + 1, other.number))
        return None if index in epic.awaited else a.RecordAnyTime([e.PartAwaited(index), *told])
    events: list[e.Event] = []
    is_queued = other.life.go == BY_BOARD and not other.scouting.found
    if not other.approved or other.halted or other.muted or is_queued:
        if epic.cleared != index and not other.workspace:
            return a.ScoutPart(index, other.number)
        events += _choices(thread, other)
        started = e.PartStarted(thread.wants_evidence, thread.wants_deep_review, thread.conversation.asker)
        events += [started, e.AgentPrompted("part", place=Place(other.number))]
    text = messages.paragraphs(_progress(epic), messages.part_started(index + 1, len(epic.parts), other.number))
    return a.RecordAnyTime([e.PartChanged(index, "started"), *remark(thread, text)], other, events)


def leave_part(thread: Thread, found: e.PartScouted) -> list[e.Event]:
    if not (thread.epic and thread.epic.states[found.part] == "waiting"):
        return []
    told = team.part_is_theirs(found.part + 1, thread.epic.parts[found.part].number, found.assignees)
    return [e.PartChanged(found.part, "theirs"), *remark(thread, messages.paragraphs(_progress(thread.epic), told))]


def is_left_to(parent: Thread, thread: Thread, parent_is_ready: bool) -> bool:
    """Whether a card in Ready is only in line behind its epic's other parts."""
    if thread.life.go != BY_BOARD:
        return False
    if not parent.epic:
        return (parent_is_ready or bool(parent.life.go)) and not parent.scouting.found
    states = {part.number: state for part, state in zip(parent.epic.parts, parent.epic.states, strict=True)}
    return parent.live and states.get(thread.number) in ("new", "waiting", "theirs")


def needs_no_commit(thread: Thread) -> bool:
    inventory = thread.unpublished.inventory
    is_bare = not (thread.pull or thread.unpublished.unproposed or inventory.has_commits or thread.undo.last)
    is_ours = thread.epics.parent or thread.epics.is_chore
    return bool(is_ours and thread.draft and thread.approved and is_bare and not thread.epics.is_asked)


def _choices(thread: Thread, part: Thread) -> list[e.Event]:
    """A part has its parent's, where it has none of its own."""
    agent, model, base = None if part.agent else thread.next_agent, thread.choices.model, thread.choices.base
    return [
        *([e.AgentChosen(agent)] if agent else []),
        *([e.ModelChosen(model)] if agent and model else []),
        *([e.BaseChosen(base)] if base and not part.choices.base else []),
    ]


def _point(thread: Thread, epic: Epic, threads: dict[int, Thread]) -> a.RecordAnyTime | None:
    """GitHub notifies nobody of an issue that the daemon opened, so the parent says when a part first needs someone."""
    for index, (part, state) in enumerate(zip(epic.parts, epic.states, strict=True)):
        if state != "started" or index in epic.awaited or not (other := threads[part.number]).needs_you:
            continue
        if not (other.muted or any(item.write.urgent for item in other.outbox.waiting)):
            pull = other.open_pull.number if other.open_pull and not (other.session.asking or other.life.trouble) else 0
            return a.RecordAnyTime(
                [e.PartAwaited(index), *remark(thread, messages.part_waits(index + 1, part.number, pull))]
            )
    return None


def _create(thread: Thread, epic: Epic) -> a.RecordAnyTime | None:
    """One at a time, so that GitHub lists them in their order."""
    index = next((index for index, part in enumerate(epic.parts) if not part.number), None)
    if index is None or any(isinstance(item.write, NewIssue | Attachment) for item in thread.outbox.waiting):
        return None
    part = epic.parts[index]
    text = messages.paragraphs(part.body, messages.part_of(index + 1, len(epic.parts), thread.number))
    return a.RecordAnyTime([e.WriteQueued(NewIssue(index, part.title, text))])


def created(thread: Thread, settings: Repo, done: e.WriteDone, number: int, at: int) -> list[e.Event]:
    item = thread.outgoing(done.write)
    if not item or not isinstance(item.write, NewIssue):
        return []
    if item.write.order:
        return [done]
    if item.write.fork:
        return [done, e.ForkCreated(item.write.fork, number, at)]
    events: list[e.Event] = [done, e.PartCreated(item.write.part, number)]
    if settings.forge.has_sub_issues:
        return [*events, e.WriteQueued(Attachment(thread.number, done.github_id))]
    # A checklist links them instead, once each has its number.
    epic = after(thread, *events).epic
    is_whole = epic and len(epic.parts) > 1 and all(part.number for part in epic.parts)
    return [
        *events,
        *(remark(thread, messages.paragraphs(messages.PARTS_OPENED, _progress(epic))) if epic and is_whole else []),
    ]


def _progress(epic: Epic) -> str:
    return "\n".join(
        f"- [{'x' if state == 'merged' else ' '}] "
        + (f"#{part.number}" if part.number else messages.code(part.title))
        + {"skipped": " (skipped)", "theirs": " (theirs)"}.get(state, "")
        for part, state in zip(epic.parts, epic.states, strict=True)
    )
