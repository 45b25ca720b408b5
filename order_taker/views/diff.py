"""A candidate's changes, and no more of them than a page can hold."""

import re
from typing import NamedTuple

from order_taker.core.values import Candidate
from order_taker.host import api
from order_taker.views.secrets import Scrub

MAX_BYTES = 400_000
MAX_LINES = 4000
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# A binary file has dashes for counts.
COUNT = re.compile(r"^(?:(\d+)|-)\t(?:(\d+)|-)\t(.+)$", re.MULTILINE)
NOTES = ("new file", "deleted file", "old mode", "new mode", "Binary files")


class Row(NamedTuple):
    kind: str
    # In the new file, or in the old one for a line that was removed.
    number: int | None
    text: str


class File(NamedTuple):
    path: str
    # Of the whole change, however few of its rows are kept.
    added: int
    removed: int
    rows: list[Row]
    cut: bool


class Diff(NamedTuple):
    files: list[File]
    cut: bool


def read_diff(host: api.Host, repo: str, candidate: Candidate, scrub: Scrub) -> Diff:
    found = host.ask(api.ReadDiff(repo, candidate, MAX_BYTES))
    read = _rows_by_path(scrub(found.patch).split("\n"))
    kept, last = _share(read), next(reversed(read), "")
    files = []
    for added, removed, path in COUNT.findall(scrub(found.counts)):
        rows = kept.get(path, [])
        cut = len(rows) < len(read.get(path, [])) or (found.cut and (path == last or path not in read))
        files.append(File(path, int(added or 0), int(removed or 0), rows, cut))
    return Diff(files, any(file.cut for file in files))


def _share(read: dict[str, list[Row]]) -> dict[str, list[Row]]:
    """The small files first, so that a large one crowds none of them out."""
    kept: dict[str, list[Row]] = {}
    left = MAX_LINES
    for path in sorted(read, key=lambda path: len(read[path])):
        kept[path] = read[path][: left // (len(read) - len(kept))]
        left -= len(kept[path])
    return kept


def _rows_by_path(lines: list[str]) -> dict[str, list[Row]]:
    files: dict[str, list[Row]] = {}
    rows: list[Row] = []
    old = new = None
    for line in lines:
        if line.startswith("diff --git "):
            # With no renames, the same name is given twice. A file that became a link has two such parts.
            names = line.removeprefix("diff --git ")
            rows = files.setdefault(names[len(names) // 2 + 1 :].replace("b/", "", 1), [])
            old = new = None
        elif hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            rows.append(Row("hunk", None, line))
        elif old is None or new is None:
            rows += [Row("hunk", None, line)] * line.startswith(NOTES)
        elif kind := {"+": "added", "-": "removed", " ": "same"}.get(line[:1]):
            rows.append(Row(kind, old if kind == "removed" else new, line[1:]))
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            rows.append(Row("hunk", None, line))
    return files
