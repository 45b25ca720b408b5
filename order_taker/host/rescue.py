"""Removes a workspace, having first saved whatever the origin does not have."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from order_taker.core import events as e
from order_taker.core.values import Workspace
from order_taker.host.clone import Clone
from order_taker.host.copies import digest
from order_taker.host.git import IDENTITY, Git
from order_taker.host.workspaces import forget

GITLINK = "160000 "


def clean_up(clone: Clone, workspace: Workspace, ref: str, merged: bool, copies: Mapping[str, str]) -> e.CleanedUp:
    rescued = rescue(clone, workspace, ref, copies)
    remove(clone, Path(workspace.path))
    branch = workspace.local_branch
    if merged and branch not in clone.checkouts():
        clone.git("update-ref", "-d", f"refs/heads/{branch}")
    return e.CleanedUp(rescued, branch_deleted=not clone.git.commit_of(f"refs/heads/{branch}"))


def rescue(clone: Clone, workspace: Workspace, ref: str, copies: Mapping[str, str]) -> tuple[str, ...]:
    """The refs that now hold unpublished work. Asked again after a crash, it finds the same ones.

    `copies` has the digest of each file of `copy_files`. One that is as it was copied is not work.
    """
    git, path = clone.git.using(**IDENTITY), Path(workspace.path)
    tips = [git.commit_of(f"refs/heads/{workspace.local_branch}"), git.commit_of(ref)]
    if (path / ".git").exists() and git.at(path).succeeds("rev-parse", "--git-dir"):
        tips.insert(0, _snapshot(git.at(path), clone, ref, copies))
    elif path.exists():
        # Its link to the clone is broken, but its files can still be read into the clone.
        loose = git.using(GIT_DIR=git("rev-parse", "--absolute-git-dir"), GIT_WORK_TREE=str(path)).at(path)
        tips.insert(0, _snapshot(loose, clone, ref, copies, tips[0] or workspace.published))
    unpublished = [tip for tip in tips if tip and git("rev-list", "-1", tip, "--not", workspace.published, "--remotes")]
    # What an earlier rescue of this thread holds was already offered.
    if unpublished and git("rev-list", "-1", *unpublished, "--not", f"--glob={ref.rpartition('/')[0]}"):
        git("update-ref", ref, _unite(git, unpublished))
    return tuple(git("for-each-ref", "--format=%(refname)", ref, f"{ref}-*").split())


def _snapshot(git: Git, clone: Clone, ref: str, copies: Mapping[str, str], head: str = "HEAD") -> str:
    """A commit of everything here that git does not ignore. The worktree and its index stay as they are."""
    parent = git.commit_of(head)
    with tempfile.TemporaryDirectory() as scratch:
        staging = git.using(GIT_INDEX_FILE=str(Path(scratch, "index")))
        staging("read-tree", parent or "--empty")
        nested = _nested_repositories(staging)
        staging("update-index", "--add", "--replace", "-z", "--stdin", stdin=_changed_files(git))
        staging("add", "--all", "--", ".", *(f":(exclude,literal){name}" for name in nested))
        staged = copies.keys() & staging.names("ls-files") if copies and parent else set()
        if untouched := [name for name in staged if digest(git.cwd / name) == copies[name]]:
            staging("reset", "--quiet", parent, "--", *(f":(literal){name}" for name in untouched))
        tree = staging("write-tree")
    for index, name in enumerate(nested, 1):
        _rescue_nested(git.at(git.cwd / name), clone, f"{ref}-{index}")
    if parent and tree == git("rev-parse", f"{parent}^{{tree}}"):
        return parent
    return _commit(git, tree, [parent] if parent else [])


def _changed_files(git: Git) -> bytes:
    """These include what `git add` passes over: files outside a sparse checkout, and ignored ones that were staged."""
    names = git.names("ls-files", "--modified", "--others", "--exclude-standard")
    names += git.names("ls-files", "--cached", "--ignored", "--exclude-standard")
    return b"".join(os.fsencode(name) + b"\0" for name in names if (git.cwd / name).is_file())


def _nested_repositories(git: Git) -> list[str]:
    """Submodules and stray clones keep their commits in a store of their own, which goes with the worktree."""
    submodules = [row.partition("\t")[2] for row in git.names("ls-files", "--stage") if row.startswith(GITLINK)]
    strays = [name for name in git.names("ls-files", "--others", "--exclude-standard") if name.endswith("/")]
    return [name.rstrip("/") for name in submodules + strays if (git.cwd / name / ".git").exists()]


def _rescue_nested(git: Git, clone: Clone, ref: str) -> None:
    tip = _snapshot(git, clone, ref, {})
    if git("rev-list", "-1", tip, "--not", "--remotes", "--tags"):
        git("update-ref", "refs/order-taker/rescue", tip)
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow")
        clone.git("fetch", *options, str(git.cwd), f"+refs/order-taker/rescue:{ref}")


def _unite(git: Git, tips: list[str]) -> str:
    """One commit that reaches them all, with the files of the first."""
    first, others = tips[0], [tip for tip in tips[1:] if not git.contains(tips[0], tip)]
    if len(others) == 1 and git.contains(others[0], first):
        return others[0]
    return _commit(git, f"{first}^{{tree}}", [first, *others]) if others else first


def _commit(git: Git, tree: str, parents: list[str]) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    return git("commit-tree", "--no-gpg-sign", "-m", "Rescue unpublished work", *options, tree)


def remove(clone: Clone, path: Path) -> None:
    # Renamed first, so that a crash in mid-delete cannot leave half a worktree that looks like work.
    doomed = path.with_name(f".{path.name}.removing")
    shutil.rmtree(doomed, ignore_errors=True)
    if path.exists():
        path.rename(doomed)
    forget(clone, path)
    shutil.rmtree(doomed, ignore_errors=True)
