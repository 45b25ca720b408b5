"""How far the candidate has come."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Gates,
)
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Gates | None:
    if isinstance(event, e.CandidateMade):
        return _of_candidate(thread, event)
    if (
        not thread.gates
        or isinstance(event, e.CleanedUp | e.Moved)
        or (isinstance(event, e.AnswersFound) and event.overtaken)
    ):
        return None
    return _state(thread, _results(_push(thread.gates, event), event), event)


def _of_candidate(thread: Thread, event: e.CandidateMade) -> Gates:
    gates, made, work = thread.gates, event.candidate, thread.unpublished
    stands = gates and (gates.state in ("checking", "held") or (made.is_pushed and gates.push))
    if gates and stands and gates.candidate.head == made.head:
        push = "" if gates.push == "unknown" else gates.push
        gates = replace(gates, candidate=made, state="checking", stale=False, push=push)
    else:
        gates = Gates(made, thread.draft or work.verdict or (gates.verdict if gates else None))
    gates = replace(gates, is_undo=gates.is_undo or thread.undo.is_publishing)
    return replace(gates, requested=gates.requested or work.requested, carries_unfinished=work.carries_unfinished)


def _push(gates: Gates, event: e.Event) -> Gates:
    match event:
        case e.PushBegun():
            return replace(gates, push="begun")
        case e.Pushed():
            return replace(gates, push="done")
        case e.StepFailed() if gates.push == "begun":
            return replace(gates, push="unknown" if event.step == "push" else "")
        case e.PushMissed() | e.BranchMoved():
            return replace(gates, push="")
        case e.NothingCommitted() if gates.push == "unknown":
            return replace(gates, push="")
    return gates


def _results(gates: Gates, event: e.Event) -> Gates:
    match event:
        case e.ReplyDrafted() | e.BranchMoved():
            return replace(gates, stale=True)
        case e.PolicyChecked():
            return replace(gates, policy=event)
        case e.CommandEnded(stage="verify", status="succeeded"):
            return replace(gates, verified=event.command)
        case e.CommandEnded(stage="verify") if event.ran:
            return replace(gates, failed_verify=True)
        case e.CommandEnded(stage="before" | "after") if event.ran:
            return replace(gates, evidence=[*gates.evidence, event])
        case e.ReviewConcluded() if not event.review.pull:
            return replace(gates, objections=event.objections)
        case e.WriteDone() if 0 < gates.notice < event.write:
            return replace(gates, notice_id=gates.notice_id or event.github_id)
    return gates


def _state(thread: Thread, gates: Gates, event: e.Event) -> Gates:
    checking = gates.state == "checking"
    match event:
        case e.PolicyChecked() if event.blocks:
            return replace(gates, state="failed")
        case e.ReviewConcluded() if not event.review.pull and any(one.is_serious for one in event.objections):
            return replace(gates, state="failed")
        case e.AgentPrompted(prompt="verify_failed" | "evidence_failed" | "doubted") | e.StruckOut():
            return replace(gates, state="failed")
        case e.CandidateHeld():
            return replace(gates, state="held", notice=gates.notice or thread.version + 1)
        case e.PublishRequested():
            return replace(gates, state="checking", released=True)
        # It is "lost" until the step that found it so has failed.
        case e.CandidateLost():
            return replace(gates, state="lost")
        case e.StepFailed() if gates.state == "lost":
            return replace(gates, state="dropped", released=False, requested=False)
        case e.Taken():
            return replace(gates, released=False, requested=False)
        # What a person released stays released through a turn that only answers a question.
        case e.RunStarted() if gates.released:
            return gates
        case e.WorkWithheld() if not checking or (gates.released and thread.draft):
            return replace(gates, stale=False)
        case e.WorkWithheld():
            return replace(_set_aside(gates), stale=False)
        case e.RunStarted() | e.StepFailed() | e.Conflicted() if checking:
            return _set_aside(gates)
        case e.StopRequested() if checking:
            return replace(_set_aside(gates), released=False, requested=False)
        case e.Undone():
            state = gates.state if gates.state == "published" else "dropped"
            verdict = thread.undo.last.verdict_before if thread.undo.last else None
            return replace(gates, state=state, stale=bool(event.commit), released=False, verdict=verdict)
        case e.PlanWritten() | e.NothingCommitted() if gates.state != "published":
            return replace(gates, state="dropped")
        case e.Pushed():
            return replace(gates, state="published")
    return gates


def _set_aside(gates: Gates) -> Gates:
    return replace(gates, state="held" if gates.notice else "dropped")
