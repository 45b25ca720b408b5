"""Reads what a candidate would add to the origin. Its time follows the new commits, not the repository."""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from order_taker.core.steps.policy import Patch, Secret
from order_taker.core.text.redaction import PATTERNS, redact
from order_taker.core.values import Candidate
from order_taker.core.wording.messages import code
from order_taker.host import gitleaks
from order_taker.host.blobs import Blobs, Lines, blobs_of
from order_taker.host.checkout.branch import CONFLICT_MARKER
from order_taker.host.copies import Copy
from order_taker.host.git import Git, GitError

MAX_BLOB = 100 * 2**20
# No secret of a known shape is longer.
LONGEST_SECRET = 2**16
AGENT_FILE = "a file that is untracked in the user's clone, and that `copy_agent_files` copied"
PLAIN = ("-r", "--no-renames", "--no-ext-diff", "--no-textconv")


class Change(NamedTuple):
    commit: str
    path: str
    # Empty for a deletion or a submodule.
    blob: str
    earlier: tuple[str, ...]


class Finder:
    """Gives the kind of each secret in some content, by its value."""

    def __init__(self, git: Git, base: str, tokens: list[str], copies: Sequence[Copy]) -> None:
        self._git, self._base, self._tokens = git, base, [token for token in tokens if len(token) >= 20]
        parts = ((part, copy) for copy in copies for part in (copy.content, *map(str.encode, copy.secrets)))
        self._copied = {text: _copied(copy.name) for part, copy in parts if (text := _text(part))}
        self._published: dict[str, bool] = {}

    def __call__(self, pieces: Iterable[bytes]) -> dict[str, str]:
        found: dict[str, str] = {}
        overlap, text = max([LONGEST_SECRET, *map(len, self._copied)]), ""
        for piece in pieces:
            if len(text) > overlap:
                # What starts near the end may be cut off, and is looked at again with the next piece.
                found |= self._in(text, len(text) - overlap)
            text = text[-overlap:] + _text(piece)
        return found | self._in(text, len(text))

    def _in(self, text: str, before: int) -> dict[str, str]:
        matches = ((kind, match) for kind, pattern in PATTERNS.items() for match in pattern.finditer(text))
        found = {match[0]: kind for kind, match in matches if match.start() < before}
        found |= {part: kind for part, kind in self._copied.items() if part in text and not self._is_published(part)}
        return found | {
            token: "the daemon's own token" for token in self._tokens if token in text and token not in found
        }

    def _is_published(self, text: str) -> bool:
        """A `.env` often keeps the values of the repo's example. This reads the whole base, but only after a hit."""
        if text not in self._published:
            self._published[text] = all(self._base_has(line) for line in text.splitlines() if line.strip())
        return self._published[text]

    def _base_has(self, line: str) -> bool:
        try:
            self._git("grep", "--quiet", "--fixed-strings", "-f", "-", self._base, "--", stdin=line.encode("latin-1"))
        except GitError:
            return False
        return True


def _text(content: bytes) -> str:
    """Without its NUL bytes, UTF-16 reads as ASCII."""
    return content.replace(b"\0", b"").decode("latin-1")


def _copied(name: str) -> str:
    return f"content of {code(name)}, which `copy_files` lists"


def inspect(
    git: Git,
    candidate: Candidate,
    known: list[str],
    tokens: list[str],
    copies: Sequence[Copy] = (),
    copied: Collection[str] = (),
    agent_files: Collection[str] = (),
) -> Patch:
    """`known` are commits that the origin itself named. An agent can move remote-tracking refs.

    `copies` are the files of `copy_files` whose contents are guarded, and `copied` names the rest.
    """
    span = [candidate.head, *(f"^{commit}" for commit in known if commit)]
    commits = git("rev-list", "--topo-order", "--reverse", "--stdin", stdin="\n".join(span).encode()).split()
    changes = list(_changes(git, commits))
    changed = _differing(git, candidate.base, candidate.head)
    # A merge that quietly undoes one side's change shows only in the net difference.
    undone = set(changed).intersection(_differing(git, candidate.onto, candidate.head) if candidate.onto else changed)
    merged = bool(git("rev-list", "--merges", "-1", "--stdin", stdin="\n".join(span).encode()))
    paths = sorted({change.path for change in changes} | (undone if merged else set()))
    new, find = list(_with_new_content(changes)), Finder(git, candidate.base_tip or candidate.base, tokens, copies)
    with blobs_of(git) as blobs:
        size, secrets, unscanned, suspects = _scan(git, blobs, new, find)
        secrets += [Secret(kind, commit) for commit in commits for kind in set(find(blobs.pieces(commit)).values())]
        leaks = [leak for leak in gitleaks.leaks(git, span) if _is_news(git, blobs, leak, new)]
        marked = _marked(git, blobs, candidate, suspects)
    # Ignoring a file does not stop `git add --force`, or a `!` in `.gitignore`.
    names = {*copied, *(copy.name for copy in copies)}
    secrets += [Secret(_copied(one.path), one.commit, one.path) for one in new if one.blob and one.path in names]
    secrets += [Secret(AGENT_FILE, one.commit, one.path) for one in new if one.blob and one.path in agent_files]
    for change in changes:
        named = find([change.path.encode()]) if change.blob and not change.earlier else {}
        secrets += [
            Secret(f"{kind} in its name", change.commit, redact(change.path, tokens)) for kind in named.values()
        ]
    secrets += [Secret(f"what gitleaks calls {leak.rule}", leak.commit, leak.path) for leak in leaks]
    stat = git("diff-tree", *PLAIN, "--stat=60,40,30", candidate.onto or candidate.base, candidate.head)
    whole = git("diff-tree", *PLAIN, "--shortstat", candidate.base, candidate.head) if candidate.onto else stat
    added, removed = (sum(map(int, re.findall(rf"(\d+) {word}", whole.rpartition("\n")[2]))) for word in ("ins", "del"))
    return Patch(candidate.head, paths, size, secrets, unscanned, changed, stat, marked, lines=(added, removed))


def _marked(git: Git, blobs: Blobs, candidate: Candidate, suspects: set[str]) -> list[str]:
    """Those that still have more conflict markers than the origin gave them, unless they are meant to."""

    if not (found := sorted(suspects)):
        return []
    # git's own way to say that lines like these belong in a file is to give its real markers another length.
    with tempfile.TemporaryDirectory() as scratch:
        indexed = git.using("core.sparseCheckout=false", GIT_INDEX_FILE=str(Path(scratch, "index")))
        indexed("read-tree", candidate.head)
        asked = "".join(f"{path}\0" for path in found).encode()
        sizes = indexed("check-attr", "--cached", "-z", "--stdin", "conflict-marker-size", stdin=asked).split("\0")[
            2::3
        ]

    def markers(commit: str, path: str, size: str) -> int:
        name = f"{commit}:{path}"
        if not (commit and git.succeeds("cat-file", "-e", name)):
            return 0
        return _markers(blobs.pieces(git("rev-parse", name))).count(int(size) if size.isdigit() else 7)

    return [
        path
        for path, size in zip(found, sizes, strict=True)
        if all(
            markers(candidate.head, path, size) > markers(one, path, size) for one in (candidate.onto, candidate.base)
        )
    ]


def _markers(pieces: Iterable[bytes]) -> list[int]:
    """Each one's length. A line of equals signs alone is as likely to underline a heading."""
    found, is_text = list[int](), None
    for piece in pieces:
        is_text = b"\0" not in piece[:8000] if is_text is None else is_text
        if is_text and (b"<<<<<<<" in piece or b">>>>>>>" in piece):
            found += map(len, CONFLICT_MARKER.findall(piece))
    return found


def _differing(git: Git, first: str, second: str) -> list[str]:
    listed = git("diff-tree", "-z", *PLAIN, "--name-only", first, second)
    return [name for name in listed.split("\0") if name]


def _changes(git: Git, commits: list[str]) -> Iterator[Change]:
    """Commit by commit, since a secret that a later commit removed is pushed all the same."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    fields = iter(git("diff-tree", "--stdin", "-z", *PLAIN, "-t", "--root", "-c", "--raw", stdin=listed).split("\0"))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        # One colon for each parent, then a mode and an id for each parent and for the result.
        sides, words, path = field.count(":") + 1, field.lstrip(":").split(), next(fields)
        modes, ids = words[:sides], words[sides : 2 * sides]
        blobs = [oid if mode.startswith(("10", "12")) else "" for mode, oid in zip(modes, ids, strict=True)]
        is_directory = set(modes) <= {"040000", "000000"}
        if not is_directory or path.rpartition("/")[2].lower() == ".git":
            yield Change(commit, path, blobs[-1], tuple(filter(None, blobs[:-1])))


def _with_new_content(changes: list[Change]) -> Iterator[Change]:
    """Moving a file that the origin has adds no object. The changes come oldest first."""
    published, new = set[str](), set[str]()
    for _, group in groupby(changes, key=lambda change: change.commit):
        together = list(group)
        published |= {oid for change in together for oid in change.earlier} - new
        new |= {change.blob for change in together} - published
        yield from (change for change in together if change.blob not in published)


def _scan(git: Git, blobs: Blobs, changes: list[Change], find: Finder) -> tuple[int, list[Secret], list[str], set[str]]:
    """What a file already held on the origin counts neither as size nor as a secret."""
    ids = list({oid for change in changes if change.blob for oid in (change.blob, *change.earlier)})
    listed = git("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(ids).encode()).split()
    sizes = dict(zip(ids, map(int, listed), strict=True))
    size, secrets, unscanned, marked = 0, list[Secret](), list[str](), set[str]()
    for change in (change for change in changes if change.blob):
        if sizes[change.blob] > MAX_BLOB:
            unscanned.append(change.path)
            continue
        size += _added(blobs, change, sum(sizes[oid] for oid in change.earlier))
        marked |= {change.path} if _markers(blobs.pieces(change.blob)) else set()
        found = find(blobs.pieces(change.blob))
        fresh = found.keys() - (find(_earlier(blobs, change)).keys() if found else set())
        secrets += [Secret(kind, change.commit, change.path) for kind in sorted({found[value] for value in fresh})]
    return max(0, size), secrets, unscanned, marked


def _added(blobs: Blobs, change: Change, earlier_size: int) -> int:
    lines, size = Lines(_earlier(blobs, change), earlier_size), 0
    for piece in blobs.pieces(change.blob):
        size += lines.new_bytes(piece) - (not piece.endswith(b"\n"))
    return size


def _earlier(blobs: Blobs, change: Change) -> Iterator[bytes]:
    return chain.from_iterable(map(blobs.pieces, change.earlier))


def _is_news(git: Git, blobs: Blobs, leak: gitleaks.Leak, new: list[Change]) -> bool:
    """gitleaks also reports what the origin has: in a file that moved, a line that changed, or a base merged in."""
    if change := next((one for one in new if one.path == leak.path and one.commit.startswith(leak.commit)), None):
        return not (leak.value and sum(leak.value.encode() in old for old in _earlier(blobs, change)))
    # A name that it garbled cannot be cleared.
    return not (leak.commit and git.succeeds("cat-file", "-e", f"{leak.commit}:{leak.path}"))
