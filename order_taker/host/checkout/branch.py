"""Keeps the thread's branch level with the origin, and turns what was handed in into a commit that can be pushed."""

import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress

from order_taker.core.values import HOST, PERSON, SETUP, Deed, may_commit
from order_taker.host.checkout import moving
from order_taker.host.checkout.moving import Conflict
from order_taker.host.checkout.tree import Tree, names, nul_separated
from order_taker.host.git import Git, GitError

CONFLICT_MARKER = re.compile(rb"^(<{7,}|>{7,}) ", re.MULTILINE)
PERSONS_MERGE = "A merge that holds a person's changes is unfinished in the workspace. Commit it, or say `/publish`."


def catch_up(tree: Tree, tip: str) -> bool:
    """Before a turn, take in what others pushed if that is easy. What is missed here is merged before the push."""
    git, published = tree.git, tree.workspace.published
    record = tree.authorship
    has_work = tree.status.head in tree.elsewhere.values() or any(
        record.last.run in one.by for one in record.files.values()
    )
    # Once the origin has the thread's branch, a turn must not add to one of the person's own.
    stays = has_work and not (tip and record.person_switched)
    if tree.is_merging or tree.is_rebasing or (stays and not tree.is_on_branch):
        return False
    with suppress(GitError, Conflict):
        if not tree.is_on_branch:
            moving.switch_back(tree, record.tip or published)
        if not tip or tip == published:
            return bool(tip)
        if not published or git.contains("HEAD", published):
            _take_in(tree, tip, or_abort=True)
            return True
        return git.contains("HEAD", tip)
    return False


def prepare(tree: Tree, base: str, tip: str, sync: bool, authors: Collection[str], message: str) -> None:
    """`base` and `tip` are where the origin has the base branch and this one. It may raise `Conflict`."""
    git, workspace = tree.git, tree.workspace
    if tree.is_rebasing:
        raise GitError("A rebase was left unfinished in the workspace. Ask the agent to finish or abort it.")
    if tip:
        leave_other_branches(tree)
    _commit_files(tree, authors, message)
    if not tip:
        _take_other_branch(tree)
    rewritten = tip and workspace.published and not git.contains("HEAD", workspace.published)
    if rewritten and (git.contains(workspace.published, tip) or not git.contains("HEAD", tip)):
        _replay(tree, base, message)
    if tip:
        _take_in(tree, tip)
    if sync:
        moving.merge(tree, base, f"Merge {workspace.base} into {workspace.branch}")
    record = tree.authorship
    record.by_person, record.persons_tip = False, record.persons_tip and git.commit_of("HEAD")


def _commit_files(tree: Tree, authors: Collection[str], message: str) -> None:
    git, files, by = tree.git, tree.status.files, {name: file.by for name, file in tree.authorship.files.items()}
    chosen = [name for name, entry in files.items() if may_commit(by[name], authors) and not entry.is_nested]
    if tree.is_merging:
        _conclude_merge(tree, chosen, may_hold_persons=PERSON in authors)
        return
    if not chosen:
        return
    _stage(git, [name for name in chosen if files[name].unstaged])
    # What others have staged stays staged, and out of the commit.
    with tempfile.TemporaryDirectory() as scratch:
        staging = git.using(GIT_INDEX_FILE=str(shutil.copy2(tree.git_dir / "index", scratch)))
        others = [name for name in files.keys() - chosen if files[name].staged]
        rows = (f"{files[name].mode} {files[name].oid or '0' * len(tree.status.head)}\t{name}" for name in others)
        staging("update-index", "-z", "--index-info", stdin=nul_separated(rows))
        content = staging("write-tree")
    if content != git("rev-parse", "HEAD^{tree}"):
        commit = _commit(git, content, [tree.status.head], message)
        tree.authorship.own_up(Deed("committed", commit, names(chosen)))


def _conclude_merge(tree: Tree, chosen: list[str], may_hold_persons: bool) -> None:
    git, files = tree.git, tree.status.files
    unmerged = [name for name, entry in files.items() if entry.unmerged]
    paths = {name: git.cwd / name for name in unmerged}
    if marked := [name for name, path in paths.items() if path.is_file() and CONFLICT_MARKER.search(path.read_bytes())]:
        raise Conflict(marked)
    if not may_hold_persons and any(PERSON in tree.authorship.files[name].by for name in files if files[name].staged):
        raise GitError(PERSONS_MERGE)
    resolved = [name for name in files if name in unmerged or (name in chosen and files[name].unstaged)]
    _stage(git, resolved)
    git.identified()("commit", "--quiet", "--no-edit", "--allow-empty", "--cleanup=strip")
    if resolved:
        tree.authorship.own_up(Deed("committed", git.commit_of("HEAD"), names(resolved)))


def _stage(git: Git, paths: list[str]) -> None:
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(paths))


def commit_tree(git: Git, content: str, parents: list[str], message: str) -> str:
    signing = ["-S"] if git("config", "--type=bool", "--default=false", "commit.gpgSign") == "true" else []
    options = [word for parent in parents for word in ("-p", parent)]
    text = message.replace("\0", "").encode() + b"\n"
    return git.identified()("commit-tree", *signing, *options, content, stdin=text)


def _commit(git: Git, content: str, parents: list[str], message: str) -> str:
    """HEAD moves to it."""
    commit = commit_tree(git, content, parents, message)
    git.identified()("update-ref", "-m", "commit: by order_taker", "HEAD", commit)
    return commit


def _take_other_branch(tree: Tree) -> None:
    """While the origin lacks the thread's branch, work on another can only have been meant for this one."""
    git, ours = tree.git, tree.authorship.tip or tree.workspace.published
    head = git.commit_of("HEAD")
    if not tree.is_on_branch:
        meant = head != tree.status.head or tree.status.head in tree.elsewhere.values()
        moving.switch_back(tree, head if meant and git.contains(head, ours) else ours)
        if meant:
            moving.merge(tree, head, "Merge the work done on another branch")
    elif len(tree.elsewhere) == 1 and head == tree.workspace.published:
        moving.merge(tree, next(iter(tree.elsewhere.values())), "Merge the work done on another branch")
    for name, tip in tree.elsewhere.items():
        if not git.contains("HEAD", tip):
            tree.authorship.own_up(Deed("saved_branch", tree.keep(tip), names([name])))


def leave_other_branches(tree: Tree) -> None:
    record = tree.authorship
    for name, tip in tree.elsewhere.items():
        record.own_up(Deed("saved_branch", tree.keep(tip), names([name])))
    if not tree.is_on_branch:
        # Files that were written on another branch belong with it, committed or not.
        if loose := [name for name, file in record.files.items() if not {PERSON, SETUP, HOST}.intersection(file.by)]:
            name = tree.status.branch or tree.status.head[:7]
            record.deeds = [deed for deed in record.deeds if deed.result != tree.ref_for(tree.status.head)]
            record.own_up(Deed("saved_branch", tree.keep(tree.snapshot(loose)), names([name])))
        tree.save()
        tree.git.succeeds("merge", "--abort")
        moving.take_out(tree, loose)
        moving.switch_back(tree, record.tip or tree.workspace.published)
        tree.hand_over(HOST)


def _replay(tree: Tree, base: str, message: str) -> None:
    """Pushed commits were rewritten. The files as they are now go on top of them, so that nothing is forced."""
    git, published = tree.git, tree.workspace.published
    # A reset to before a sync would otherwise have the pull request undo the base's own commits.
    if git.succeeds("merge-base", published, base):
        moving.merge(tree, git("merge-base", published, base), f"Merge {tree.workspace.base}")
    parents, content = [published], git("rev-parse", "HEAD^{tree}")
    with suppress(GitError):
        if not git.contains(published, newer_base := git("merge-base", "HEAD", base)):
            parents.append(newer_base)
    if len(parents) == 1 and content == git("rev-parse", f"{published}^{{tree}}"):
        tree.authorship.own_up(Deed("unchanged", git.commit_of("HEAD")))
        git("update-ref", "-m", "reset: to what was pushed", "HEAD", published)
    else:
        tree.authorship.own_up(Deed("replayed", _commit(git, content, parents, message)))


def _take_in(tree: Tree, tip: str, or_abort: bool = False) -> None:
    """Put the origin's commits under or beside ours."""
    git, published = tree.git, tree.workspace.published
    if published and not git.contains(tip, published) and git.contains("HEAD", published):
        moving.transplant(tree, published, tip, or_abort)
    else:
        moving.merge(tree, tip, f"Merge what was pushed to {tree.workspace.branch} meanwhile", or_abort)
