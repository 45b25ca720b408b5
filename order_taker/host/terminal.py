"""Opens a thread's session in this machine's terminal."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from order_taker.agents import CLIS, Visit
from order_taker.errors import Problem
from order_taker.host import api, runs, waits
from order_taker.host.git import GitError
from order_taker.host.processes import end_all
from order_taker.host.rundir import RunDir
from order_taker.host.site import Launch, Site

LOOK_SECONDS = 0.1
# Shows the cursor, and turns off the reports of the mouse and of pasting.
PLAIN_SCREEN = "\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\r\n"


def find_session(site: Site, asked: api.FindSession) -> tuple[str, str]:
    """A run that no daemon has collected may have begun the session, or left processes on it."""
    run = RunDir.of(site.paths, site.key, asked.run)
    session = runs.collect(run).session_id if asked.run and runs.was_launched(run) else None
    if asked.in_workspace and not Path(site.workspace.path).is_dir():
        raise Problem(
            f"The worktree {site.workspace.path} was deleted. Comment on the thread, and the daemon makes it again."
        )
    site.unlocked_clone()
    place = site.workspace.path if asked.in_workspace else site.planning_place
    return session or "", f"{place}, inside the sandbox" if site.confines else str(place)


def open_session(site: Site, asked: api.OpenSession, lock: int) -> int:
    cli = CLIS[asked.agent]
    if not shutil.which(asked.agent, path=site.env.get("PATH")):
        raise Problem(f"{asked.agent} is not on PATH. Install it with `{cli.install}`.")
    with tempfile.TemporaryDirectory(prefix="order_taker-") as scratch:
        cwd = Path(site.workspace.path) if asked.in_workspace else site.planning_directory(site.planning.last)
        visit = Visit(
            session=asked.session,
            cwd=cwd,
            args=asked.args,
            typed=list(asked.typed),
            full_access=site.settings.resume_access == "full",
            planning=not asked.in_workspace,
            confined=site.confines,
        )
        launch = Launch(
            argv=cli.interactive(visit),
            cwd=cwd,
            env={"PWD": str(cwd)},
            directory=Path(scratch),
            agent=asked.agent,
            read_only=not asked.in_workspace,
            interactive=True,
        )
        try:
            return _run(site.command(launch), lock)
        finally:
            site.finished(Path(scratch))
            if cwd == site.planning.checkout:
                _keep_changes(site)
            # Even if something that the agent left in the background still has a copy.
            fcntl.flock(lock, fcntl.LOCK_UN)


def _keep_changes(site: Site) -> None:
    try:
        if ref := site.planning.save_changes(site.unlocked_clone(), site.rescues):
            print(
                f"This checkout is only for planning, so your changes are saved in your clone, as {ref}.",
                file=sys.stderr,
            )
    except GitError as error:
        print(f"Copy any changes out of {site.planning.checkout}, since they were not saved: {error}", file=sys.stderr)


def _run(launch: Launch, lock: int) -> int:
    # Ctrl-C is the agent's to handle. It inherits the lock, in case this process is killed and it is not.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    modes = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        with subprocess.Popen(launch.argv, cwd=launch.cwd, env=launch.env, pass_fds=[lock]) as agent:
            while agent.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    agent.wait(LOOK_SECONDS)
                if agent.returncode is None and waits.is_cancelled():
                    _end(agent, modes)
    finally:
        signal.signal(signal.SIGINT, previous)
    return agent.returncode if agent.returncode >= 0 else 128 - agent.returncode


def _end(agent: subprocess.Popen[bytes], modes: list[Any] | None) -> None:
    """A program that is killed leaves the terminal as it had set it."""
    with suppress(psutil.Error):
        family = {process := psutil.Process(agent.pid), *process.children(recursive=True)}
        end_all(f"terminal-{agent.pid}", lambda: family)
    agent.wait()
    if modes:
        termios.tcsetattr(0, termios.TCSANOW, modes)
        print(PLAIN_SCREEN, end="", file=sys.stderr, flush=True)
