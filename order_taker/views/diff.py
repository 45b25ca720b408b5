"""A candidate's changes, read from the user's clone, and no more of them than a page can hold."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from order_taker.core.values import Candidate
from order_taker.errors import Problem
from order_taker.host.environment import without_tokens
from order_taker.host.git import QUIET, SETTINGS
from order_taker.host.site import clone_problem
from order_taker.views.desk import Desk
from order_taker.views.secrets import Scrub

MAX_BYTES = 400_000
MAX_LINES = 4000
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
NOTES = ("new file", "deleted file", "old mode", "new mode", "Binary files")
# No program that the repo's attributes name is run.
COMMAND = ("diff-tree", "-r", "--patch", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")


class Row(NamedTuple):
    kind: str
    # In the new file, or in the old one for a line that was removed.
    number: int | None
    text: str


@dataclass
class File:
    path: str
    rows: list[Row] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(row.kind == kind for row in self.rows)


class Diff(NamedTuple):
    files: list[File]
    cut: bool


def read_diff(desk: Desk, clone: Path, candidate: Candidate, scrub: Scrub) -> Diff:
    if problem := clone_problem(clone):
        raise Problem(problem)
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    command = ["git", "--no-replace-objects", *options, *COMMAND, "--end-of-options", candidate.base, candidate.head]
    env = without_tokens(desk.environ, ()) | QUIET | {"GIT_NO_LAZY_FETCH": "1"}
    pipes = subprocess.DEVNULL, subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, cwd=clone, env=env, stdin=pipes[0], stdout=pipes[1], stderr=pipes[2]) as git:
        assert git.stdout
        patch = git.stdout.read(MAX_BYTES)
        if cut := len(patch) == MAX_BYTES:
            git.kill()
    if git.returncode and not cut:
        raise Problem(f"The clone no longer has {candidate.head[:7]}. If it was published, GitHub has the diff.")
    # The last piece is empty, or a part of a line in which a secret might not be known.
    lines = scrub(patch.rpartition(b"\n")[0].decode(errors="replace")).split("\n")
    return Diff(_files(lines[:MAX_LINES]), cut or len(lines) > MAX_LINES)


def _files(lines: list[str]) -> list[File]:
    files: list[File] = []
    old = new = None
    for line in lines:
        if line.startswith("diff --git "):
            # With no renames, the same name is given twice.
            names = line.removeprefix("diff --git ")
            files.append(File(names[len(names) // 2 + 1 :].replace("b/", "", 1)))
            old = new = None
        elif not files:
            continue
        elif hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            files[-1].rows.append(Row("hunk", None, line))
        elif old is None or new is None:
            files[-1].rows += [Row("hunk", None, line)] * line.startswith(NOTES)
        elif kind := {"+": "added", "-": "removed", " ": "same"}.get(line[:1]):
            files[-1].rows.append(Row(kind, old if kind == "removed" else new, line[1:]))
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            files[-1].rows.append(Row("hunk", None, line))
    return files
