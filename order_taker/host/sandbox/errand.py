"""The host's git work in a private clone. It runs inside the sandbox, and ends by offering the commits to the host."""

import os
import sys
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from order_taker.core import events as e
from order_taker.core.values import Workspace
from order_taker.host import rescue, workspaces
from order_taker.host.clone import Clone
from order_taker.host.git import Git, GitError, Origin

MAX_CONFLICTS = 100


class Errand(Struct, frozen=True, kw_only=True):
    task: Literal["open", "candidate", "rescue"]
    workspace: Workspace
    # Where the origin has the base and the branch, or else why it could not be asked.
    base: str = ""
    tip: str = ""
    offline: str = ""
    shallow: str = ""
    needs_pull: bool = False
    sync: bool = False
    ref: str = ""
    # The files of `copy_files`. Only a rescue needs them read.
    copies: list[str] = []
    digests: dict[str, str] = {}


class Report(Struct, frozen=True):
    """The agent can forge this, so it decides nothing about what may be published."""

    caught_up: bool = False
    conflicts: tuple[str, ...] = ()
    error: str = ""


class PrivateClone(Clone):
    """The host has already fetched, and the commits are in the mirror."""

    def __init__(self, errand: Errand) -> None:
        super().__init__(Git(Path(errand.workspace.path), os.environ), Origin("", "", str))
        self._errand = errand

    def fetch_both(self, base: str, branch: str) -> tuple[str, str]:
        if self._errand.offline:
            raise GitError(self._errand.offline)
        for name, commit in ((base, self._errand.base), (branch, self._errand.tip)):
            if commit:
                self.git("update-ref", f"refs/remotes/origin/{name}", commit)
        return self._errand.base, self._errand.tip

    def merge_base(self, branch: str, tip: str, head: str) -> str:
        """The host works this out, and can deepen a shallow clone to do so."""
        return ""


def run(errand: Errand) -> Report:
    clone, workspace = PrivateClone(errand), errand.workspace
    shallow = Path(workspace.path, ".git/shallow")
    if errand.shallow:
        shallow.write_text(errand.shallow)
    else:
        shallow.unlink(missing_ok=True)
    if errand.task == "open":
        return Report(caught_up=workspaces.open_workspace(clone, workspace).workspace.published == errand.tip)
    if errand.task == "rescue":
        rescue.rescue(clone, workspace, errand.ref, errand.digests)
        return Report()
    outcome = workspaces.make_candidate(clone, workspace, errand.needs_pull, errand.sync, errand.copies)
    return Report(conflicts=outcome.files[:MAX_CONFLICTS] if isinstance(outcome, e.Conflicted) else ())


def main(request: str) -> None:
    """Standard output is git's, so the report is the last line of standard error."""
    try:
        report = run(msgspec.json.decode(Path(request).read_bytes(), type=Errand))
    except (GitError, OSError) as error:
        report = Report(error=str(error)[-4000:].encode(errors="replace").decode())
    sys.stderr.buffer.write(b"\n" + msgspec.json.encode(report) + b"\n")
    sys.stderr.flush()
    if report.error:
        sys.exit(1)
    os.execvp("git", ["git", "upload-pack", "."])
