"""Takes a turn's changes out of a workspace, and leaves everyone else's."""

import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from order_taker.core.values import HOST, Deed
from order_taker.host.checkout import branch
from order_taker.host.checkout.authorship import Change, File, Mark, Undoing
from order_taker.host.checkout.tree import Tree, names, nul_separated
from order_taker.host.checkout.trees import amended, carried, differences
from order_taker.host.git import GITLINK, Git, GitError

UNFINISHED = "A merge or rebase is unfinished in the workspace. Have the agent finish or abort it first."
FORGOTTEN = "The workspace was made again since that turn, so what it changed is no longer known."
MESSAGE = "Undo the last turn"


def undo(tree: Tree, runs: tuple[str, ...], is_pushed: bool, base: str) -> Undoing:
    """`base` is where the origin has the base branch. It may raise `Conflict`, and has then changed nothing."""
    record = tree.authorship
    if not (record.undoing and record.undoing.runs == runs):
        record.undoing = _plan(tree, runs, is_pushed, base)
        tree.save()
    if not record.undoing.is_done:
        _apply(tree, record.undoing)
    return record.undoing


def _plan(tree: Tree, runs: tuple[str, ...], is_pushed: bool, base: str) -> Undoing:
    git, changes, published = tree.git, tree.authorship.changes, tree.workspace.published
    if tree.is_merging or tree.is_rebasing:
        raise GitError(UNFINISHED)
    if not all(run in changes and git.commit_of(changes[run].after.files) for run in runs):
        raise GitError(FORGOTTEN)
    branch.leave_other_branches(tree)
    now = tree.mark()
    assert now
    latest_first = [changes[run] for run in reversed(runs)]
    head = "" if is_pushed else _dropping(git, latest_first, now.head, published, base)
    # Whoever pushed it, what the origin has is never taken off the branch.
    reverts = not head or (git.contains(now.head, published) and not git.contains(head, published))
    content, files, by, commit = now.head, now.files, dict(now.by), ""
    for whole in latest_first:
        change = _around_the_base(git, whole, base) if reverts or _has_its_base(git, head, whole, base) else whole
        content = _reverted(git, change, content) if reverts else content
        files, by = carried(git, change.after.files, change.before.files, files), by | change.before.by
    if reverts and differences(git, now.head, content):
        commit = branch.commit_tree(git, content, [now.head], MESSAGE)
    head = (commit or now.head) if reverts else head
    loses_files = differences(git, now.head, now.files).keys() & differences(git, now.files, files).keys()
    saved = tree.keep(now.files) if loses_files or not commit else ""
    return Undoing(runs, Change(now, Mark(head, files, by)), commit, saved)


def _reverted(git: Git, change: Change, commit: str) -> str:
    """A commit's files without the turn. What it left uncommitted counts only where that was committed since."""
    before, after = change.before, change.after
    changed = differences(git, before.files, after.files).keys() & differences(git, after.head, commit).keys()
    since = {path: new for path, (_, new) in differences(git, after.head, after.files).items() if path in changed}
    return carried(git, amended(git, after.head, since), before.head, commit)


def _taken_from(git: Git, change: Change, base: str) -> tuple[str, str]:
    """The base's newest commit that the branch had before the turn, and after."""
    with suppress(GitError):
        return git("merge-base", change.before.head, base), git("merge-base", change.after.head, base)
    return "", ""


def _has_its_base(git: Git, head: str, change: Change, base: str) -> bool:
    old, new = _taken_from(git, change, base)
    return old != new and git.contains(head, new)


def _around_the_base(git: Git, change: Change, base: str) -> Change:
    """What the turn merged from the base is other people's work."""
    old, new = _taken_from(git, change, base)
    if old == new:
        return change
    head, files = (carried(git, old, new, one) for one in (change.before.head, change.before.files))
    return Change(Mark(head, files, change.before.by), change.after)


def _dropping(git: Git, changes: list[Change], head: str, published: str, base: str) -> str:
    """The branch without these commits, which may hold what must never be pushed. Later ones are made again."""
    for change in changes:
        own = [change.before.head, change.after.head]
        span = ("--first-parent", "--reverse", head, "--ignore-missing", "--not", *own, *filter(None, [published]))
        later = [row.split() for row in git.lines("rev-list", "--parents", *span)]
        under = later[0][1] if later else head
        head = change.before.head if any(git.contains(one, under) for one in own) else under
        for commit, _, *others in later:
            keeps_base = any(_has_its_base(git, one, change, base) for one in (head, *others))
            content = _reverted(git, _around_the_base(git, change, base) if keeps_base else change, commit)
            head = _remade(git, commit, content, head, [one for one in others if not git.contains(head, one)])
    return head


def _remade(git: Git, commit: str, content: str, head: str, others: list[str]) -> str:
    """One that held only the turn's changes is left out."""
    parents = [*others] if any(git.contains(one, head) for one in others) else [head, *others]
    if len(parents) == 1 and not differences(git, parents[0], content):
        return parents[0]
    name, email, date, message = git("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B", commit).split(
        "\n", 3
    )
    author = git.identified().using(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
    return branch.commit_tree(author, content, parents, message.strip())


def _apply(tree: Tree, undoing: Undoing) -> None:
    git, record, before, after = tree.git, tree.authorship, undoing.change.before, undoing.change.after
    changed = differences(git, before.files, after.files)
    plain = {path: new for path, (old, new) in changed.items() if GITLINK not in (old.mode, new.mode)}
    for name in plain:
        if (path := git.cwd / name).parent.resolve() == git.cwd.resolve() / PurePosixPath(name).parent:
            with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError):
                path.unlink()
            _remove_empty(path.parent, git.cwd)
    with tempfile.TemporaryDirectory() as scratch:
        staging = git.using("core.sparseCheckout=false", GIT_INDEX_FILE=str(Path(scratch, "index")))
        staging("read-tree", after.files)
        present = (name for name, entry in plain.items() if int(entry.mode))
        staging("checkout-index", "--force", "-z", "--stdin", stdin=nul_separated(present))
    git.identified()("reset", "--quiet", after.head)
    record.files = {name: File("", "", by) for name, by in after.by.items()}
    if record.persons_tip and not git.contains(after.head, record.persons_tip):
        record.persons_tip = after.head
    record.changes = {run: change for run, change in record.changes.items() if run not in undoing.runs}
    if undoing.commit:
        record.own_up(Deed("reverted", undoing.commit, names(differences(git, before.head, undoing.commit))))
    if undoing.saved:
        loose = differences(git, before.head, before.files) if undoing.commit else changed
        record.own_up(Deed("taken_out", undoing.saved, names(changed.keys() & loose.keys())))
    undoing.is_done = True
    tree.hand_over(HOST)


def _remove_empty(directory: Path, top: Path) -> None:
    with suppress(OSError):
        while directory != top:
            directory.rmdir()
            directory = directory.parent
