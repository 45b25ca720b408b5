"""What was found between the go and the work."""

from order_taker.core import events as e
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.Scouted():
            thread.scouted, thread.plan_owed = event, bool(event.spec and not event.parts)
        case e.ChoiceNeeded():
            thread.halted, thread.trouble = True, f"more than one {event.of}"
        case e.BranchDoubted():
            thread.doubted, thread.approved, thread.released = event.commit, False, False
            thread.unheard, thread.inbox = thread.unheard + thread.inbox, []
            thread.trouble = "a stranger pushed to its branch"
        case e.HistoryRead():
            thread.unusable = event.unusable
        case e.MessageAccepted() if event.message.trusted and event.message.kind in (
            "comment",
            "review",
            "inline",
            "terminal",
        ):
            thread.unusable = ""
        case e.TextRequested():
            thread.halted, thread.trouble = True, "its text cannot be used"
        case e.PlanWritten():
            thread.plan_owed, thread.nudges = False, []
        case e.TriageAsked():
            thread.released, thread.scouted = False, None
        case e.CleanedUp():
            thread.scouted, thread.plan_owed = None, False
