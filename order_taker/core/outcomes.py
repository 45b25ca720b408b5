"""What an outcome leads to. The outcome and its consequences are appended together, so neither is lost alone."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.speech import answer, propose, release_draft, say
from order_taker.core.thread import Outgoing, Run, Thread
from order_taker.core.values import Comment, Place, Pull, PullRequest, Verdict

MAX_REFUSALS = 5
# How often the host tries again by itself, for each cause, between two words from a person.
MAX_NUDGES = {"stalled": 2, "died": 3, "verdict": 1, "conflict": 2, "branch_moved": 5}


def conclude(thread: Thread, settings: Repo, outcome: e.Event) -> list[e.Event]:
    """The events to append for an outcome, given the thread as it was just before."""
    return [outcome, *_consequences(thread, settings, outcome)]


def failure_of(action: a.HostAction, cause: str) -> e.Event:
    """The outcome of an action that could not be carried out."""
    match action:
        case a.AttendRun():
            return e.RunEnded(action.run, "failed", heard=False, error=cause)
        case a.OpenWorkspace():
            return e.StepFailed("workspace", cause)
        case a.CleanUp():
            return e.StepFailed("cleanup", cause)
    return e.StepFailed("publish", cause)


def _consequences(thread: Thread, settings: Repo, outcome: e.Event) -> list[e.Event]:
    match outcome:
        case e.RunEnded() if thread.run:
            return _after_run(thread, settings, thread.run, outcome)
        case e.NothingCommitted():
            return release_draft(thread)
        case e.Conflicted() if _may_nudge(thread, "conflict"):
            return [e.AgentPrompted("conflict", "\n".join(outcome.files))]
        case e.Conflicted():
            return conclude(thread, settings, e.StepFailed("publish", messages.unresolved(outcome.files)))
        case e.BranchMoved() if not _may_nudge(thread, "branch_moved"):
            return conclude(thread, settings, e.StepFailed("publish", messages.BRANCH_KEEPS_MOVING))
        case e.Pushed() if thread.pull:
            return release_draft(thread, messages.pushed(outcome.head, thread.pull))
        case e.Pushed():
            return propose(thread)
        case e.WorkRefused():
            return say(thread.place, messages.work_refused(outcome.reason))
        case e.StepFailed():
            return [*release_draft(thread), *say(thread.place, messages.step_failed(outcome))]
        case e.CleanedUp() if outcome.rescued:
            return say(Place(thread.place.number), messages.rescued(outcome.rescued))
        case e.WriteRefused() if (item := thread.outgoing(outcome.write)) and item.refusals + 1 >= MAX_REFUSALS:
            return [e.WriteAbandoned(item.id, outcome.reason), *_after_abandoning(thread, item, outcome.reason)]
    return []


def _may_nudge(thread: Thread, cause: str) -> bool:
    return not thread.ending and thread.nudges.count(cause) < MAX_NUDGES[cause]


def _after_run(thread: Thread, settings: Repo, run: Run, ended: e.RunEnded) -> list[e.Event]:
    if ended.status == "succeeded":
        if run.stage == "work":
            return _after_work(thread, ended)
        return answer(thread, ended.text.strip() or messages.NO_ANSWER)
    if ended.status == "session_lost":
        return [e.SessionLost(), *say(thread.place, messages.session_lost(run.agent))]
    if ended.status in ("stalled", "died") and _may_nudge(thread, ended.status):
        return [e.AgentPrompted(ended.status)]
    return [*release_draft(thread), *answer(thread, messages.run_failed(run.agent, ended, settings))]


def _after_work(thread: Thread, ended: e.RunEnded) -> list[e.Event]:
    superseded = [e.ReplyReleased()] if thread.draft else []
    match ended.verdict:
        case Verdict(status="done") as verdict:
            return [e.ReplyDrafted(verdict)]
        case Verdict(status="needs_input", reply=reply):
            return [*superseded, *answer(thread, reply, messages.QUESTION)]
        case Verdict(reply=reply):
            return [*superseded, *answer(thread, reply, messages.GAVE_UP)]
    if _may_nudge(thread, "verdict") and not thread.queued:
        return [e.AgentPrompted("verdict")]
    earlier = thread.prose if "verdict" in thread.nudges else ""
    return [*superseded, *answer(thread, max(ended.text, earlier, key=len), messages.NO_VERDICT)]


def _after_abandoning(thread: Thread, item: Outgoing, reason: str) -> list[e.Event]:
    """Where the text has somewhere else to go, it goes there."""
    match item.write:
        case Comment(place=place, text=text) if place.review_thread:
            return say(Place(place.number), text)
        case PullRequest() as proposal:
            return answer(thread, _whole(proposal), messages.pull_refused(proposal.head, reason))
    return []


def conclude_proposal(thread: Thread, done: e.WriteDone, pull: Pull, carries_text: bool) -> list[e.Event]:
    """A pull request exists. If someone else opened it first, the reply that was to be its body follows instead."""
    item = thread.outgoing(done.write)
    if not item or not isinstance(item.write, PullRequest):
        return []
    rest = "\n\n".join(item.write.overflow) if carries_text else _whole(item.write)
    return [
        done,
        e.PullJoined(pull),
        *say(Place(pull.number), rest),
        *say(Place(thread.number), messages.pull_opened(pull)),
    ]


def _whole(proposal: PullRequest) -> str:
    return "\n\n".join([proposal.text, *proposal.overflow])
