"""Carries out one host action, and returns its outcome."""

from contextlib import suppress

from msgspec.structs import replace

from order_taker import janitor
from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outcomes import failure_of
from order_taker.core.steps import policy
from order_taker.core.steps.upkeep import command
from order_taker.core.thread import Thread
from order_taker.core.values import Candidate, Workspace
from order_taker.core.wording import messages
from order_taker.errors import Problem
from order_taker.github.errors import Outage, Refused
from order_taker.host import workspaces
from order_taker.host.copies import read_copies
from order_taker.host.git import GitError
from order_taker.host.inspection import inspect
from order_taker.host.project import read_project
from order_taker.host.site import Site
from order_taker.router.attend import attend
from order_taker.router.reviews import open_review
from order_taker.router.scouting import scout


def perform(context: Context, thread: Thread, settings: Repo, action: a.HostAction, lock: int | None) -> e.Event:
    site = context.site(thread, settings)
    try:
        match action:
            case a.AttendRun():
                return attend(context, site, thread, action.run, lock)
            case a.Scout():
                return scout(context, site, thread, action)
            case a.OpenWorkspace():
                return _open_workspace(context, site, thread, action)
            case a.MakeCandidate():
                with site.clone() as clone:
                    made = site.make_candidate(clone, action.workspace, action.needs_pull, action.sync)
                return (
                    replace(made, synced=action.sync)
                    if isinstance(made, e.CandidateMade | e.NothingCommitted)
                    else made
                )
            case a.CheckPolicy():
                return _check_policy(context, site, action.candidate)
            case a.OpenReview():
                return open_review(context, site, action)
            case a.Push():
                return _push(context, site, action)
            case a.CleanUp():
                return janitor.clean_up(site, action)
    except (GitError, Refused, Problem) as error:
        return failure_of(action, context.redact(str(error)))
    raise NotImplementedError(action)


def _open_workspace(context: Context, site: Site, thread: Thread, action: a.OpenWorkspace) -> e.Event:
    workspace = action.existing or _new_workspace(context, site, action)
    if not workspace:
        return e.WorkRefused(messages.OWN_BASE)
    with site.clone() as clone:
        opened = site.open(clone, workspace, new=not action.existing)
        # Offline, the last reading stands. A new round's start is the base's tip, fetched a moment ago.
        base = context.base_branch(site.key.repo, site.settings)
        with suppress(*([GitError] if action.existing else [])):
            is_tip = not (action.existing or action.linked_branch) and workspace.round and workspace.base == base
            tip = workspace.published if is_tip else clone.fetch(base)
            opened = replace(opened, project=read_project(clone.git, tip))
        verify = command(replace(thread, project=opened.project or thread.project), site.settings, "verify")
        if verify and opened.workspace.published:
            site.prepare_proving_ground(clone, opened.workspace.published)
    return opened


def _new_workspace(context: Context, site: Site, action: a.OpenWorkspace) -> Workspace | None:
    # The clone may not know the default branch, or may remember an old one.
    default, pull = context.github(site.key.repo).repository().default_branch, action.pull
    follow_up = pull and action.follow_up and pull.author.lower() != context.account().login.lower()
    with site.clone() as clone:
        if pull and not follow_up:
            is_base = pull.head in (default, site.settings.base_branch)
            return None if is_base else workspaces.for_pull(clone, site.worktrees, pull)
        base = pull.head if pull else site.settings.base_branch or default
        workspace = workspaces.for_round(clone, site.worktrees, site.key.number, action.round, base)
        # Through a local branch of ours, since the user may have this one checked out.
        tip = clone.fetch(action.linked_branch) if action.linked_branch else ""
        return replace(workspace, branch=action.linked_branch, published=tip) if tip else workspace


def _check_policy(context: Context, site: Site, candidate: Candidate) -> e.Event:
    known, tokens = [candidate.base_tip, candidate.onto], context.client.credentials.secrets()
    copies = read_copies(site.settings)
    with site.clone() as clone:
        checked = policy.judge(inspect(clone.git, candidate, known, tokens, copies), site.settings)
        # Before objecting, ask whether the origin has some of these commits on another branch.
        if (checked.holds or checked.blocks) and (others := clone.published_ancestors(candidate)):
            checked = policy.judge(inspect(clone.git, candidate, known + others, tokens, copies), site.settings)
    changed, holds, blocks = (
        tuple(map(context.redact, texts)) for texts in (checked.changed, checked.holds, checked.blocks)
    )
    return replace(checked, changed=changed, stat=context.redact(checked.stat), holds=holds, blocks=blocks)


def _push(context: Context, site: Site, action: a.Push) -> e.Event:
    github, candidate = context.github(site.key.repo), action.candidate
    if action.pull:
        # The poller may be seconds behind a merge.
        subject = github.pull(action.pull.number).subject()
        if subject.closed_at:
            with site.clone() as clone:
                # Unless it is this very push that was merged, before its outcome was recorded.
                if clone.remote_branches(action.workspace.branch).get(action.workspace.branch) != candidate.head:
                    return e.Closed(subject.number, subject.closed_at, "merged" if subject.merged else "closed")
            return e.Pushed(candidate.head)
    with site.clone() as clone:
        if not clone.push(candidate, action.workspace.branch):
            return e.BranchMoved()
    if action.confirm and action.pull and github.pull(action.pull.number).head.sha == candidate.onto != candidate.head:
        raise Outage("GitHub does not show the pushed commit on the pull request yet")
    return e.Pushed(candidate.head)
