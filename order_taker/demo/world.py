"""The demo's world: a project, GitHub's stand-in, an agent and the real daemon, all in one temporary directory."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from order_taker.agents import CLIS
from order_taker.config import AGENTS, Agent
from order_taker.demo import story
from order_taker.demo.agent import ScriptedAgent
from order_taker.demo.standin import Repo, StandIn
from order_taker.demo.standin.git import git
from order_taker.errors import Problem
from order_taker.paths import Paths
from order_taker.system.files import tail
from order_taker.views.backend import Backend

# Runs are made to outlive the daemon, so the way to find them all is by what they inherit.
MARKER = "ORDER_TAKER_DEMO"
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS, PUSH_SECONDS = 5, 30
# The scripted agent records its environment, so it is given no more than programs need to start.
ESSENTIAL = ("LANG", "LC_", "LD_", "DYLD_", "PYTHON", "DEVELOPER_DIR")
XDG = ("XDG_CONFIG_HOME", "XDG_STATE_HOME")
# Gives the scripted agent its rules, and may put files in its home.
Rehearsal = Callable[[ScriptedAgent, Path], None]


class Overdue(Problem):
    pass


@dataclass
class Desk:
    """The person's machine, with the daemon running on it."""

    backend: Backend
    # None when the agent is scripted.
    agent: Agent | None
    daemon: subprocess.Popen[bytes]
    output: Path

    def wait(self, condition: Callable[[], object], what: str, seconds: float = 0) -> None:
        seconds = seconds or (2 * 3600 if self.agent else 60)
        deadline = time.monotonic() + seconds
        while not condition():
            if self.daemon.poll() is not None:
                raise Problem(f"The demo's daemon exited. Its last words:\n{tail(self.output)}")
            if time.monotonic() > deadline:
                raise Overdue(f"The demo waited {seconds} s for {what}. The daemon's log ends:\n{tail(self.output)}")
            time.sleep(0.05)


@dataclass
class World(Desk):
    github: StandIn
    repo: Repo


@contextmanager
def open_world(
    agent: Agent | None, settings: Mapping[str, object] = {}, paced: Rehearsal | None = None
) -> Iterator[World]:
    """A world whose daemon is watching. However the block ends, no process or file is left.

    With `paced`, the scripted agent plays that part in place of the story, slowly enough to be watched.
    """
    require_programs(agent)
    with scratch() as (root, stack):
        github = stack.enter_context(StandIn(story.BOT))
        github.account(story.PERSON)
        repo = github.add_repo(story.REPO, root / "origin.git", files=story.FILES)
        git(root, "clone", "--quiet", str(repo.path), repo.name)

        sign_in = {"GITHUB_API_URL": github.url, "GH_TOKEN": github.token}
        backend = furnish(root, stack, environment(root, agent, sign_in, paced))
        configure(backend.paths, story.REPO, root / repo.name, agent, settings)
        desk = start_daemon(root, stack, backend, agent)
        # What is as old as the first poll is left alone, and GitHub counts in whole seconds.
        github.clock.shift(2)
        yield World(backend, agent, desk.daemon, desk.output, github, repo)


def require_programs(agent: Agent | None) -> None:
    if not shutil.which("git"):
        raise Problem("git is not on PATH. Install it.")
    if agent and not shutil.which(agent):
        raise Problem(f"{agent} is not on PATH. Install it with `{CLIS[agent].install}`, or leave out --agent.")


@contextmanager
def scratch() -> Iterator[tuple[Path, ExitStack]]:
    """A temporary directory, and a stack that is unwound whole even when a signal ends the block."""
    with ExitStack() as stack:
        for number in ENDING_SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, _leave))
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="order_taker-demo-"))).resolve()
        try:
            yield root, stack
        finally:
            _ignore_signals()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Inside `scratch`, a signal waits for the end of this block."""
    received: list[int] = []
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda which, _: received.append(which))
    try:
        yield
    finally:
        for number in ENDING_SIGNALS:
            signal.signal(number, _leave)
        if received:
            _leave(received[0], None)


def _leave(number: int, _: object) -> None:
    _ignore_signals()
    raise SystemExit(128 + number)


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the tidying short."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def environment(
    root: Path, agent: Agent | None, sign_in: Mapping[str, str], paced: Rehearsal | None = None
) -> dict[str, str]:
    # The project's tests need a Python, and this is the one that is known to work.
    _write_program(root / "bin/python3", [sys.executable])
    return (_real_agents(root) if agent else _scripted_agents(root, paced)) | _confinement(root, sign_in)


def furnish(root: Path, stack: ExitStack, env: Mapping[str, str]) -> Backend:
    backend = Backend(Paths(root / "config/order_taker/config.json", root / "state/order_taker"), env)
    stack.callback(backend.store.close)
    return backend


def start_daemon(root: Path, stack: ExitStack, backend: Backend, agent: Agent | None) -> Desk:
    """Returns after its first poll."""
    output, env, paths = root / "daemon.out", backend.environ, backend.paths
    stack.callback(_end_processes, root)
    stack.callback(_let_pushes_end, root)
    with output.open("wb") as file:
        command = [sys.executable, "-m", "order_taker.demo.daemon", str(paths.config), str(paths.state)]
        daemon = subprocess.Popen(command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    stack.callback(daemon.wait)
    stack.callback(daemon.kill)

    desk = Desk(backend, agent, daemon, output)
    desk.wait(lambda: backend.store.machine().repos, "the first poll", 60)
    return desk


def configure(paths: Paths, repo: str, clone: Path, agent: Agent | None, settings: Mapping[str, object]) -> None:
    config = {
        "authorized_authors": [story.PERSON],
        "go_word": story.GO_WORD,
        "default_agent": agent or "claude",
        "poll_interval_seconds": 0.5,
        "repos": {repo: {"path": str(clone), "verify": story.VERIFY}},
        **settings,
    }
    paths.config.parent.mkdir(parents=True)
    paths.config.write_text(json.dumps(config))


def _confinement(root: Path, sign_in: Mapping[str, str]) -> dict[str, str]:
    """What keeps the daemon off the user's own config, state, git settings and GitHub."""
    (root / "gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
    direct = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    return {
        MARKER: str(root),
        "PATH": os.pathsep.join([str(root / "bin"), os.environ.get("PATH", os.defpath)]),
        "XDG_CONFIG_HOME": str(root / "config"),
        "XDG_STATE_HOME": str(root / "state"),
        "GIT_CONFIG_GLOBAL": str(root / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
        # The shell may name another server.
        "GITHUB_API_URL": "",
        **sign_in,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }


def _scripted_agents(root: Path, paced: Rehearsal | None) -> dict[str, str]:
    script = ScriptedAgent(root / "agent")
    script.install(root / "bin")
    if paced:
        paced(script, root)
        _write_program(root / "bin/claude", [sys.executable, "-m", "order_taker.demo.paced", str(root / "agent")])
    else:
        story.rehearse(script)
    kept = {name: value for name, value in os.environ.items() if name.startswith(ESSENTIAL)}
    return kept | {"HOME": str(root), "TMPDIR": str(root)}


def _real_agents(root: Path) -> dict[str, str]:
    """Each gets the user's own XDG directories back, where its login or its settings may be."""
    restore = [
        f"export {name}={shlex.quote(os.environ[name])}" if name in os.environ else f"unset {name}" for name in XDG
    ]
    for agent in AGENTS:
        if program := shutil.which(agent):
            _write_program(root / "bin" / agent, [str(Path(program).absolute())], *restore)
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def _write_program(path: Path, command: list[str], *first: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *first, f'exec {shlex.join(command)} "$@"', ""]))
    path.chmod(0o755)


def _let_pushes_end(root: Path) -> None:
    """A push that is broken off may still arrive, after its branch was looked for."""

    def is_push(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.name() == "git" and "push" in process.cmdline() and Path(process.cwd()).is_relative_to(root)
        return False

    deadline = time.monotonic() + PUSH_SECONDS
    while any(map(is_push, psutil.process_iter())) and time.monotonic() < deadline:
        time.sleep(0.05)


def _end_processes(root: Path) -> None:
    """Ask first: a supervisor then ends its whole run, even what has cleared its environment."""
    deadline = time.monotonic() + GRACE_SECONDS
    while ours := [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(MARKER) == str(root)
    ]:
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL if time.monotonic() > deadline else signal.SIGTERM)
        time.sleep(0.05)
