"""Carries a change from one tree to another. It touches no file and no index, so a conflict leaves nothing behind."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from order_taker.host.checkout.moving import Conflict
from order_taker.host.checkout.tree import nul_separated
from order_taker.host.git import Git, GitError


class Entry(NamedTuple):
    # Both are zeros for a path that the tree lacks.
    mode: str
    oid: str


def differences(git: Git, first: str, second: str) -> dict[str, tuple[Entry, Entry]]:
    fields = git.output("diff-tree", "-r", "-z", "--no-renames", "--raw", first, second).split(b"\0")
    rows = zip((row.decode().lstrip(":").split() for row in fields[:-1:2]), fields[1::2], strict=True)
    return {os.fsdecode(path): (Entry(row[0], row[2]), Entry(row[1], row[3])) for row, path in rows}


def amended(git: Git, start: str, entries: Mapping[str, Entry]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        staging = git.using("core.sparseCheckout=false", GIT_INDEX_FILE=str(Path(scratch, "index")))
        staging("read-tree", start)
        rows = (f"{entry.mode} {entry.oid}\t{path}" for path, entry in sorted(entries.items(), key=lambda row: row[1]))
        staging("update-index", "-z", "--index-info", stdin=nul_separated(rows))
        return staging("write-tree")


def carried(git: Git, source: str, target: str, onto: str) -> str:
    """`onto`, changed as `source` was to make `target`. It may raise `Conflict`."""
    since, entries, conflicts = differences(git, source, onto), {}, []
    for path, (old, new) in differences(git, source, target).items():
        ours = since[path][1] if path in since else old
        if entry := new if ours in (old, new) else _merged(git, old, ours, new):
            entries[path] = entry
        else:
            conflicts.append(path)
    result = amended(git, onto, entries)
    # A file that comes back would replace a directory that others made.
    if conflicts := conflicts or [path for path in differences(git, onto, result) if path not in entries]:
        raise Conflict(conflicts)
    return result


def _merged(git: Git, old: Entry, ours: Entry, new: Entry) -> Entry | None:
    sides = {"ours": ours, "old": old, "new": new}
    if not all(side.mode.startswith("100") for side in sides.values()):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        for name, side in sides.items():
            Path(scratch, name).write_bytes(git.blob(side.oid))
        try:
            content = git.output("merge-file", "-p", *(str(Path(scratch, name)) for name in sides))
        except GitError:
            return None
    return Entry(new.mode if ours.mode == old.mode else ours.mode, git("hash-object", "-w", "--stdin", stdin=content))
