"""Who made each uncommitted change in a workspace.

One party holds the workspace at a time. Whatever differs since the last look was done by the one that held it.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from order_taker.core.values import HOST, PERSON, Deed
from order_taker.system.files import write_atomically

# The holders of a workspace whose checkout is not finished, and of one that nobody has been given yet.
MAKING, NOBODY = "making", "nobody"
KEPT_DEEDS, KEPT_CHANGES = 8, 200


class File(Struct, array_like=True):
    # Its times and size, which spare reading it again.
    stamp: str
    digest: str
    by: list[str]


class Turn(Struct):
    """What a run did, kept so that asking again after a crash gives the same answer."""

    run: str = ""
    committed: bool = False
    reverted: tuple[str, ...] = ()
    changed: bool = False


class Mark(Struct):
    """A workspace at one moment."""

    head: str
    # A commit on top with the uncommitted files, and who had changed each.
    files: str
    by: dict[str, list[str]] = {}


class Change(Struct):
    before: Mark
    after: Mark


class Undoing(Struct):
    """Saved before anything is touched, so that a repeat after a crash finishes the same undo."""

    runs: tuple[str, ...]
    change: Change
    commit: str
    saved: str
    is_done: bool = False


class Authorship(Struct):
    holder: str = PERSON
    # The workspace's local branch, if mending it gave that another name.
    branch: str = ""
    # The tips of the thread's branch, and of the other branches with commits made here.
    tip: str = ""
    elsewhere: list[str] = []
    files: dict[str, File] = {}
    # Others' changes that a run took out, in case it puts them back, as `git stash` does.
    taken_out: dict[str, File] = {}
    # The branch that HEAD was on, and whether it was a person who put it there.
    on: str = ""
    person_switched: bool = False
    # A tip with a person's commits, until it is pushed, and whether they have yet to be handed in.
    persons_tip: str = ""
    by_person: bool = False
    # A commit of a person's uncommitted changes, from before someone else was given the workspace.
    persons_files: str = ""
    last: Turn = msgspec.field(default_factory=Turn)
    deeds: list[Deed] = []
    # How the run that holds it found it, and what each run changed.
    found: Mark | None = None
    changes: dict[str, Change] = {}
    undoing: Undoing | None = None
    # The tip that the backup holds.
    backed_up: str = ""

    def note(self, name: str, stamp: str, digest: str, author: str) -> File:
        """The file's record, given who may have changed it since the last."""
        known = self.files.get(name)
        if not known and (earlier := self.taken_out.get(name)) and earlier.digest == digest:
            known = earlier
        # The host only ever puts back what it found.
        if known and (known.digest == digest or author == HOST):
            return File(stamp, digest, known.by)
        return File(stamp, digest, sorted({author, *(set(known.by) - {HOST} if known else ())}))

    def own_up(self, deed: Deed) -> None:
        self.deeds = [*(one for one in self.deeds if one != deed), deed][-KEPT_DEEDS:]


def load(directory: Path) -> Authorship | None:
    """None for a workspace that an earlier release made."""
    with suppress(FileNotFoundError, ValueError, msgspec.ValidationError):
        # The standard library's JSON keeps a name that is not UTF-8.
        return msgspec.convert(json.loads((directory / "authorship.json").read_bytes()), Authorship)
    return None


def save(directory: Path, authorship: Authorship) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    write_atomically(directory / "authorship.json", json.dumps(msgspec.to_builtins(authorship)).encode())


def stamp_of(path: Path) -> str:
    with suppress(OSError):
        found = path.lstat()
        return f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size}"
    return ""


def digest_of(path: Path) -> str:
    """Empty for a file that is not there."""
    with suppress(OSError):
        if path.is_symlink():
            return f"link {path.readlink()}"
        if path.is_file():
            with path.open("rb") as file:
                return f"{os.access(path, os.X_OK)} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return ""


def changed_at(path: Path) -> float:
    """For a file that was deleted, when its directory last changed."""
    return next(one.lstat().st_ctime for one in (path, *path.parents) if os.path.lexists(one))
