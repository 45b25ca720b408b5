"""What an outcome leads to. The outcome and its consequences are appended together, so neither is lost alone."""

from order_taker.config import Agent, Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import fold, gates
from order_taker.core.outlook import Outlook
from order_taker.core.records import Outgoing, Run
from order_taker.core.steps import commands, epics, follow_up, placement, pulls, reviews, scouting, terminal, undo
from order_taker.core.steps.conversation import answer, is_selective, post_draft, remark, report, say, waits_for_reply
from order_taker.core.steps.feedback import answer_feedback
from order_taker.core.steps.session import hold_agent
from order_taker.core.text.splitting import close_fence
from order_taker.core.thread import Thread
from order_taker.core.values import (
    Attachment,
    Closing,
    Comment,
    NewIssue,
    Place,
    Pull,
    PullRequest,
    ReviewPost,
    Revision,
    Verdict,
)
from order_taker.core.wording import changes, messages, objections, team, unpublished

MAX_REFUSALS = 5
# How often the host tries again by itself, for each cause, between two words from a person.
MAX_NUDGES = {"stalled": 2, "died": 3, "verdict": 1, "bad_parts": 1, "conflict": 2, "branch_moved": 5}


def conclude(thread: Thread, settings: Repo, outcome: e.Event, outlook: Outlook) -> list[e.Event]:
    """The events to append for an outcome. Its consequences are judged on the thread as the outcome leaves it."""
    after, outlook = fold.apply(thread, outcome, outlook.now), placement.seen_from(thread, settings, outlook)
    if isinstance(outcome, e.MachineLeft):
        return placement.after_leaving(thread, outcome)
    if isinstance(outcome, e.CandidateLost):
        return [outcome] if thread.gates and thread.gates.state == "checking" else []
    if isinstance(outcome, e.StepFailed) and thread.gates and thread.gates.state == "lost":
        text = messages.work_lost(outcome)
        return [outcome, *(post_draft(after, settings, text) or remark(after, text))]
    if isinstance(outcome, e.TerminalClosed):
        return terminal.closed(thread)
    if isinstance(outcome, e.RunEnded) and (reviewer := thread.reviewer(outcome.run)):
        return [outcome, *_after_reviewer(after, settings, reviewer, outcome, outlook)]
    return [outcome, *_consequences(after, settings, outcome, outlook)]


def failure_of(action: a.HostAction, cause: str) -> e.Event:
    """The outcome of an action that could not be carried out."""
    match action:
        case a.AwaitRun(run=run) if run.agent:
            return e.RunEnded(run.id, "failed", heard=False, error=cause)
        case a.AwaitRun(run=run):
            return e.CommandEnded(run.id, run.stage, run.command, "failed", output=cause)
        case a.Steer():
            # With no receipt, they go to the next run.
            return e.SteeringTried(action.run, tuple(message.id for message in action.messages))
        case a.Scout() | a.OpenWorkspace():
            return e.StepFailed("workspace", cause)
        case a.OpenReview():
            return e.StepFailed("review", cause)
        case a.FindPush():
            return e.StepFailed("push", cause)
        case a.ScoutPart():
            # Its own start meets the same failure, and says so.
            return e.PartScouted(action.part)
        case a.FindBase():
            return e.BaseChecked(action.branch, False, cause)
        case a.Undo():
            return e.UndoFailed(cause)
        case a.AwaitTerminal():
            return e.TerminalClosed()
        case a.FindMerge():
            return e.MergeFound("", cause)
        case a.Leave():
            return e.MachineLeft(action.departure.move, cause=cause)
        case a.CleanUp():
            return e.StepFailed("cleanup", cause)
    return e.StepFailed("publish", cause)


def _consequences(thread: Thread, settings: Repo, outcome: e.Event, outlook: Outlook) -> list[e.Event]:
    match outcome:
        case e.RunEnded(status="stopped") | e.CommandEnded(status="stopped") if thread.moving:
            return []  # The move's own answer says what is left.
        case e.CommandEnded(stage="recheck") | e.MergeFound(head=""):
            return follow_up.settle(thread, settings, outcome)
        case e.RunEnded(status="stopped") | e.CommandEnded(status="stopped") if (
            thread.commands.held and not thread.draft
        ):
            return []  # An `/undo` follows, and its answer says what is left.
        case e.RunEnded(status="stopped") if thread.session.last_stage == "work" and _plans_again(thread):
            return report(thread, settings)  # `/plan` has answered.
        case e.RunEnded(status="stopped") if thread.session.last_stage != "work":
            return remark(thread, messages.STOPPED)
        case e.RunEnded(status="stopped") | e.CommandEnded(status="stopped"):
            return report(thread, settings, messages.STOPPED)
        case e.RunEnded(status="usage_limit" | "logged_out"):
            return hold_agent(thread, thread.agent or settings.default_agent, outcome, outlook)
        case e.RunEnded():
            return [*_lift_hold(thread.agent, outcome, outlook), *_after_run(thread, settings, outcome)]
        case e.CommandEnded(status="died") if _may_nudge(thread, "died"):
            return []
        case e.CommandEnded(stage="verify", status="failed", exit_status=None):
            # It never started, which says nothing about the work.
            return conclude(thread, settings, e.StepFailed("publish", outcome.output), outlook)
        case e.CommandEnded(stage="verify"):
            return gates.after_verify(thread, settings, outcome)
        case e.CommandEnded(stage="before" | "after"):
            failure = e.StepFailed("publish", messages.transcript_of(outcome))
            return (
                gates.after_evidence(thread, settings) if outcome.ran else conclude(thread, settings, failure, outlook)
            )
        case e.CommandEnded(status="succeeded"):
            return []
        case e.CommandEnded(stage="setup"):
            return conclude(thread, settings, e.StepFailed("setup", messages.transcript_of(outcome)), outlook)
        case e.CommandEnded():
            return remark(thread, messages.teardown_failed(outcome))
        case e.HistoryCut():
            return remark(thread, messages.history_cut(outcome.count))
        # A run that is tried again has the same messages, and must not say this again.
        case e.ImagesMissed() if thread.showing.missed.count(outcome) == 1:
            return remark(thread, messages.images_missed(outcome.images))
        case e.ReferencesMissed() if thread.showing.unread.count(outcome) == 1:
            return remark(thread, messages.references_missed(outcome.references))
        case e.BaseChecked():
            return commands.after_base(thread, settings, outcome, outlook)
        case e.Undone():
            return undo.after_undo(thread, settings)
        case e.UndoFailed():
            return commands.after_undo_failed(thread, outcome)
        case e.PartScouted(assignees=(_, *_)):
            return epics.leave_part(thread, outcome)
        case e.PartDeferred() if thread.epics.deferred_to:
            return remark(thread, team.part_deferred(outcome.parent))
        case e.Scouted():
            return scouting.after_scouting(thread, outcome)
        case e.ChoiceNeeded():
            return remark(thread, messages.which(outcome))
        case e.BranchDoubted():
            return remark(thread, messages.branch_doubted(outcome))
        case e.ReviewConcluded():
            return reviews.post(outcome) if outcome.review.pull else gates.after_review(thread, settings, outcome)
        case e.PolicyChecked():
            return gates.after_policy(thread, settings, outcome)
        case e.NothingCommitted() if (
            thread.checks and thread.checks.failures and thread.conversation.nudges[-1:] == ["checks"]
        ):
            return answer_feedback(thread, settings, "", messages.NO_FIX)
        case e.NothingCommitted(synced=False) if epics.needs_no_commit(thread):
            reply = answer_feedback(thread, settings, "", team.NO_COMMIT_NEEDED)
            return [*reply, e.NothingNeeded(), e.WriteQueued(Closing(thread.number))]
        case e.NothingCommitted():
            note = messages.UP_TO_DATE if outcome.synced else "" if thread.draft else unpublished.NOTHING_WAITING
            return [*pulls.revise(thread), *answer_feedback(thread, settings, "", note)]
        case e.Conflicted() if thread.may_send_back and _may_nudge(thread, "conflict"):
            return [e.AgentPrompted("conflict", "\n".join(outcome.files))]
        case e.Conflicted():
            return conclude(thread, settings, e.StepFailed("publish", messages.unresolved(outcome.files)), outlook)
        case e.BranchMoved() if not _may_nudge(thread, "branch_moved"):
            return conclude(thread, settings, e.StepFailed("publish", messages.BRANCH_KEEPS_MOVING), outlook)
        case e.Pushed():
            return gates.after_push(thread, settings, outcome.head)
        case e.WorkRefused():
            return say(thread.place, messages.work_refused(outcome.reason))
        case e.StepFailed(step="publish" | "push"):
            return report(thread, settings, messages.step_failed(outcome))
        case e.StepFailed():
            text = messages.step_failed(outcome)
            return post_draft(thread, settings, text) or remark(thread, text)
        case e.CleanedUp():
            told = (
                messages.rescued(outcome.rescued, thread.machine)
                if outcome.rescued
                else messages.CLEANED_UP * thread.life.cleanup_asked
            )
            return [*_instead_of_a_retry(thread, settings), *remark(thread, told)]
        case e.WriteRefused() | e.WriteDelayed() if (item := thread.outgoing(outcome.write)) and item.write.optional:
            return [e.WritesDropped((item.id,))]
        case e.WriteDelayed() if (item := thread.outgoing(outcome.write)) and isinstance(item.write, PullRequest):
            return remark(thread, messages.pull_delayed(item.write.head, outcome.reason, settings.forge.title))
        case e.WriteRefused() if (item := thread.outgoing(outcome.write)) and item.refusals >= MAX_REFUSALS:
            return [
                e.WriteAbandoned(item.id, outcome.reason),
                *_after_abandoning(thread, settings, item, outcome.reason),
            ]
    return []


def _plans_again(thread: Thread) -> bool:
    return thread.live and thread.uses_workspace and not (thread.approved or thread.life.withdrawn)


def _may_nudge(thread: Thread, cause: str) -> bool:
    return not (thread.ending or thread.halted) and thread.conversation.nudges.count(cause) < MAX_NUDGES[cause]


def _lift_hold(agent: Agent | None, ended: e.RunEnded, outlook: Outlook) -> list[e.Event]:
    """A run that was already under way can succeed while a usage limit still stands."""
    hold = outlook.holds.get(agent) if agent else None
    over = hold and ended.status == "succeeded" and (hold.until <= outlook.now or hold.reason == "logged_out")
    return [e.HoldLifted(hold.agent, machine=hold.machine)] if hold and over else []


def _after_reviewer(thread: Thread, settings: Repo, run: Run, ended: e.RunEnded, outlook: Outlook) -> list[e.Event]:
    if run.stopping or not (thread.reviews.current and run.agent):
        return []
    if ended.status in ("usage_limit", "logged_out"):
        # Its facet is still owed, so the review asks for it again by itself.
        return [
            event for event in hold_agent(thread, run.agent, ended, outlook) if not isinstance(event, e.AgentPrompted)
        ]
    if cause := reviews.why_failed(thread.reviews.current, run.facet, ended):
        return conclude(thread, settings, e.StepFailed("review", cause), outlook)
    return _lift_hold(run.agent, ended, outlook)


def _after_run(thread: Thread, settings: Repo, ended: e.RunEnded) -> list[e.Event]:
    agent = thread.agent or settings.default_agent
    if ended.status == "succeeded":
        return _after_answer(thread, settings, ended)
    if ended.status == "session_lost":
        return [e.SessionLost(), *remark(thread, messages.session_lost(agent))]
    if ended.status == "session_full":
        return [e.SessionLost(full=True), *remark(thread, messages.session_full(agent))]
    if ended.status in ("stalled", "died") and _may_nudge(thread, ended.status):
        return [e.AgentPrompted(ended.status)]
    failure = messages.run_failed(agent, ended, settings)
    failure = messages.paragraphs(failure, changes.own_model(thread) * (ended.status == "failed"))
    return post_draft(thread, settings, failure) or answer(thread, settings, failure)


def _after_answer(thread: Thread, settings: Repo, ended: e.RunEnded) -> list[e.Event]:
    if thread.session.last_stage == "plan":
        waits = thread.phase == "planning" and not thread.inbox and ended.text.strip()
        # It must not ask for a reply that would be passed over.
        heard = waits_for_reply(thread) or not (is_selective(thread, settings) or settings.pr_prefix)
        return answer(thread, settings, ended.text, messages.PLANNED if waits and heard else "")
    if thread.draft and thread.unpublished.tidying:
        return _after_tidying(thread, settings, thread.draft, ended.verdict)
    if not ended.verdict and _may_nudge(thread, "verdict") and not thread.queued:
        return [e.AgentPrompted("verdict")]
    if thread.session.last_stage == "triage":
        return scouting.after_triage(thread, settings, ended.verdict)
    return _after_work(thread, settings, ended)


def _after_tidying(thread: Thread, settings: Repo, draft: Verdict, verdict: Verdict | None) -> list[e.Event]:
    """The first turn's reply is the answer to what was asked, so it is kept."""
    if not verdict or verdict.status == "done":
        return [e.ReplyDrafted(draft)]
    note = messages.QUESTION if verdict.status == "needs_input" else messages.GAVE_UP
    return post_draft(thread, settings, messages.paragraphs(close_fence(verdict.reply), note))


def _after_work(thread: Thread, settings: Repo, ended: e.RunEnded) -> list[e.Event]:
    superseded = [e.DraftPosted()] if thread.draft else []
    match ended.verdict:
        case Verdict(status="done", reply=reply, parts=parts) if parts:
            # After a `/stop` or a closing, the split is told and not made.
            if thread.approved and not thread.halted and (planned := epics.plan_epic(thread, parts)):
                return [*superseded, *answer(thread, settings, reply), *planned]
            if _may_nudge(thread, "bad_parts"):
                return [e.AgentPrompted("bad_parts")]
            return [*superseded, *answer(thread, settings, reply, messages.NOT_SPLIT)]
        case Verdict(status="done") as verdict:
            return [e.ReplyDrafted(verdict)]
        case Verdict(status="needs_input", reply=reply):
            return [*superseded, *answer(thread, settings, reply, messages.QUESTION)]
        case Verdict(reply=reply):
            return [*superseded, *answer(thread, settings, reply, messages.GAVE_UP)]
    return [*superseded, *answer(thread, settings, thread.session.prose, messages.NO_VERDICT)]


def _instead_of_a_retry(thread: Thread, settings: Repo) -> list[e.Event]:
    """The thread ended before the host could try again, so what the retry was to mend is told now."""
    prompts = {message.title for message in thread.inbox if message.kind == "host"}
    if "verdict" in prompts:
        return [e.RetryCancelled(), *answer(thread, settings, thread.session.prose, messages.NO_VERDICT)]
    told = answer(thread, settings, messages.CUT_SHORT) if prompts & {"died", "stalled", "unavailable"} else []
    return [e.RetryCancelled(), *told] if prompts else []


def _after_abandoning(thread: Thread, settings: Repo, item: Outgoing, reason: str) -> list[e.Event]:
    """Where the text has somewhere else to go, it goes there."""
    match item.write:
        case Comment(place=place, text=text) if place.review_thread:
            return say(Place(place.number), text)
        case ReviewPost() as review:
            return say(Place(review.number), objections.as_comment(review))
        case NewIssue(order=order) if order:
            return [e.OrderAnswered(order, refusal=f"{settings.forge.title} refused to open it: {reason}")]
        case NewIssue(fork=fork) if fork:
            return [e.ForkSettled(fork), *remark(thread, changes.fork_refused(reason))]
        case Revision():
            return say(Place(item.write.number), changes.revision_refused(reason))
        case NewIssue():
            return [e.EpicPaused(), *remark(thread, messages.part_refused(reason))]
        case Attachment() if not any(isinstance(earlier.write, Attachment) for earlier in thread.outbox.abandoned):
            return remark(thread, messages.attachment_refused(reason))
        case Closing():
            return remark(thread, messages.closing_refused(reason))
        case PullRequest() as proposal:
            return remark(thread, messages.paragraphs(_whole(proposal), messages.pull_refused(proposal.head, reason)))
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
        *say(Place(thread.number), messages.paragraphs(messages.pull_opened(pull), changes.other_agent(thread))),
    ]


def withdraw_proposal(thread: Thread, write: int) -> list[e.Event]:
    """GitHub has no such pull request, and it is no longer wanted. The reply that was to be its body is posted."""
    item = thread.outgoing(write)
    if not item or not isinstance(item.write, PullRequest):
        return []
    told = messages.pull_withdrawn(item.write.head, can_publish=thread.stage == "work" and not thread.ending)
    return [e.WritesDropped((write,)), *remark(thread, messages.paragraphs(_whole(item.write), told))]


def _whole(proposal: PullRequest) -> str:
    return "\n\n".join([proposal.text, *proposal.overflow])
