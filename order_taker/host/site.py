"""Where one thread's work happens on this machine, as the user. A sandbox changes how, by overriding this."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from order_taker.config import LOCAL, Agent, Repo
from order_taker.core import events as e
from order_taker.core.values import PERSON, Candidate, Key, Names, Reading, Workspace
from order_taker.errors import Problem
from order_taker.host import agent_files, copies, copying, remotes, waits, worktrees
from order_taker.host.checkout import authorship, rescue, tasks
from order_taker.host.checkout.tasks import CheckOut, HandOver, Report, Step, Task
from order_taker.host.checkout.tree import BACKUP, marks_ref
from order_taker.host.clone import Clone, CommitLost
from order_taker.host.git import Git, GitError, Origin
from order_taker.host.planning import Planning
from order_taker.host.processes import gits_in
from order_taker.host.submodule_stores import Stores
from order_taker.paths import Paths
from order_taker.system.files import remove

# An editor's git comes and goes in a moment.
LOCK_PAUSES = (0.2, 1, 2)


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
    # Whether a person is at a terminal.
    interactive: bool = False


@dataclass(frozen=True)
class Site:
    key: Key
    settings: Repo
    paths: Paths
    env: dict[str, str]
    origin: Origin
    # The workspace that the thread has, or last had.
    known: Workspace | None
    machine: str = LOCAL

    # Whether it enforces read-only runs itself, in which case an agent's own sandbox would only break.
    confines: ClassVar[bool] = False

    @property
    def workspace(self) -> Workspace:
        assert self.known
        return self.known

    @property
    def planning(self) -> Planning:
        return Planning(self.paths.planning / self.key.slug)

    @property
    def planning_place(self) -> Path:
        """Where the last planning turn ran."""
        return self.planning.checkout if self.planning.last.commit else self.settings.clone

    @property
    def attachments(self) -> Path:
        """The thread's and not a run's, since a session remembers their paths. No checkout holds it."""
        return self.paths.attachments / self.key.slug

    @property
    def worktrees(self) -> Path:
        return self.paths.worktrees / self.settings.name

    @property
    def verify_checkout(self) -> Path:
        """Where `verify` runs: apart from the workspace, so that nothing the agent left uncommitted can sway it."""
        return self.paths.state / "verify" / self.key.slug

    @property
    def review_checkout(self) -> Path:
        return self.paths.state / "review" / self.key.slug

    @property
    def _record(self) -> Path:
        return self.paths.state / "authorship" / self.key.slug

    @property
    def _stores(self) -> Path:
        return self.paths.state / "submodules" / str(self.key.repo)

    @property
    def rescues(self) -> str:
        return f"refs/order-taker/rescue/{self.key.number}" + f"/{self.machine}" * (self.machine != LOCAL)

    def unlocked_clone(self) -> Clone:
        if problem := clone_problem(self.settings.clone):
            raise GitError(problem)
        return self._clone(Git(self.settings.clone, self.env))

    def _clone(self, git: Git) -> Clone:
        fork = self.known.push_repo if self.known else ""
        watched = partial(remotes.watched, git, self.origin, self.settings.name, bool(fork or self.settings.push_repo))
        return Clone(git, watched, fork)

    @contextmanager
    def clone(self) -> Iterator[Clone]:
        """A clone's worktrees share its refs, so the daemon changes it for one thread at a time."""
        path = self.unlocked_clone().git.cwd
        with waits.holding(self.paths.locks / f"repo-{self.key.repo}") as held:
            yield self._clone(Git(path, self.env, (held,)))

    def planning_directory(self, reading: Reading) -> Path:
        clone = self.unlocked_clone()
        self.planning.remember(reading)
        if reading.commit:
            self.planning.check_out(clone, reading, self._stores, self.settings.copy_agent_files)
        return self.planning_place

    def hand_over(self, step: HandOver) -> e.InventoryTaken:
        """A sound workspace needs nothing of the clone that another thread may be waiting on."""
        clone, workspace = self.unlocked_clone(), self.workspace
        if not self._is_sound(clone, workspace):
            with self.clone() as locked:
                workspace = self.mend(locked, workspace)
        report = self.do(clone, workspace, step)
        if turn := report.turn:
            return e.InventoryTaken(report.inventory, turn.run, turn.committed, turn.reverted, turn.changed)
        return e.InventoryTaken(report.inventory)

    def restore(self, clone: Clone, candidate: Candidate) -> None:
        """Have the candidate's commits in the clone, which may have been replaced since it was made."""
        if not all(map(clone.git.commit_of, filter(None, (candidate.head, candidate.base_tip)))):
            clone.fetch_both(self.workspace.base, self.workspace.branch)
            has_files = Path(self.workspace.path).is_dir()
            self.do(clone, self.mend(clone, self.workspace), HandOver(PERSON))
            if not clone.git.commit_of(candidate.head):
                files = "are still in the workspace" if has_files else "went with the workspace"
                raise CommitLost(f"{candidate.head[:7]} was lost with the old clone. Its files {files}.")

    def stores(self, clone: Clone, base: str) -> Stores:
        return Stores(clone, self._stores, base)

    def check_out_to_verify(self, clone: Clone, commit: str, clean: bool = True) -> Names:
        """Returns the submodules left empty."""
        try:
            self.make_verify_checkout(clone, commit)
            report = self.do(clone, self.workspace, CheckOut(commit, clean), self.verify_checkout)
        except (GitError, OSError):
            # Nothing in it is anyone's work, so whatever is wrong with it goes with it.
            remove(self.verify_checkout)
            self.make_verify_checkout(clone, commit)
            report = self.do(clone, self.workspace, CheckOut(commit), self.verify_checkout)
        return report.inventory.empty_submodules

    def clean_up(self, clone: Clone, workspace: Workspace, ref: str, merged: bool) -> e.CleanedUp:
        """Asked again after a crash, it finds the same rescue refs."""
        path = Path(workspace.path)
        # What cannot be mended can still be read.
        with suppress(GitError, Problem):
            if path.exists() or (self._record / BACKUP).exists():
                workspace = worktrees.mend(clone, workspace, self._record, self.rescues, lambda _: None)
        record = authorship.load(self._record) or authorship.Authorship()
        edited = agent_files.edited(path, self.agent_files)
        rescue.rescue(clone.git, workspace, ref, self.agent_files | copies.digests(self.settings), record, edited)
        worktrees.discard(clone, path)
        branch = workspace.local_branch
        if merged and branch not in clone.checkouts():
            clone.git("update-ref", "-d", f"refs/heads/{branch}")
        return self._cleaned_up(clone, ref, not clone.git.commit_of(f"refs/heads/{branch}"))

    def _cleaned_up(self, clone: Clone, ref: str, branch_deleted: bool) -> e.CleanedUp:
        remove(self._record)
        clone.git("update-ref", "-d", marks_ref(self.rescues))
        self.paths.excludes(self.key.slug).unlink(missing_ok=True)
        return e.CleanedUp(
            tuple(clone.git.lines("for-each-ref", "--format=%(refname)", ref, f"{ref}-*")), branch_deleted
        )

    def mend(self, clone: Clone, workspace: Workspace) -> Workspace:
        copy_files = partial(self._copy_files, clone)
        return worktrees.mend(clone, workspace, self._record, self.rescues, copy_files)

    def _is_sound(self, clone: Clone, workspace: Workspace) -> bool:
        return worktrees.is_sound(clone, Path(workspace.path), self._record)

    def _copy_files(self, clone: Clone, path: Path) -> None:
        """Only for a workspace that was just made, in which nothing of the agent's has run."""
        copying.copy_files(self.settings, path, clone.git.at(path))

    @property
    def agent_files(self) -> dict[str, str]:
        return agent_files.copied(self.paths.agent_files(self.key.slug))

    def copy_agent_files(self, clone: Clone, workspace: Workspace, base: str, tip: str) -> None:
        """Before the workspace takes in these commits, which may bring a file of the same name."""
        if not self.confines:
            record, commits = self.paths.agent_files(self.key.slug), (base, tip, workspace.published)
            agent_files.copy(clone.git, Path(workspace.path), record, commits, self.settings.copy_agent_files)

    def stock(self, clone: Clone, workspace: Workspace, base: str, tip: str) -> None:
        """Fetch all that merging these could need, since the work in a checkout has no network."""
        if base and clone.is_partial:
            clone.fill(base, tip, clone.merge_base(workspace.base, base, workspace.published or base))
        self.stores(clone, base).stock(tip, workspace.published)

    def head(self, clone: Clone, workspace: Workspace) -> str:
        return clone.git.commit_of(f"refs/heads/{workspace.local_branch}")

    def make_verify_checkout(self, clone: Clone, commit: str) -> None:
        """It is kept, so that only a thread's first costs a whole checkout."""
        clone.fill(commit)
        if clone.borrow(self.verify_checkout):
            clone.git.at(self.verify_checkout)("checkout", "--quiet", "--force", "--detach", commit)

    def do(self, clone: Clone, workspace: Workspace, step: Step, path: Path | None = None) -> Report:
        path = path or Path(workspace.path)
        task = Task(
            step=step,
            path=str(path),
            workspace=workspace,
            record=str(self._record),
            rescues=self.rescues,
            stores=str(self._stores),
            copies=[*copies.names(self.settings), *self.agent_files],
        )
        if not (report := self._perform(clone, task)).locked:
            return report
        for pause in LOCK_PAUSES:
            if not gits_in(path):
                return self._perform(clone, replace(task, unlock=True))
            time.sleep(pause)
        raise Problem(
            f"A git command is still running in {path}, perhaps waiting for an editor. Let it finish, or end it."
        )

    def _perform(self, clone: Clone, task: Task) -> Report:
        return tasks.perform(clone.git, task)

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
