"""An epic's parts, as its parent knows them, and a part's own place in it."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Card,
    Epic,
    Epics,
)
from order_taker.core.states import BY_BOARD, closes_thread
from order_taker.core.thread import Thread
from order_taker.core.values import PartState

RESUMED: dict[PartState, PartState] = {"closed": "skipped", "theirs": "waiting"}


def apply(thread: Thread, event: e.Event, at: float) -> Epics:
    epics = thread.epics
    match event:
        case e.EpicPlanned():
            return replace(epics, own=Epic(list(event.parts), ["new"] * len(event.parts)))
        case e.EpicEnded() if epics.own:
            return replace(epics, own=None, landed="merged" in epics.own.states)
        case e.PartAssigned():
            return replace(epics, parent=event.parent, landed=False)
        case e.PartStarted():
            return replace(epics, parents_card=Card(None, event.evidence, event.deep), deferred_to=0)
        case e.PartDeferred() if thread.life.go == BY_BOARD:
            return replace(epics, deferred_to=event.parent)
        case e.RunStarted() if any(message.asks for message in thread.given(event)):
            said = (
                one
                for one in thread.given(event)
                if one.asks and one.kind in ("comment", "review", "inline", "terminal")
            )
            epics = replace(epics, is_asked=any(one.id not in thread.conversation.go_messages for one in said))
        case e.ChoreAssigned():
            return replace(epics, is_chore=True)
        case e.NothingNeeded():
            return replace(epics, landed=True)
        case e.Closed(how="fixed") if event.number == thread.number:
            epics = replace(epics, landed=True)
        case e.Closed(how="merged") if thread.pull and thread.pull.number == event.number:
            epics = replace(epics, landed=True)
    if epics.deferred_to and isinstance(event, e.WorkApproved | e.MovedToReady | e.Withdrawn | e.Closed):
        epics = replace(epics, deferred_to=0)
    return replace(epics, own=_follow(thread, epics.own, event)) if epics.own else epics


def _follow(thread: Thread, epic: Epic, event: e.Event) -> Epic:
    match event:
        case e.PartCreated():
            parts = [
                replace(part, number=event.number) if index == event.part else part
                for index, part in enumerate(epic.parts)
            ]
            return replace(epic, parts=parts)
        case e.PartChanged():
            states = [event.state if index == event.part else state for index, state in enumerate(epic.states)]
            awaited = [part for part in epic.awaited if part != event.part]
            return replace(epic, states=states, awaited=awaited, cleared=None)
        case e.PartScouted(assignees=()):
            return replace(epic, cleared=event.part)
        case e.PartAwaited():
            return replace(epic, awaited=[*epic.awaited, event.part])
        case e.Closed() if thread.live and not (thread.halted or closes_thread(thread, event)):
            return epic
        case e.StopRequested() | e.CleanupRequested() | e.Closed():
            return replace(epic, order="" if epic.stopped and "started" not in epic.states else "stop")
        # A dry run's parts would not be dry.
        case e.WorkApproved() | e.MovedToReady() if not thread.muted:
            return replace(epic, order="go" if epic.is_paused or epic.order or "theirs" in epic.states else "")
        case e.Withdrawn() if not epic.stopped and "started" not in epic.states:
            return replace(epic, order="stop")
        case e.EpicPaused():
            return replace(epic, order="", stopped=True)
        case e.EpicResumed():
            states = [RESUMED.get(state, state) for state in epic.states]
            return replace(epic, order="", stopped=False, states=states, cleared=None)
    return epic
