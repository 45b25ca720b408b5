"""A workspace's beginning and end, and what a new session is told of the repo."""

import re
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.values import Workspace
from order_taker.core.wording.pushes import DENIED
from order_taker.host import api, worktrees
from order_taker.host.checkout.tasks import CatchUp
from order_taker.host.clone import Clone, NoBase
from order_taker.host.git import GitError
from order_taker.host.kept_checkout import KeptCheckout
from order_taker.host.project import read_project
from order_taker.host.site import Site
from order_taker.system.files import delete


def open_workspace(site: Site, asked: api.OpenWorkspace) -> tuple[e.WorkspaceOpened, e.InventoryTaken]:
    """Make or mend the workspace, and take in what others pushed."""
    with site.clone() as locked:
        workspace = _moved(locked, asked.existing, asked.push_repo) if asked.existing else _new(site, locked, asked)
        clone = locked.pushing_to(workspace.push_repo)
        is_at_base = not (asked.existing or asked.pull) and workspace.branch == workspace.local_branch
        base, tip = (workspace.published, "") if is_at_base else _fetch_if_online(clone, workspace)
        workspace = site.mend(clone, workspace)
        # A private clone knows no remote, and has the base under the usual name.
        workspace = replace(workspace, base_remote="origin" if workspace.sandboxed else clone.origin.tracked_as)
        with suppress(GitError):
            site.stock(clone, workspace, base, tip)
        with suppress(GitError):
            site.copy_agent_files(clone, workspace, base, tip)
        report = site.do(clone, workspace, CatchUp(base, tip))
        workspace = replace(workspace, published=tip) if report.caught_up else workspace
        opened = e.WorkspaceOpened(workspace, made=report.is_new or not asked.existing)
        # Offline, the last reading stands.
        with suppress(*([GitError] if asked.existing else [])):
            settings_tip = (
                base if base and workspace.base == asked.project_base else clone.fetch_base(asked.project_base)
            )
            clone.fill(settings_tip)
            opened = replace(opened, project=read_project(clone.git, settings_tip))
        verify = opened.project.verify if asked.verify is None and opened.project else asked.verify
        if verify and opened.made and workspace.published:
            site.make_verify_checkout(clone, workspace.published)
    site.planning.discard()
    return opened, e.InventoryTaken(report.inventory)


def _new(site: Site, clone: Clone, asked: api.OpenWorkspace) -> Workspace:
    root, number, prefix = site.worktrees, site.key.number, site.settings.branch_prefix
    if asked.pull:
        return worktrees.for_pull(clone, root, number, asked.pull, prefix, asked.push_repo)
    workspace = worktrees.for_round(clone, root, number, asked.round, asked.base, prefix, asked.push_repo)
    # Through a local branch of ours, since the user may have this one checked out.
    tip = clone.fetch(asked.linked_branch) if asked.linked_branch else ""
    if asked.linked_branch and asked.push_repo and not tip:
        # It was pushed from another machine.
        tip = clone.of(asked.push_repo).fetch(asked.linked_branch)
    return replace(workspace, branch=asked.linked_branch, published=tip) if tip else workspace


def _moved(clone: Clone, workspace: Workspace, push_repo: str) -> Workspace:
    """A branch of that name in the other repo is not this work."""
    if push_repo == workspace.push_repo or workspace.branch in clone.of(push_repo).remote_branches(workspace.branch):
        return workspace
    return replace(workspace, push_repo=push_repo)


def try_push(site: Site, asked: api.TryPush) -> None:
    """Only a denial counts. Any other failure may have passed by the time that there is something to push."""
    clone = site.unlocked_clone().of(asked.push_repo)
    git, remote = clone.origin.reach(clone.git)
    options = ("--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
    try:
        # A deletion needs no commit to name, and a dry run of it sends nothing.
        git("push", *options, remote, f":refs/heads/{site.settings.branch_prefix}no-such-branch")
    except GitError as error:
        if re.search(DENIED, str(error)):
            raise GitError(f"I cannot push to {clone.origin.name}.\n{error}") from None


def _fetch_if_online(clone: Clone, workspace: Workspace) -> tuple[str, str]:
    """Being offline must not stop a conversation. Whatever is missed here is merged before the push."""
    try:
        # The base too: the agent has no credential to fetch with, and may be asked to catch up with it.
        return clone.fetch_both(workspace.base, workspace.branch)
    except NoBase:
        raise
    except GitError:
        return "", ""


def continues(site: Site, branch: str, old: str) -> bool:
    with site.clone() as clone:
        last_seen, tip = clone.git.commit_of(clone.tracking(old)), clone.fetch(branch)
        return bool(tip) and clone.git.contains(tip, last_seen or tip)


def clean_up(site: Site, asked: api.CleanUp) -> e.CleanedUp:
    delete(site.review_checkout)
    site.planning.discard()
    if not asked.scope.workspace:
        return e.CleanedUp()
    KeptCheckout(site).release()
    with site.clone() as clone:
        cleaned = site.clean_up(clone, site.workspace, f"{site.rescues}/{asked.id:04}", asked.merged)
    delete(site.verify_checkout)
    return cleaned


def background(site: Site, asked: api.ReadBackground, redact: Callable[[str], str]) -> api.Background:
    """A read-only agent may have no git, so it is given what it would have looked up."""
    commits, diff, pull = "", "", asked.pull
    try:
        with site.clone() as clone:
            if pull:
                clone.require_no_stall()
                diff = clone.diff(pull)
            commits = clone.git(
                "log", "-10", "--no-show-signature", "--format=%h %as %<(100,trunc)%s", asked.commit or "HEAD", "--"
            )
    except GitError as error:
        diff = diff or (f"It could not be read: {redact(str(error))}" if pull else "")
    return api.Background("\n".join(line.rstrip() for line in commits.splitlines()), diff)
