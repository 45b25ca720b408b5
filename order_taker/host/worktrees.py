"""Names a thread's worktree, makes it, and mends it when the clone has changed under it."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from order_taker.core.branches import OUR_BRANCH
from order_taker.core.values import Deed, Pull, Workspace
from order_taker.errors import Problem
from order_taker.host.checkout import authorship, rescue
from order_taker.host.checkout.authorship import MAKING, NOBODY, Authorship
from order_taker.host.checkout.tree import BACKUP
from order_taker.host.clone import Clone
from order_taker.host.git import GitError
from order_taker.system.files import remove


def for_round(clone: Clone, root: Path, number: int, first_round: int, base: str, prefix: str, fork: str) -> Workspace:
    """A new branch from today's base, under the first name that neither the clone nor the origin has used."""
    start = clone.fetch_base(base)
    stem = f"{prefix}issue-{number}"
    taken, checkouts = clone.of(fork).remote_branches(stem), clone.checkouts()
    for round_ in count(first_round):
        branch = stem if round_ == 1 else f"{stem}-{round_}"
        path = root / branch.removeprefix(prefix)
        begun_before_a_crash = checkouts.get(branch) == path.resolve()
        if branch not in taken and (begun_before_a_crash or not (path.exists() or _has_branch(clone, branch))):
            break
    return Workspace(str(path), branch, branch, base, start, round_, push_repo=fork)


def for_pull(clone: Clone, root: Path, number: int, pull: Pull, prefix: str, fork: str) -> Workspace:
    """Work on a pull request's own head, through a local branch of ours, so that the user's is never moved."""
    if not (tip := clone.of(fork).fetch(pull.head)):
        raise GitError(f"The origin has no branch {pull.head}. Restore it on the pull request's page.")
    clone.fetch(pull.base)
    # The thread may have made this branch, in a worktree that a log restored from a backup does not know.
    named = OUR_BRANCH.fullmatch(pull.head)
    made = root / named["stem"] if named and int(named["number"]) == number else None
    if made and clone.checkouts().get(pull.head) == made.resolve():
        return Workspace(str(made), pull.head, pull.head, pull.base, tip, push_repo=fork)
    name = f"pull-{pull.number}"
    return Workspace(str(root / name), pull.head, prefix + name, pull.base, tip, push_repo=fork)


def is_sound(clone: Clone, path: Path, record: Path) -> bool:
    """Whether it is a whole worktree of this clone."""
    directory, found = _git_dir(clone, path), authorship.load(record)
    if not directory or _target(path / ".git", "gitdir: ") != directory:
        return False
    return found.holder != MAKING if found else (directory / "index").exists()


def mend(
    clone: Clone, workspace: Workspace, record: Path, rescues: str, copy_files: Callable[[Path], object]
) -> Workspace:
    """Its files stay where they are if they can. Otherwise they are saved, and it is made again."""
    path, found = Path(workspace.path), authorship.load(record)
    workspace = replace(workspace, local_branch=(found and found.branch) or workspace.local_branch)
    if is_sound(clone, path, record):
        return workspace
    if (path / ".git").is_dir():
        raise Problem(
            f"The workspace {path} has become a git repository of its own. "
            "Delete its `.git` directory, and I will join its files to your clone again."
        )
    directory, has_files = _git_dir(clone, path), path.is_dir() and any(path.iterdir())
    is_whole = found.holder != MAKING if found else not directory or (directory / "index").exists()
    found = found or Authorship(tip=workspace.published)
    if has_files and is_whole and directory:
        return _link(workspace, directory)
    start = _last_commit(clone, workspace, found, record)
    if has_files and is_whole and start:
        return _join(clone, workspace, start, found, record)
    start = start or clone.own.fetch(workspace.branch) or clone.fetch_base(workspace.base)
    clone.fill(start)
    if has_files and (saved := rescue.snapshot(clone.git, path, f"{rescues}/remade", set(), start, False)) != start:
        clone.git("update-ref", ref := f"{rescues}/saved-{saved[:7]}", saved)
        found.own_up(Deed("remade", ref))
    return _make(
        clone,
        workspace,
        Authorship(
            tip=start,
            deeds=found.deeds,
            persons_tip=found.persons_tip,
            by_person=found.by_person,
            changes=found.changes,
        ),
        record,
        copy_files,
    )


def discard(clone: Clone, path: Path) -> None:
    remove(path)
    # `prune` would drop git's records of the user's own worktrees too.
    if directory := _git_dir(clone, path):
        remove(directory)


def _has_branch(clone: Clone, branch: str) -> bool:
    return bool(clone.git.commit_of(f"refs/heads/{branch}"))


def _target(link: Path, prefix: str = "") -> Path | None:
    with suppress(OSError):
        return (link.parent / os.fsdecode(link.read_bytes()).removeprefix(prefix).rstrip("\n")).resolve()
    return None


def _git_dir(clone: Clone, path: Path) -> Path | None:
    """Where the clone keeps its record of that worktree."""
    link = path.resolve() / ".git"
    return next((one for one in clone.git_dir.glob("worktrees/*") if _target(one / "gitdir") == link), None)


def _link(workspace: Workspace, directory: Path) -> Workspace:
    Path(workspace.path, ".git").write_bytes(b"gitdir: " + os.fsencode(directory) + b"\n")
    return workspace


def _last_commit(clone: Clone, workspace: Workspace, found: Authorship, record: Path) -> str:
    """The commit that its files were on. Empty if that is lost."""
    git, wanted = clone.git, found.tip or workspace.published
    local = git.commit_of(f"refs/heads/{workspace.local_branch}")
    # In a new clone, a branch of that name is the user's own copy of the origin's.
    if local and (not wanted or local != git.commit_of(clone.own.tracking(workspace.branch))):
        return local
    if wanted and not git.commit_of(wanted):
        clone.fetch(workspace.base)
        clone.own.fetch(workspace.branch)
        clone.fetch_commit(workspace.published)
        git.succeeds("bundle", "unbundle", str(record / BACKUP))
    return git.commit_of(wanted) or git.commit_of(workspace.published)


def _branch_at(clone: Clone, branch: str, start: str) -> str:
    """A branch has one checkout, and the user may have taken this one."""
    checkouts = clone.checkouts()
    while branch in checkouts or clone.git.commit_of(f"refs/heads/{branch}") not in ("", start):
        branch += "-again"
    return branch


def _add(clone: Clone, path: Path, branch: str, start: str, *options: str) -> Path:
    """Returns its git directory. It is whole, even if the clone is sparse."""
    git = clone.git.using("core.sparseCheckout=false")
    git("worktree", "add", "--quiet", "--no-track", *options, "-B", branch, str(path), start)
    directory = _target(path / ".git", "gitdir: ")
    assert directory
    (directory / "info/sparse-checkout").unlink(missing_ok=True)
    if (directory / "config.worktree").exists():
        git("config", "--file", str(directory / "config.worktree"), "core.sparseCheckout", "false")
    return directory


def _join(clone: Clone, workspace: Workspace, start: str, found: Authorship, record: Path) -> Workspace:
    """Make the files that are there a worktree of this clone."""
    path = Path(workspace.path)
    clone.fill(start)
    found.branch, found.tip = _branch_at(clone, workspace.local_branch, start), start
    authorship.save(record, found)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        directory = _add(clone, Path(scratch, path.name), found.branch, start, "--no-checkout")
        (directory / "gitdir").write_bytes(os.fsencode(path.resolve() / ".git") + b"\n")
    return _link(replace(workspace, local_branch=found.branch), directory)


def _make(
    clone: Clone, workspace: Workspace, fresh: Authorship, record: Path, copy_files: Callable[[Path], object]
) -> Workspace:
    path = Path(workspace.path)
    authorship.save(record, replace(fresh, holder=MAKING))
    discard(clone, path)
    branch = _branch_at(clone, workspace.local_branch, fresh.tip)
    existed = _has_branch(clone, branch)
    (clone.git_dir / f"refs/heads/{branch}.lock").unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _add(clone, path, branch, fresh.tip)
        copy_files(path)
    except GitError:
        discard(clone, path)
        if not existed:
            clone.git.succeeds("branch", "-D", branch)
        raise
    authorship.save(record, replace(fresh, holder=NOBODY, branch=branch))
    return replace(workspace, local_branch=branch)
