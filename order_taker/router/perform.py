"""Carries out one host action, and returns its outcome."""

from order_taker import janitor
from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.outcomes import failure_of
from order_taker.core.thread import Thread
from order_taker.github.errors import Refused
from order_taker.host import workspaces
from order_taker.host.git import GitError
from order_taker.host.site import Site
from order_taker.router.attend import attend


def perform(context: Context, thread: Thread, settings: Repo, action: a.HostAction, lock: int | None) -> e.Event:
    site = context.site(thread.key.repo, settings)
    try:
        match action:
            case a.AttendRun():
                return attend(context, site, thread, settings, lock)
            case a.OpenWorkspace():
                return _open_workspace(context, site, thread, settings, action)
            case a.MakeCandidate():
                with site.clone() as clone:
                    return workspaces.make_candidate(clone, action.workspace, action.needs_pull)
            case a.Push():
                return _push(context, site, thread, action)
            case a.CleanUp():
                return janitor.clean_up(site, thread.key, action)
    except (GitError, Refused) as error:
        return failure_of(action, context.redact(str(error)))
    raise NotImplementedError(action)


def _open_workspace(context: Context, site: Site, thread: Thread, settings: Repo, action: a.OpenWorkspace) -> e.Event:
    if action.existing:
        with site.clone() as clone:
            return workspaces.open_workspace(clone, action.existing)
    # The clone may not know the default branch, or may remember an old one.
    default = context.github(thread.key.repo).repository().default_branch
    if action.pull and action.pull.head in (default, settings.base_branch):
        return e.WorkRefused(messages.OWN_BASE)
    with site.clone() as clone:
        if action.pull:
            return workspaces.join_pull(clone, site.worktrees, action.pull)
        return workspaces.start_round(
            clone, site.worktrees, thread.number, action.round, settings.base_branch or default
        )


def _push(context: Context, site: Site, thread: Thread, action: a.Push) -> e.Event:
    if action.pull:
        # The poller may be seconds behind a merge.
        subject = context.github(thread.key.repo).pull(action.pull.number).subject()
        if subject.closed_at:
            return e.Closed(subject.number, subject.closed_at, "merged" if subject.merged else "closed")
    with site.clone() as clone:
        pushed = clone.push(action.candidate, action.workspace.branch)
    return e.Pushed(action.candidate.head) if pushed else e.BranchMoved()
