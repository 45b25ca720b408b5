"""Where one thread's work happens on this machine, as the user. A sandbox changes how, by overriding this."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from order_taker.config import Agent, Repo
from order_taker.core import events as e
from order_taker.core.values import Key, Workspace
from order_taker.host import copies, furnishing, locks, rescue, workspaces
from order_taker.host.clone import Clone
from order_taker.host.git import Git, GitError, Origin
from order_taker.paths import Paths


@dataclass(frozen=True, kw_only=True)
class Launch:
    """A process that is about to run on the thread's behalf."""

    argv: list[str]
    cwd: Path
    # What it needs beyond the site's own environment.
    env: dict[str, str]
    # Its own directory, which it may read.
    directory: Path
    agent: Agent | None = None
    read_only: bool = False


@dataclass(frozen=True)
class Site:
    key: Key
    settings: Repo
    paths: Paths
    env: dict[str, str]
    origin: Origin

    # Whether it enforces read-only runs itself, in which case an agent's own sandbox would only break.
    confines: ClassVar[bool] = False

    @property
    def worktrees(self) -> Path:
        return self.paths.worktrees / self.settings.name

    @property
    def proving_ground(self) -> Path:
        """Where `verify` runs: apart from the workspace, so that nothing the agent left uncommitted can sway it."""
        return self.paths.state / "verify" / self.key.slug

    @property
    def reading_room(self) -> Path:
        return self.paths.state / "review" / self.key.slug

    @contextmanager
    def clone(self) -> Iterator[Clone]:
        """A clone's worktrees share its refs, so the daemon changes it for one thread at a time."""
        if problem := clone_problem(self.settings.clone):
            raise GitError(problem)
        with locks.holding(self.paths.locks / f"repo-{self.key.repo}") as held:
            yield Clone(Git(self.settings.clone, self.env, (held,)), self.origin)

    def planning_directory(self) -> Path:
        if problem := clone_problem(self.settings.clone):
            raise GitError(problem)
        return self.settings.clone

    def open(self, clone: Clone, workspace: Workspace, new: bool) -> e.WorkspaceOpened:
        opened = workspaces.open_workspace(clone, workspace, new)
        if opened.made:
            self.furnish(clone, Path(workspace.path))
        return opened

    def furnish(self, clone: Clone, path: Path) -> None:
        """Only for a workspace that was just made, in which nothing of the agent's has run."""
        furnishing.furnish(self.settings, path, clone.git.at(path))

    def make_candidate(self, clone: Clone, workspace: Workspace, needs_pull: bool, sync: bool) -> e.Event:
        """Afterwards the clone has the candidate's commits, and every gate reads them from there."""
        return workspaces.make_candidate(clone, workspace, needs_pull, sync, copies.names(self.settings))

    def prepare_proving_ground(self, clone: Clone, commit: str) -> None:
        """A checkout that can reach the commit. It is kept, so that only a thread's first costs a whole checkout."""
        if clone.borrow(self.proving_ground):
            clone.git.at(self.proving_ground)("checkout", "--quiet", "--force", "--detach", commit)

    def clean_up(self, clone: Clone, workspace: Workspace, ref: str, merged: bool) -> e.CleanedUp:
        return rescue.clean_up(clone, workspace, ref, merged, copies.digests(self.settings))

    def command(self, launch: Launch) -> Launch:
        """What is really started, with its whole environment."""
        return Launch(argv=launch.argv, cwd=launch.cwd, env=self.env | launch.env, directory=launch.directory)

    def finished(self, directory: Path) -> None:
        """The process that was launched with this directory is gone."""


def clone_problem(path: Path) -> str:
    if not path.is_dir():
        return f"The clone is missing: there is no directory {path}. Clone it there, or mend its path in the config."
    if not (path / ".git").exists():
        return f"{path} is not the top of a git clone. Mend its path in the config."
    return ""
