"""Makes a thread's worktree, keeps it level with the origin, and turns what is in it into a candidate."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.values import Candidate, Pull, Workspace
from order_taker.host.clone import Clone
from order_taker.host.git import Git, GitError

PREFIX = "order-taker/"
CONFLICT_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)


def for_round(clone: Clone, root: Path, number: int, first_round: int, base: str) -> Workspace:
    """A new branch from today's base, under the first name that neither the clone nor the origin has used."""
    if not (start := clone.fetch(base)):
        raise GitError(f"The origin has no branch {base}. Push it, or mend base_branch in the config.")
    stem = f"{PREFIX}issue-{number}"
    taken, checkouts = clone.remote_branches(stem), clone.checkouts()
    for round_ in count(first_round):
        branch = stem if round_ == 1 else f"{stem}-{round_}"
        path = root / branch.removeprefix(PREFIX)
        begun_before_a_crash = checkouts.get(branch) == path.resolve()
        if branch not in taken and (begun_before_a_crash or not (path.exists() or _has_branch(clone, branch))):
            break
    return Workspace(str(path), branch, branch, base, start, round_)


def for_pull(clone: Clone, root: Path, pull: Pull) -> Workspace:
    """Work on a pull request's own head, through a local branch of ours, so that the user's is never moved."""
    if not (tip := clone.fetch(pull.head)):
        raise GitError(f"The origin has no branch {pull.head}. Restore it on the pull request's page.")
    clone.fetch(pull.base)
    name = f"pull-{pull.number}"
    return Workspace(str(root / name), pull.head, PREFIX + name, pull.base, tip)


def open_workspace(clone: Clone, workspace: Workspace, new: bool = False) -> e.WorkspaceOpened:
    """Make the worktree if it is not there, and take in what others pushed."""
    workspace, made = _ensure(clone, workspace)
    # Being offline must not stop a conversation. Whatever is missed here is merged before the push.
    with suppress(GitError):
        git = clone.git.at(Path(workspace.path))
        # The base too: the agent has no credential to fetch with, and may be asked to catch up with it.
        tip = "" if new else clone.fetch_both(workspace.base, workspace.branch)[1]
        if tip and not git("status", "--porcelain"):
            _take_in(git, workspace, tip)
            workspace = replace(workspace, published=tip)
    return e.WorkspaceOpened(workspace, made or new)


def _has_branch(clone: Clone, branch: str) -> bool:
    return bool(clone.git.commit_of(f"refs/heads/{branch}"))


def _ensure(clone: Clone, workspace: Workspace) -> tuple[Workspace, bool]:
    path, branch = Path(workspace.path), workspace.local_branch
    if (path / ".git").exists():
        return workspace, False
    if path.exists() and any(path.iterdir()):
        raise GitError(f"{path} is no longer a git worktree. Save what you need from it, then delete it.")
    forget(clone, path)
    start = clone.git.commit_of(f"refs/heads/{branch}") or workspace.published
    # A workspace taken over from the Ruby tool does not know what was published.
    start = start or clone.fetch(workspace.branch) or clone.fetch(workspace.base)
    # A branch has one checkout, and the user may have taken this one.
    while branch in clone.checkouts():
        branch += "-again"
    existed = _has_branch(clone, branch)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        clone.git("worktree", "add", "--quiet", *([str(path), branch] if existed else ["-b", branch, str(path), start]))
    except GitError:
        shutil.rmtree(path, ignore_errors=True)
        forget(clone, path)
        if not existed:
            clone.git.succeeds("branch", "-D", branch)
        raise
    return replace(workspace, local_branch=branch), True


def forget(clone: Clone, path: Path) -> None:
    """Drop git's record of a worktree whose directory is gone. `prune` would drop the user's own too."""
    clone.git.succeeds("worktree", "remove", "--force", "--force", str(path))


def make_candidate(
    clone: Clone, workspace: Workspace, needs_pull: bool, sync: bool, copies: Collection[str]
) -> e.Event:
    """Commit what was left, and take in what the origin has: its branch always, and with `sync` the base too."""
    workspace, _ = _ensure(clone, workspace)
    git = clone.git.at(Path(workspace.path)).identified()
    try:
        _commit_leftovers(git, copies)
        _return_to_branch(git, workspace.local_branch)
        # An answer with no commit needs no network.
        if not (sync or needs_pull) and git.commit_of("HEAD") == workspace.published:
            return e.NothingCommitted()
        base, tip = clone.fetch_both(workspace.base, workspace.branch)
        if tip:
            _take_in(git, workspace, tip)
        if sync:
            _merge(git, base, f"Merge {workspace.base} into {workspace.branch}")
    except GitError:
        if files := _conflicts(git):
            return e.Conflicted(tuple(name.encode(errors="replace").decode() for name in files))
        raise
    return candidate_of(clone, workspace, git.commit_of("HEAD"), base, tip, needs_pull)


def candidate_of(clone: Clone, workspace: Workspace, head: str, base: str, tip: str, needs_pull: bool) -> e.Event:
    """`base` and `tip` are where the origin has the base branch and this one."""
    if clone.git.contains(base, head) or (head == tip and not needs_pull):
        return e.NothingCommitted()
    return e.CandidateMade(Candidate(clone.merge_base(workspace.base, base, head), head, tip, base))


def _conflicts(git: Git) -> list[str]:
    return git.names("diff", "--name-only", "--diff-filter=U")


def _commit_leftovers(git: Git, copies: Collection[str]) -> None:
    if git.commit_of("REBASE_HEAD") and "rebase in progress" in git("status"):
        raise GitError("A rebase was left unfinished in the workspace. Ask the agent to finish or abort it.")
    for path in (git.cwd / name for name in _conflicts(git)):
        if path.is_file() and CONFLICT_MARKER.search(path.read_bytes()):
            raise GitError(f"{path.name} still has conflict markers.")
    # A `!` in `.gitignore` outranks the file in which the copies are ignored.
    exposed = set(copies).intersection(git.names("ls-files", "--others", "--exclude-standard") if copies else ())
    git("add", "--all", "--", ".", *(f":(exclude,literal){name}" for name in exposed))
    if git.commit_of("MERGE_HEAD"):
        git("commit", "--quiet", "--no-edit")
    elif not git.succeeds("diff-index", "--cached", "--quiet", "HEAD"):
        git("commit", "--quiet", "--message", "Commit changes left in the workspace")


def _return_to_branch(git: Git, branch: str) -> None:
    """An agent that switched branch still meant its commits for this one."""
    if git("branch", "--show-current") != branch:
        work = git.commit_of("HEAD")
        git("checkout", "--quiet", "-B", branch, git.commit_of(f"refs/heads/{branch}") or work)
        _merge(git, work, "Merge the work done on another branch")


def _take_in(git: Git, workspace: Workspace, tip: str) -> None:
    """Put the origin's commits under or beside ours."""
    git = git.identified()
    if git.contains(tip, workspace.published) or not git.contains("HEAD", workspace.published):
        _merge(git, tip, f"Merge what was pushed to {workspace.branch} meanwhile")
        return
    # Someone rewrote the branch. A merge would bring back what they removed, so move only our own new commits.
    try:
        git("rebase", "--quiet", "--onto", tip, workspace.published)
    except GitError:
        git.succeeds("rebase", "--abort")
        _merge(git, tip, f"Merge the rewritten {workspace.branch}")


def _merge(git: Git, commit: str, message: str) -> None:
    if not git.contains("HEAD", commit):
        git("merge", "--quiet", "--ff", "--no-edit", "--message", message, commit)
