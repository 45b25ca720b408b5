"""The working turns that can be taken back, the latest last."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import Turn, Undo
from order_taker.core.states import ends_round
from order_taker.core.thread import Thread

MAX_TURNS = 20
# The host's prompts that begin new work. Any other continues the turn before it.
NEW_WORK = ("checks", "part", "triaged", "spec_work")


def apply(thread: Thread, event: e.Event, at: float) -> Undo:
    undo = thread.undo
    match event:
        case e.RunStarted(stage="work") if not undo.turns or _begins_a_turn(thread, event):
            verdict = thread.gates.verdict if thread.gates else None
            turn = Turn(verdict_before=verdict, text_before=thread.pulls.wanted if thread.own_pull else None)
            return replace(undo, turns=[*(one for one in undo.turns if one.runs), turn][-MAX_TURNS:])
        case e.InventoryTaken(changed=True) if undo.turns and event.run not in undo.turns[-1].runs:
            *earlier, last = undo.turns
            return replace(undo, turns=[*earlier, replace(last, runs=[*last.runs, event.run])])
        case e.UndoRequested():
            return replace(undo, asked=True)
        case e.Undone():
            turns = [turn for turn in undo.turns if set(turn.runs).difference(event.runs)]
            return Undo(turns, is_publishing=undo.asked and bool(event.commit))
        case e.Pushed():
            turns = [replace(turn, is_pushed=bool(turn.runs)) for turn in undo.turns]
            return replace(undo, turns=turns, is_publishing=False)
        case e.NothingCommitted() | e.WorkWithheld() | e.CandidateHeld() | e.StruckOut():
            return replace(undo, is_publishing=False)
        case e.UndoFailed() | e.StepFailed() | e.StopRequested() | e.AnswersFound(overtaken=True):
            return Undo(undo.turns)
        case e.CleanedUp() | e.Moved():
            return Undo()
    return Undo(undo.turns) if ends_round(thread, event) else undo


def _begins_a_turn(thread: Thread, started: e.RunStarted) -> bool:
    # What was not heard is given again, in the same turn.
    new = [message for message in thread.inbox if message.id in started.messages]
    return any(message.asks or (message.kind == "host" and message.title in NEW_WORK) for message in new)
