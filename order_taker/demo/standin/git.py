"""The bare repository behind a repo."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, str | bytes | None]
"""Content by path. None deletes the file."""


def environment() -> dict[str, str]:
    """A server shares neither its user's git settings nor their hooks."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "GitHub",
        "GIT_AUTHOR_EMAIL": "noreply@example.com",
        "GIT_COMMITTER_NAME": "GitHub",
        "GIT_COMMITTER_EMAIL": "noreply@example.com",
    }


class GitError(RuntimeError):
    pass


def git(directory: Path, *args: str, stdin: bytes = b"") -> str:
    done = subprocess.run(["git", *args], cwd=directory, env=environment(), input=stdin, capture_output=True)
    if done.returncode:
        raise GitError(f"git {' '.join(args)}: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


class Bare:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._merges: dict[tuple[str, str], str | None] = {}

    def run(self, *args: str, stdin: bytes = b"") -> str:
        return git(self.path, f"--git-dir={self.path}", "--literal-pathspecs", *args, stdin=stdin)

    def create(self, branch: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        git(self.path, "init", "--quiet", "--bare", "--template=", f"--initial-branch={branch}")

    def tip(self, branch: str) -> str | None:
        """Read from the files, because every poll asks."""
        if ".." in branch:
            return None
        ref = f"refs/heads/{branch}"
        try:
            return (self.path / ref).read_text().strip()
        except (OSError, ValueError):
            pass
        try:
            listing = (self.path / "packed-refs").read_text()
        except FileNotFoundError:
            reftable = (self.path / "reftable").exists()
            listing = self.run("for-each-ref", "--format=%(objectname) %(refname)") if reftable else ""
        return next((line.split()[0] for line in listing.splitlines() if line.endswith(f" {ref}")), None)

    def commit(self, branch: str, parent: str | None, files: Files, message: str, author: str, at: int) -> str:
        def data(content: str | bytes) -> bytes:
            raw = content.encode() if isinstance(content, str) else content
            return b"data %d\n%s\n" % (len(raw), raw)

        script = f"commit refs/heads/{branch}\nmark :1\ncommitter {author} <{author}@example.com> {at} +0000\n".encode()
        script += data(message) + (f"from {parent}\n".encode() if parent else b"")
        for name, content in files.items():
            script += f"D {name}\n".encode() if content is None else f"M 644 inline {name}\n".encode() + data(content)
        return self.run("fast-import", "--quiet", stdin=script + b"\nget-mark :1\n").strip()

    def merged_tree(self, base: str, head: str) -> str | None:
        """None when the two conflict."""
        if (base, head) not in self._merges:
            self._merges[base, head] = self._merge(base, head)
        return self._merges[base, head]

    def _merge(self, base: str, head: str) -> str | None:
        if not self.run("rev-list", "-1", f"{head}..{base}"):
            return self.run("rev-parse", f"{head}^{{tree}}").strip()
        # A scratch clone, because `merge-tree --write-tree` needs git 2.38.
        with tempfile.TemporaryDirectory() as scratch:
            clone = Path(scratch)
            git(clone, "clone", "--quiet", "--shared", "--no-checkout", str(self.path), ".")
            git(clone, "checkout", "--quiet", "--detach", base)
            try:
                git(clone, "merge", "--quiet", "--no-edit", head)
            except GitError:
                return None
            self.run("fetch", "--quiet", scratch, "HEAD")
            return git(clone, "rev-parse", "HEAD^{tree}").strip()
