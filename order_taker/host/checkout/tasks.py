"""What the host asks to have done in a checkout. Each task is plain data, since it may have to enter a sandbox."""

import math
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from order_taker.core.events import Undone
from order_taker.core.values import HOST, PERSON, Inventory, Workspace
from order_taker.host.checkout import branch, rescue, submodules, undoing
from order_taker.host.checkout.authorship import NOBODY, Turn
from order_taker.host.checkout.moving import Conflict
from order_taker.host.checkout.tree import Tree, names
from order_taker.host.checkout.trees import differences
from order_taker.host.git import Git, GitError
from order_taker.system.files import delete

# In a private clone, the ref that the host fetches.
EXPORTED = "refs/order-taker/exported"


class HandOver(Struct, frozen=True, tag=True):
    """Note what has changed, and give the workspace to someone else."""

    to: str
    # The run that is giving it back, with when it began and ended.
    run: str = ""
    began: float = 0
    ended: float = 0


class CatchUp(Struct, frozen=True, tag=True):
    # Where the origin has the base and the branch. Both are empty if it was not asked.
    base: str = ""
    tip: str = ""


class Prepare(Struct, frozen=True, tag=True):
    base: str
    tip: str
    sync: bool
    authors: tuple[str, ...]
    message: str


class Undo(Struct, frozen=True, tag=True):
    base: str
    tip: str
    runs: tuple[str, ...]
    is_pushed: bool


class CheckOut(Struct, frozen=True, tag=True):
    """Make a checkout that is no workspace hold this commit and, with `clean`, nothing else."""

    commit: str
    clean: bool = True


class Rescue(Struct, frozen=True, tag=True):
    ref: str
    # Of each file of `copy_files`.
    digests: dict[str, str]


Step = HandOver | CatchUp | Prepare | Undo | CheckOut | Rescue


class Task(Struct, frozen=True, kw_only=True):
    step: Step
    path: str
    workspace: Workspace
    # Where the record of authorship, the thread's rescue refs and the submodules' stores are.
    record: str
    rescues: str
    stores: str
    copies: list[str]
    # No git is running there, so its locks are stale.
    unlock: bool = False
    # Where history ends, for a private clone of a shallow one.
    shallow: str = ""


class Report(Struct, frozen=True, kw_only=True):
    """In a sandbox the agent can forge this, so no gate relies on it."""

    inventory: Inventory = Inventory()
    turn: Turn | None = None
    # Nobody has been given the workspace yet.
    is_new: bool = False
    caught_up: bool = False
    conflicts: tuple[str, ...] = ()
    undone: Undone | None = None
    # Nothing was done, because git has left a lock there.
    locked: bool = False
    error: str = ""


def perform(git: Git, task: Task) -> Report:
    git, step = git.at(Path(task.path)), task.step
    tree = Tree(git, task.workspace, Path(task.record), task.rescues, Path(task.stores), task.copies)
    if isinstance(step, Rescue):
        rescue.rescue(git, tree.workspace, step.ref, step.digests, tree.authorship)
        return Report()
    if (locks := _locks(tree)) and not task.unlock and not isinstance(step, HandOver):
        return Report(locked=True)
    for lock in locks if task.unlock else ():
        lock.unlink(missing_ok=True)
    if isinstance(step, CheckOut):
        return check_out(git, step.commit, Path(task.stores), step.clean)
    _mend_index(tree)
    if isinstance(step, HandOver):
        return _hand_over(tree, step)
    return _move(tree, step)


def _hand_over(tree: Tree, step: HandOver) -> Report:
    record = tree.authorship
    if step.run and not tree.is_recorded:
        # The run began under a release that kept no record, so only the files' times say what it did.
        record.holder = step.run
    holder = NOBODY if (record.holder, step.to) == (NOBODY, PERSON) else step.to
    tree.hand_over(holder, 0 if tree.is_recorded else step.began, step.ended or math.inf)
    _keep_commits(tree)
    return Report(inventory=tree.inventory(), turn=record.last if step.run == record.last.run != "" else None)


def _move(tree: Tree, step: CatchUp | Prepare | Undo) -> Report:
    workspace, is_new = tree.workspace, tree.authorship.holder == NOBODY
    for name, commit in ((workspace.base, step.base), (workspace.branch, step.tip)) if workspace.sandboxed else ():
        if commit:
            tree.git("update-ref", f"refs/remotes/origin/{name}", commit)
    caught_up, conflicts, undone = False, list[str](), None
    tree.hand_over(HOST)
    try:
        if isinstance(step, CatchUp):
            caught_up = branch.catch_up(tree, step.tip)
        elif isinstance(step, Undo):
            done = undoing.undo(tree, step.runs, step.is_pushed, step.base)
            files = names(differences(tree.git, done.change.before.files, done.change.after.files))
            undone = Undone(step.runs, files, done.commit, done.saved)
        else:
            branch.prepare(tree, step.base, step.tip, step.sync, step.authors, step.message)
            caught_up = bool(step.tip)
    except Conflict as conflict:
        conflicts = conflict.files
    finally:
        tree.hand_over(NOBODY if is_new else PERSON)
    tree.workspace = replace(workspace, published=step.tip) if caught_up else workspace
    _keep_commits(tree)
    return Report(
        inventory=tree.inventory(), is_new=is_new, caught_up=caught_up, conflicts=names(conflicts).first, undone=undone
    )


def _keep_commits(tree: Tree) -> None:
    """In a second place, so that they outlive either the workspace or the user's clone."""
    if not tree.workspace.sandboxed:
        tree.back_up()
    elif tip := tree.authorship.tip or tree.workspace.published:
        tree.git("update-ref", EXPORTED, tip)


def check_out(git: Git, commit: str, stores: Path, clean: bool = True) -> Report:
    git("checkout", "--quiet", "--force", "--detach", commit)
    if clean:
        git("clean", "-qffdx")
    # They are made again, so that nothing of an earlier run stays in one.
    for path in submodules.pointers(git, "", submodules.listed(git)) if (git.cwd / ".gitmodules").exists() else ():
        if (inner := git.cwd / path).resolve() == git.cwd.resolve() / path:
            delete(inner)
            inner.mkdir(parents=True)
    return Report(inventory=Inventory(empty_submodules=names(submodules.follow(git, stores)[1])))


def _locks(tree: Tree) -> list[Path]:
    """Only those of this checkout. The user's clone has its own, and they are the user's."""
    common = tree.git_dir
    with suppress(OSError):
        common = tree.git_dir / (tree.git_dir / "commondir").read_text().strip()
    branch_lock = common / f"{tree.ref}.lock"
    inner = submodules.listed(tree.git) if (tree.git.cwd / ".gitmodules").is_file() else {}
    directories = [tree.git_dir, *(tree.git.cwd / path / ".git" for path in submodules.wanted(inner))]
    return [lock for one in directories for lock in one.glob("*.lock")] + [branch_lock] * branch_lock.exists()


def _mend_index(tree: Tree) -> None:
    """A power cut can leave it empty. It says only what is staged, and the files say the rest."""
    index = tree.git_dir / "index"
    if not (index.exists() and index.stat().st_size):
        index.unlink(missing_ok=True)
        tree.git("reset", "--quiet")
        with suppress(GitError):
            tree.git("update-index", "--skip-worktree", "--", *tree.copies.intersection(tree.git.names("ls-files")))
