"""How far the candidate has come."""

from order_taker.core import events as e
from order_taker.core.thread import Gates, Thread


def apply(thread: Thread, event: e.Event, at: float) -> None:
    gates = thread.gates
    if isinstance(event, e.CandidateMade):
        if gates and gates.candidate.head == event.candidate.head and gates.state in ("checking", "held"):
            gates.candidate, gates.state, gates.stale = event.candidate, "checking", False
        else:
            thread.gates = Gates(event.candidate, thread.draft or (gates.verdict if gates else None))
    if not gates:
        return
    match event:
        case e.ReplyDrafted() | e.BranchMoved():
            gates.stale = True
        case e.Taken():
            gates.released = False
        case e.PolicyChecked():
            gates.policy, gates.state = event, "failed" if event.blocks else gates.state
        case e.CommandEnded(stage="verify", status="succeeded"):
            gates.verified = event.command
        case e.CommandEnded(stage="verify") if event.ran:
            gates.failed_verify = True
        case e.CommandEnded(stage="before" | "after") if event.ran:
            gates.evidence.append(event)
        case e.PlanWritten():
            gates.state = "dropped"
        case e.ReviewConcluded() if not event.review.pull:
            gates.objections = event.objections
            gates.state = "failed" if any(one.is_serious for one in event.objections) else gates.state
        case e.AgentPrompted(prompt="verify_failed"):
            gates.state = "failed"
        case e.StruckOut():
            gates.state, thread.trouble = "failed", "the work failed its checks"
        case e.CandidateHeld():
            gates.state, gates.notice = "held", gates.notice or thread.version
        case e.WriteDone() if 0 < gates.notice < event.write:
            gates.notice_id = gates.notice_id or event.github_id
        case e.RunStarted() | e.StepFailed() | e.Conflicted() if gates.state == "checking":
            # What a person released stays released through a turn that only answers a question.
            if not (gates.released and isinstance(event, e.RunStarted)):
                gates.state = "held" if gates.notice else "dropped"
        case e.StopRequested() if gates.state == "checking":
            gates.state, gates.released = "held" if gates.notice else "dropped", False
        case e.NothingCommitted() if gates.state != "published":
            gates.state = "dropped"
        case e.Pushed():
            gates.state, thread.evidence = "published", ""
            thread.has_evidence = thread.has_evidence or bool(gates.evidence)
        case e.CleanedUp():
            thread.gates, thread.evidence, thread.has_evidence = None, "", False
