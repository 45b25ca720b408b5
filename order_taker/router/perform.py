"""Turns one host action into requests of the host, and their replies into its outcome."""

from contextlib import suppress

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.branches import may_move
from order_taker.core.outcomes import failure_of
from order_taker.core.steps import policy
from order_taker.core.steps.work import own_command, start_of_work
from order_taker.core.thread import Thread
from order_taker.core.values import PERSON, Candidate, Pull
from order_taker.errors import Problem
from order_taker.forge.errors import Outage, Refused
from order_taker.host import api
from order_taker.router.destinations import destination
from order_taker.router.leaving import leave
from order_taker.router.reviews import open_review
from order_taker.router.runs import await_run
from order_taker.router.scouting import scout, scout_part
from order_taker.router.turns import Material, steer
from order_taker.store import Damaged


def perform(
    context: Context, thread: Thread, settings: Repo, action: a.HostAction, material: Material | None = None
) -> list[e.Event]:
    """What was found on the way comes first."""
    try:
        try:
            if isinstance(action, a.AwaitRun):
                return await_run(context, thread, settings, action.run, material)
            return _perform(context, thread, settings, action)
        except api.NoBase:
            if renamed := _renamed_base(context, thread, settings):
                return [e.BaseChanged(renamed)]
            raise
    except Damaged:
        raise
    except api.Cancelled:
        return []
    except api.PushInDoubt as error:
        return [e.StepFailed("push", str(error))]
    except api.CommitLost as error:
        return [e.CandidateLost(), failure_of(action, str(error))]
    except (Refused, Problem) as error:
        return [failure_of(action, context.redact(str(error)))]


def _perform(context: Context, thread: Thread, settings: Repo, action: a.HostAction) -> list[e.Event]:
    ask, scope = context.host.ask, context.scope(thread, settings)
    match action:
        case a.Scout():
            return [scout(context, thread, settings, action)]
        case a.ScoutPart():
            return [scout_part(context, thread, settings, action)]
        case a.AwaitTerminal():
            return [e.TerminalClosed()]
        case a.FindBase(branch=branch):
            return [e.BaseChecked(branch, bool(ask(api.ReadTip(replace(scope, workspace=None), branch))))]
        case a.Undo():
            return [*ask(api.Undo(scope, action.runs, action.is_pushed))]
        case a.Steer():
            return steer(context, thread, settings, action)
        case a.OpenWorkspace():
            return _open_workspace(context, thread, settings, action)
        case a.TakeInventory():
            return [ask(api.TakeInventory(scope, PERSON))]
        case a.MakeCandidate():
            return [*ask(api.MakeCandidate(scope, action.needs_pull, action.sync, action.authors, action.message))]
        case a.CheckPolicy():
            return [_check_policy(context, scope, settings, action.candidate)]
        case a.OpenReview():
            return [open_review(context, thread, settings, action)]
        case a.Push():
            return [_push(context, scope, action)]
        case a.FindPush(candidate=candidate):
            return [e.Pushed(candidate.head) if ask(api.HasPushed(scope, candidate.head)) else e.PushMissed()]
        case a.FindMerge(branch=branch):
            tip = ask(api.ReadTip(scope, branch))
            return [e.MergeFound(tip, "" if tip else f"The origin has no branch {branch}.")]
        case a.Leave():
            return [leave(context, thread, settings, action.departure)]
        case a.CleanUp():
            return [ask(api.CleanUp(scope, action.id, action.merged))]
    raise NotImplementedError(action)


def _renamed_base(context: Context, thread: Thread, settings: Repo) -> str:
    """Its pull request's base, or else the one that new work would have, if that carries on from the old one."""
    scope, reader = context.scope(thread, settings), context.open(thread.key.repo)
    if not scope.workspace:
        return ""
    old = scope.workspace.base
    if thread.open_pull and (retargeted := reader.pull(thread.open_pull.number).as_pull.base) != old:
        return retargeted
    base = settings.base_branch or reader.repository().default_branch
    return base if base != old and context.host.ask(api.Continues(scope, base, old)) else ""


def _open_workspace(context: Context, thread: Thread, settings: Repo, action: a.OpenWorkspace) -> list[e.Event]:
    scope, verify = context.scope(thread, settings), own_command(thread, settings, "verify")
    if action.existing:
        base = context.base_branch(thread.key.repo, settings)
        request = api.OpenWorkspace(scope, base, verify, action.existing, push_repo=action.existing.push_repo)
        # A candidate that was never pushed may have been denied, and would be again.
        if may_move(thread) and (request.push_repo != settings.push_repo or thread.gates):
            watched = context.open(thread.key.repo).repository()
            request = replace(request, push_repo=destination(context, thread, settings, watched, settings.push_repo))
        return [*context.host.ask(request)]
    # The clone may not know the default branch, or may remember an old one.
    watched = context.open(thread.key.repo).repository()
    default = watched.default_branch
    base = settings.base_branch or default
    start = start_of_work(action, settings, default, context.account().login, thread.choices.base)
    if isinstance(start, e.WorkRefused):
        return [start]
    fork = destination(
        context, thread, settings, watched, start.head_repo if isinstance(start, Pull) else settings.push_repo
    )
    if isinstance(start, Pull):
        return [*context.host.ask(api.OpenWorkspace(scope, base, verify, pull=start, push_repo=fork))]
    request = api.OpenWorkspace(scope, base, verify, base=start, round=action.round, linked_branch=action.linked_branch)
    return [*context.host.ask(replace(request, push_repo=fork))]


def _check_policy(context: Context, scope: api.Scope, settings: Repo, candidate: Candidate) -> e.Event:
    checked = policy.judge(context.host.ask(api.Inspect(scope, candidate)), settings)
    # Before objecting, ask whether the origin has some of these commits on another branch.
    if checked.holds or checked.blocks:
        checked = policy.judge(context.host.ask(api.Inspect(scope, candidate, ask_origin=True)), settings)

    # The paths that are judged come as they are, and only their own machine knows all its secrets.
    def redacted(reason: str) -> str:
        return context.redact(context.host.on(scope.machine).ask(api.Redact(reason)))

    holds, blocks = (tuple(map(redacted, reasons)) for reasons in (checked.holds, checked.blocks))
    return replace(checked, holds=holds, blocks=blocks)


def _push(context: Context, scope: api.Scope, action: a.Push) -> e.Event:
    reader, candidate = context.open(scope.key.repo), action.candidate
    # The poller may be seconds behind a merge.
    if action.pull and (subject := reader.pull(action.pull.number)).closed_at:
        # Unless it is this very push that was merged, before its outcome was recorded.
        if context.host.ask(api.ReadTip(scope, action.workspace.branch)) == candidate.head:
            return e.Pushed(candidate.head)
        return e.Closed(subject.number, subject.closed_at, "merged" if subject.merged else "closed")
    if not context.host.ask(api.Push(scope, candidate)):
        return e.BranchMoved()
    # It is pushed, whatever the forge refuses to say of it.
    with suppress(Refused):
        shown = reader.pull(action.pull.number).head if action.confirm and action.pull else candidate.head
        if shown == candidate.onto != candidate.head:
            raise Outage(f"{context.forge.title} does not show the pushed commit on the pull request yet")
    return e.Pushed(candidate.head)
