"""Opens a thread's session interactively, holding the thread's lock so that the daemon keeps off it."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from order_taker.agents import CLIS
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.host import locks, runs
from order_taker.host.environment import without_tokens
from order_taker.host.furnishing import ignoring_copies
from order_taker.host.git import GitError, Origin
from order_taker.host.presence import wake_daemon
from order_taker.host.rundir import RunDir
from order_taker.host.sandbox import SandboxedSite, private_paths
from order_taker.host.site import Launch, Site, clone_problem
from order_taker.views.desk import Desk
from order_taker.views.secrets import tokens


def open_session(desk: Desk, key: Key, tell: Callable[[str], None]) -> int:
    """Returns the agent's exit status."""
    lock = locks.thread_lock(desk.paths, key)
    if locks.is_held(lock):
        holder = "A run is active on" if desk.store.thread(key).busy else "Another terminal has"
        tell(f"{holder} {desk.ref(key)}. Waiting for it to finish; Ctrl-C gives up.")
    try:
        with locks.holding(lock) as held:
            return _interact(desk, desk.store.thread(key), held, tell)
    finally:
        wake_daemon(desk.paths)


def _interact(desk: Desk, thread: Thread, held: int, tell: Callable[[str], None]) -> int:
    settings, session = desk.settings(thread.key), _session(desk, thread)
    if not (thread.agent and session):
        raise Problem(
            f"{desk.ref(thread.key)} has no session yet. Wait for its first answer; `order_taker log` says more."
        )
    if not shutil.which(thread.agent):
        raise Problem(f"{thread.agent} is not on PATH. Install it with `{CLIS[thread.agent].install}`.")
    if thread.workspace and not Path(thread.workspace.path).is_dir():
        raise Problem(
            f"The worktree {thread.workspace.path} was deleted. Comment on the thread, and the daemon makes it again."
        )
    if problem := clone_problem(settings.clone):
        raise Problem(problem)
    site = _site(desk, thread)
    with tempfile.TemporaryDirectory(prefix="order_taker-") as scratch:
        try:
            cwd = Path(thread.workspace.path) if thread.workspace else site.planning_directory()
        except GitError as error:
            raise Problem(str(error)) from None
        launch = Launch(
            argv=CLIS[thread.agent].interactive(session, cwd, getattr(settings.agent_args, thread.agent)),
            cwd=cwd,
            env={"PWD": str(cwd)},
            directory=Path(scratch),
            agent=thread.agent,
            read_only=not thread.workspace,
        )
        try:
            launch = site.command(launch)
            where = f"{cwd}, inside the sandbox" if site.confines else cwd
            tell(f"Resuming {desk.ref(thread.key)} with {thread.agent} in {where}. New comments queue until you exit.")
            return _run(launch, held)
        finally:
            site.finished(Path(scratch))


def _site(desk: Desk, thread: Thread) -> Site:
    """Nothing here reaches the origin, so it is given no token."""
    settings, workspace = desk.settings(thread.key), thread.workspace or thread.retired
    env = ignoring_copies(settings, without_tokens(os.environ, tokens(desk)), desk.paths.excludes(thread.key.repo))
    origin = Origin("", settings.name, str)
    if settings.sandbox or (workspace and workspace.sandboxed):
        return SandboxedSite(
            thread.key, settings, desk.paths, env, origin, private_paths(desk.config), interactive=True
        )
    return Site(thread.key, settings, desk.paths, env, origin)


def _run(launch: Launch, held: int) -> int:
    # Ctrl-C is the agent's to handle. It inherits the lock, in case this process is killed and it is not.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(launch.argv, cwd=launch.cwd, env=launch.env, pass_fds=[held]).returncode
    finally:
        signal.signal(signal.SIGINT, previous)
    return status if status >= 0 else 128 - status


def _session(desk: Desk, thread: Thread) -> str:
    """A run that no daemon has collected may have begun the session, or left processes on it."""
    if thread.runs and runs.was_launched(directory := RunDir.of(desk.paths, thread.key, thread.runs[0].id)):
        return runs.collect(directory).session_id or thread.session
    return thread.session
