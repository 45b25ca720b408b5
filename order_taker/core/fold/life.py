"""Where the thread stands, by the table in `states.py`."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Life,
)
from order_taker.core.states import BY_BOARD, TO_CORRECT, Phase, ends_round, holds_up_work, is_persons_word, moves
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Life:
    life = _facts(thread, event)
    if moved := moves(thread, event):
        states = {name: getattr(life, name) for name in ("phase", "cleanup", "pace", "voice")}
        life = replace(life, **{name: moved.get(state, state) for name, state in states.items()})
    life = _go(thread, life, event)
    if ends_round(thread, event):
        life = replace(life, ended_at=life.ended_at or thread.version + 1, has_ended=True)
    return life if (trouble := _trouble(thread, event)) is None else replace(life, trouble=trouble)


def _go(thread: Thread, life: Life, event: e.Event) -> Life:
    match event:
        case e.WorkApproved() if event.by != "order_taker":
            return replace(life, go=event.how, withdrawn=False)
        case e.MovedToReady():
            return replace(life, go=BY_BOARD, withdrawn=False)
        case e.PartStarted():
            return replace(life, go="its epic", withdrawn=False)
        case e.Withdrawn():
            life = replace(life, withdrawn=True)
        case e.MessageAccepted(message) if message.trusted and life.withdrawn:
            life = replace(life, withdrawn=False)
    return replace(life, go="") if life.go and life.phase not in (Phase.WORKING, Phase.TRIAGE) else life


def _facts(thread: Thread, event: e.Event) -> Life:
    life = thread.life
    match event:
        case e.Enrolled() | e.Revived():
            return replace(life, since=event.since, cleanup_asked=False)
        case e.PartAssigned():
            return replace(life, has_ended=False)
        case e.CleanupRequested():
            return replace(life, cleanup_asked=True)
        case e.Closed():
            closed = life.closed | {event.number: event.at}
            return replace(life, closed=closed, cleanup_asked=life.cleanup_asked and thread.ending)
        case e.Reopened():
            return replace(life, closed={number: at for number, at in life.closed.items() if number != event.number})
        case e.CleanedUp():
            return replace(life, ended_at=0)
    return life


def _trouble(thread: Thread, event: e.Event) -> str | None:
    """None leaves it as it was."""
    match event:
        case e.StopRequested():
            return "stopped"
        case e.RunEnded(status=status) if thread.run and thread.run.id == event.run:
            if status in ("usage_limit", "logged_out"):
                return None
            return "" if status == "succeeded" else f"the last run ended: {status.replace('_', ' ')}"
        case e.ChoiceNeeded():
            return f"more than one {event.of}"
        case e.BranchDoubted():
            return "a stranger pushed to its branch"
        case e.TextRequested():
            return "its text cannot be used"
        case e.StepFailed():
            return f"the {event.step} step failed"
        case e.StruckOut() if thread.gates:
            return "the work failed its checks"
        case e.ChecksGivenUp() if thread.checks:
            return "checks are red"
        case e.CommandRefused() if holds_up_work(thread, event):
            return TO_CORRECT
        case e.CommandCorrected() if thread.life.trouble == TO_CORRECT:
            return ""
        case e.RunStarted() | e.SyncRequested() | e.ReviewRequested() | e.UndoRequested():
            return ""
    return "" if is_persons_word(thread, event) else None
