"""A workspace's files and branches, and the record of who changed them."""

import math
import os
import tempfile
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from order_taker.core.values import HOST, PERSON, SETUP, Deed, Inventory, Names, Uncommitted, Workspace
from order_taker.host.checkout import authorship, submodules
from order_taker.host.checkout.authorship import KEPT_CHANGES, NOBODY, Authorship, Change, File, Mark, Turn
from order_taker.host.checkout.status import Status, read_status
from order_taker.host.git import IDENTITY, Git

MAX_NAMES = 100
BACKUP = "unpublished.bundle"
# In a worktree's reflog, these move HEAD to a commit that was made somewhere else.
VISITS = ("checkout:", "reset:", "rebase (start)", "rebase (abort)")


def names(paths: Iterable[str]) -> Names:
    found = sorted(paths)
    return Names(tuple(name.encode(errors="replace").decode() for name in found[:MAX_NAMES]), len(found))


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in paths)


def marks_ref(rescues: str) -> str:
    return rescues.replace("/rescue/", "/turns/")


class Tree:
    status: Status

    def __init__(
        self, git: Git, workspace: Workspace, record: Path, rescues: str, stores: Path, copies: Collection[str]
    ) -> None:
        """`record` is a directory outside the workspace, and `rescues` is where its thread's rescue refs go."""
        self.git, self.rescues, self.copies = git, rescues, set(copies)
        self._record, self._stores = record, stores
        found = authorship.load(record)
        self.is_recorded, self.authorship = found is not None, found or Authorship(tip=workspace.published)
        self.workspace = replace(workspace, local_branch=self.authorship.branch or workspace.local_branch)
        self.ref = f"refs/heads/{self.workspace.local_branch}"
        self.elsewhere: dict[str, str] = {}
        self._empty: list[str] = []

    @cached_property
    def git_dir(self) -> Path:
        link = self.git.cwd / ".git"
        return link if link.is_dir() else self.git.cwd / os.fsdecode(link.read_bytes()[len("gitdir: ") :].rstrip())

    @property
    def is_merging(self) -> bool:
        return any((self.git_dir / name).exists() for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"))

    @property
    def is_rebasing(self) -> bool:
        return any((self.git_dir / name).exists() for name in ("rebase-merge", "rebase-apply"))

    @property
    def is_on_branch(self) -> bool:
        return self.status.branch == self.workspace.local_branch

    def save(self) -> None:
        authorship.save(self._record, self.authorship)

    def hand_over(self, holder: str, began: float = 0, ended: float = math.inf) -> None:
        """Put down what has changed to the last holder. What changed outside its time was a person's doing."""
        record, before = self.authorship, self.authorship.files
        author = PERSON if record.holder == NOBODY else record.holder
        if author == SETUP and record.tip and self.git("branch", "--show-current") == self.workspace.local_branch:
            # A commit of its own is no more meant for the origin than its other changes are.
            self.git("update-ref", "-m", "reset: to before setup", self.ref, record.tip)
        self._look()
        record.files = {name: self._file(name, author, began, ended) for name in self.status.files}
        gone = {name: before[name] for name in before.keys() - record.files.keys()}
        tip = self.status.head if self.is_on_branch else self.git.commit_of(self.ref)
        moved = tip != record.tip and (not began or self._committed_at(tip) >= int(began))
        if author == PERSON:
            record.persons_tip, record.by_person = (tip, True) if moved else (record.persons_tip, record.by_person)
        elif author not in (HOST, SETUP):
            self._note_turn(author, tip, moved, gone)
        if author not in (PERSON, HOST):
            self._save_what_was_overwritten(before, tip)
        if self.status.branch != record.on:
            record.on, record.person_switched = self.status.branch, author == PERSON and bool(record.on)
        if holder != record.holder:
            self._note_change(author, holder)
        record.tip, record.elsewhere, record.holder = tip, list(self.elsewhere.values()), holder
        theirs = [name for name, file in record.files.items() if PERSON in file.by]
        record.persons_files = self.snapshot(theirs) if theirs and holder not in (PERSON, HOST) else ""
        self.save()

    def _note_turn(self, run: str, tip: str, moved: bool, gone: dict[str, File]) -> None:
        record = self.authorship
        gained = bool(set(self.elsewhere.values()).difference(record.elsewhere))
        record.last = Turn(run, moved or gained, tuple(sorted({one for file in gone.values() for one in file.by})))
        others = {name: file for name, file in gone.items() if PERSON in file.by or SETUP in file.by}
        record.taken_out = dict(list((record.taken_out | others).items())[-MAX_NAMES:])
        if moved and self._is_pushed(tip):
            record.own_up(Deed("pushed", tip))

    def _note_change(self, author: str, holder: str) -> None:
        """A run that is given a conflict only joins others' work to earlier turns', so it is none to take back."""
        record, found, self.authorship.found = self.authorship, self.authorship.found, None
        if found and (mark := self.mark()) and self.git("diff-tree", "--name-only", found.files, mark.files):
            record.changes = dict([*record.changes.items(), (author, Change(found, mark))][-KEPT_CHANGES:])
            record.last.changed = True
            self._keep_marks(found, mark)
        if holder not in (PERSON, HOST, SETUP, NOBODY) and not (self.is_merging or self.is_rebasing):
            record.found = self.mark()

    def mark(self) -> Mark | None:
        head, files = self.status.head, self.authorship.files
        by = {name: files[name].by for name in self.status.files if name in files}
        return Mark(head, self.snapshot(self.status.files) if by else head, by) if head else None

    def _keep_marks(self, *marks: Mark) -> None:
        """No branch reaches a commit of uncommitted files, and git would prune it."""
        if loose := [mark.files for mark in marks if mark.files != mark.head]:
            git, ref = self.git.using(**IDENTITY), marks_ref(self.rescues)
            parents = [word for one in (git.commit_of(ref), *loose) if one for word in ("-p", one)]
            message = "Keep what /undo needs"
            git(
                "update-ref", ref, git("commit-tree", "--no-gpg-sign", "-m", message, *parents, f"{loose[-1]}^{{tree}}")
            )

    def _committed_at(self, commit: str) -> int:
        return int(self.git("log", "-1", "--no-show-signature", "--format=%ct", commit)) if commit else 0

    def _is_pushed(self, tip: str) -> bool:
        """A push from the workspace moves the remote-tracking ref."""
        theirs = f"refs/remotes/origin/{self.workspace.branch}"
        return tip not in ("", self.workspace.published) and self.git.commit_of(theirs) == tip

    def _look(self) -> None:
        behind, self._empty = submodules.follow(self.git, self._stores)
        status = read_status(self.git)
        strays = [name for name, entry in status.files.items() if entry.is_stray_repository]
        behind += [name for name in strays if submodules.remove_if_untouched(self.git.at(self.git.cwd / name))]
        # A `!` in `.gitignore` outranks the file in which the copies are ignored.
        files = {name: entry for name, entry in status.files.items() if name not in self.copies and name not in behind}
        self.status = status._replace(files=files)
        self.elsewhere = {} if self.is_rebasing else self._other_branches()

    def _file(self, name: str, author: str, began: float, ended: float) -> File:
        path, entry, known = self.git.cwd / name, self.status.files[name], self.authorship.files.get(name)
        stamp = authorship.stamp_of(path)
        if entry.is_repository:
            inside = self.git.at(path).commit_of("HEAD") if path.is_dir() else ""
            digest = f"{inside} {entry.edited}"
        else:
            digest = known.digest if known and known.stamp == stamp else authorship.digest_of(path)
        in_time = began <= authorship.changed_at(path) <= ended
        return self.authorship.note(name, stamp, digest, author if in_time else PERSON)

    def _other_branches(self) -> dict[str, str]:
        """The clone's branches are shared, so this checkout's own reflog says which commits were made here."""
        moves = [row.split(" ", 1) for row in self._reflog()]
        if self.is_on_branch and not any(move[-1].startswith("checkout:") for move in moves):
            return {}
        rows = (
            row.split(" ") for row in self.git.lines("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")
        )
        tips = {ref.removeprefix("refs/heads/"): tip for tip, ref in rows if ref != self.ref}
        tips |= {} if self.status.branch else {self.status.head[:7]: self.status.head}
        made = {move[0] for move in moves if not move[-1].startswith(VISITS)} if moves else {self.status.head}
        known = ["--ignore-missing", "--not", self.ref, self.workspace.published, "--remotes", f"--glob={self.rescues}"]
        return {
            name: tip
            for name, tip in tips.items()
            if tip in made and self.git("rev-list", "-1", tip, *filter(None, known))
        }

    def _reflog(self) -> list[str]:
        return (
            self.git.lines("log", "-g", "-1000", "--no-show-signature", "--format=%H %gs") if self.status.head else []
        )

    def _save_what_was_overwritten(self, before: dict[str, File], tip: str) -> None:
        record = self.authorship
        files = record.persons_files
        lost = [name for name, file in before.items() if files and PERSON in file.by and self._lost_lines(name, file)]
        if record.persons_tip and self.git.contains(self.workspace.published, record.persons_tip):
            record.persons_tip, record.by_person = "", False
        dropped = record.persons_tip and not self.git.contains(tip, record.persons_tip)
        if lost:
            record.own_up(Deed("saved_overwritten", self.keep(files), names(lost)))
        if dropped and not (lost and self.git.contains(files, record.persons_tip)):
            record.own_up(Deed("saved_overwritten", self.keep(record.persons_tip)))
        if dropped:
            record.persons_tip, record.by_person = "", False

    def _lost_lines(self, name: str, before: File) -> bool:
        path, snapshot = self.git.cwd / name, self.authorship.persons_files
        if path.is_dir() or authorship.digest_of(path) == before.digest:
            return False
        theirs, earlier = (self.git.blob(f"{commit}:{name}") for commit in (snapshot, f"{snapshot}^"))
        now = path.read_bytes() if path.is_file() else b""
        new, old, kept = (set(content.splitlines()) for content in (theirs, earlier, now))
        # Taking lines out, or putting them in another order, is work too.
        return bool(new - old - kept or (old - new) & kept) or now == earlier != theirs

    def snapshot(self, paths: Iterable[str]) -> str:
        """A commit on HEAD with these files as they are. The branch, the index and the files stay as they were."""
        plain = [name for name in paths if not (name in self.status.files and self.status.files[name].is_repository)]
        with tempfile.TemporaryDirectory() as scratch:
            git = self.git.using(GIT_INDEX_FILE=str(Path(scratch, "index")), **IDENTITY)
            git("read-tree", self.status.head)
            git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_separated(plain))
            tree = git("write-tree")
        return git("commit-tree", "--no-gpg-sign", "-m", "Save uncommitted work", "-p", self.status.head, tree)

    def keep(self, commit: str) -> str:
        """Returns the rescue ref that now holds it."""
        self.git("update-ref", self.ref_for(commit), commit)
        return self.ref_for(commit)

    def ref_for(self, commit: str) -> str:
        return f"{self.rescues}/saved-{commit[:7]}"

    def inventory(self) -> Inventory:
        record, workspace = self.authorship, self.workspace
        groups: dict[tuple[tuple[str, ...], bool], list[str]] = {}
        for name, entry in self.status.files.items():
            groups.setdefault((tuple(record.files[name].by), entry.is_nested), []).append(name)
        return Inventory(
            head="" if record.tip == workspace.published else record.tip,
            by_person=record.by_person and record.tip != workspace.published,
            is_pushed=self._is_pushed(record.tip),
            is_refused=self._is_refused(),
            elsewhere=names(self.elsewhere).first,
            unfinished="rebase" if self.is_rebasing else "merge" if self.is_merging else "",
            uncommitted=tuple(Uncommitted(by, names(paths), nested) for (by, nested), paths in groups.items()),
            empty_submodules=names(self._empty),
            deeds=tuple(record.deeds),
        )

    def _is_refused(self) -> bool:
        files = self.authorship.files
        staged = (files[name].by for name, entry in self.status.files.items() if entry.staged)
        if self.is_merging or not any({PERSON, SETUP, HOST}.isdisjoint(by) for by in staged):
            return False
        # The last value is the host's own, which turns hooks off.
        *configured, _ = self.git.lines("config", "--type=path", "--get-all", "core.hooksPath")
        hooks = self.git.cwd / (configured[-1] if configured else self.git("rev-parse", "--git-common-dir") + "/hooks")
        return any(os.access(hooks / name, os.X_OK) for name in ("pre-commit", "commit-msg"))

    def back_up(self) -> None:
        """A worktree's commits are in the user's clone, which they may delete."""
        record, published = self.authorship, self.workspace.published
        if published and record.tip not in (published, record.backed_up):
            theirs = ("--ignore-missing", f"^{published}", f"^refs/remotes/origin/{self.workspace.base}")
            if self.git.succeeds("bundle", "create", "--quiet", str(self._record / BACKUP), self.ref, *theirs):
                record.backed_up = record.tip
                self.save()
