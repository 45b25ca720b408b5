"""From "done" to the origin: the gates that a candidate passes, in their one order, and what each result leads to."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.records import Gates
from order_taker.core.specs import plan_path
from order_taker.core.steps.conversation import post_draft, propose, report, say, whose_turn
from order_taker.core.steps.feedback import answer_feedback
from order_taker.core.steps.pulls import revise
from order_taker.core.steps.reviews import PLAN, facets, reviewed
from order_taker.core.steps.unpublished import hand_in
from order_taker.core.steps.work import command, start_command
from order_taker.core.thread import Thread
from order_taker.core.values import Place
from order_taker.core.wording import messages, objections, reports

# The host's prompts that answer bad work. Every other retry is free.
STRIKES = ("verify_failed", "blocked", "doubted", "objections", "plan_missing", "evidence_missing", "evidence_failed")


def next_gate(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    workspace, gates = thread.workspace, thread.gates
    if not workspace:
        return a.Record(post_draft(thread, settings))
    if thread.proposal:
        return None
    if not gates or gates.stale or thread.work.syncing or thread.unpublished.requested:
        return hand_in(thread, settings)
    if gates.state == "failed":
        return a.Record(post_draft(thread, settings))
    if gates.push == "done":
        # Its pull request was refused. It has been through the gates, and only that is owed.
        return a.Conclude(e.Pushed(gates.candidate.head))
    if gates.push == "begun":
        return a.Push(workspace, gates.candidate, thread.pull, confirm=bool(thread.feedback))
    if not gates.policy:
        return a.CheckPolicy(gates.candidate)
    if thread.scouting.plan_owed and thread.scouting.found:
        return _check_plan(thread, gates, settings, plan_path(thread.scouting.found.spec) in gates.policy.changed)
    if (
        check := _verify(thread, gates, settings, now)
        or _evidence(thread, gates, settings, now)
        or _review(thread, gates, settings)
    ):
        return check
    if not gates.released and (gates.policy.holds or _is_manual(thread, gates, settings)):
        return a.Record(_hold(thread, gates, settings))
    return a.Record([e.PushBegun(gates.candidate.head)])


def _check_plan(thread: Thread, gates: Gates, settings: Repo, is_committed: bool) -> a.Action:
    """A spec's plan passes the policy and a review, and is then not pushed but worked on."""
    if not is_committed:
        return a.Record(_strike(thread, settings, e.AgentPrompted("plan_missing"), messages.NO_PLAN))
    told = report(thread, settings, messages.PLAN_WRITTEN)
    return _review(thread, gates, settings) or a.Record([*told, e.PlanWritten(), e.AgentPrompted("spec_work")])


def _verify(thread: Thread, gates: Gates, settings: Repo, now: float) -> a.Action | None:
    if (verify := command(thread, settings, "verify")) and gates.verified != verify:
        return start_command(thread, "verify", verify, now)
    return None


def _evidence(thread: Thread, gates: Gates, settings: Repo, now: float) -> a.Action | None:
    if gates.is_undo or not thread.wants_evidence or len(gates.evidence) == 2:
        return None
    if thread.work.evidence:
        return start_command(thread, "after" if gates.evidence else "before", thread.work.evidence, now)
    missing = _strike(thread, settings, e.AgentPrompted("evidence_missing"), messages.NO_EVIDENCE)
    return None if thread.work.has_evidence else a.Record(missing)


def _review(thread: Thread, gates: Gates, settings: Repo) -> a.Action | None:
    deep = settings.review == "deep" or thread.wants_deep_review
    if gates.is_undo or gates.objections is not None or not (deep or settings.review == "single"):
        return None
    return a.OpenReview((PLAN,) if thread.scouting.plan_owed else facets(deep), reviewed(thread, deep), gates.candidate)


def _is_manual(thread: Thread, gates: Gates, settings: Repo) -> bool:
    if gates.requested:
        return False
    if thread.work.taken:
        return not thread.work.taken.publish
    return settings.publish == "manual" or not (gates.verdict or thread.pull)


def _hold(thread: Thread, gates: Gates, settings: Repo) -> list[e.Event]:
    first = messages.paragraphs(objections.minor(gates.objections or ()), reports.held(gates))
    held = e.CandidateHeld(gates.candidate.head)
    return [held, *report(after(thread, held), settings, "" if gates.notice else first)]


def after_policy(thread: Thread, settings: Repo, checked: e.PolicyChecked) -> list[e.Event]:
    if checked.blocks:
        prompt = e.AgentPrompted("blocked", "\n".join(checked.blocks + checked.doubts))
        return _strike(thread, settings, prompt, reports.blocked(checked))
    # If the agent stands by it, it is held like anything else that a person may release.
    if checked.doubts and "doubted" not in thread.conversation.nudges and _may_retry(thread, settings):
        return [e.AgentPrompted("doubted", "\n".join(checked.doubts))]
    return []


def after_verify(thread: Thread, settings: Repo, ended: e.CommandEnded) -> list[e.Event]:
    if ended.status == "succeeded":
        return []
    told = messages.transcript_of(ended)
    return _strike(thread, settings, e.AgentPrompted("verify_failed", told), reports.unverified(ended))


def after_evidence(thread: Thread, settings: Repo) -> list[e.Event]:
    """A command may well fail before the change, or both times. One that the change breaks is no evidence for it."""
    runs = thread.gates.evidence if thread.gates else []
    if [run.status == "succeeded" for run in runs] != [True, False]:
        return []
    prompt = e.AgentPrompted("evidence_failed", messages.transcript_of(runs[1]))
    return _strike(thread, settings, prompt, reports.broken_evidence(runs[1]))


def after_review(thread: Thread, settings: Repo, concluded: e.ReviewConcluded) -> list[e.Event]:
    if not (serious := [one for one in concluded.objections if one.is_serious]):
        return []
    prompt = e.AgentPrompted("objections", objections.listed(concluded.objections))
    return _strike(thread, settings, prompt, objections.disputed(serious))


def _strike(thread: Thread, settings: Repo, prompt: e.AgentPrompted, why: str) -> list[e.Event]:
    if _may_retry(thread, settings):
        return [prompt]
    return [e.StruckOut(_strikes(thread) + 1), *report(thread, settings, why)]


def _may_retry(thread: Thread, settings: Repo) -> bool:
    return _strikes(thread) + 1 < settings.max_strikes and thread.may_send_back


def _strikes(thread: Thread) -> int:
    return sum(map(thread.conversation.nudges.count, STRIKES))


def after_push(thread: Thread, settings: Repo, head: str) -> list[e.Event]:
    if thread.pull and (gates := thread.gates):
        found = messages.paragraphs(reports.evidence(gates), objections.minor(gates.objections or ()))
        noted = say(Place(thread.pull.number), found)
        return [*revise(thread, head), *noted, *answer_feedback(thread, settings, head, whose_turn(thread))]
    proposal = propose(thread, settings)
    return [*proposal, *answer_feedback(thread, settings, head, "", with_draft=False)]
