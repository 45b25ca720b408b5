"""Runs git for the daemon: with no hooks, no prompts, and the token only where it is needed."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from order_taker.host import waits
from order_taker.system.environment import GIT_MARKER, MARKER
from order_taker.system.shortage import is_shortage

TIMEOUT_SECONDS = 900
PIECE_BYTES = 2**20
TALKING = ("fetch", "ls-remote", "push")
TRACES = ("GIT_TRACE_PACKET", "GIT_TRACE_PACKFILE")
PROGRESS = re.compile(r"^(?:\w+ objects: |Delta compression |Total \d|remote: Resolving deltas: ).*\n", re.MULTILINE)
# An agent can write hooks, and a gc in one worktree takes locks that the others need.
SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "core.quotePath=false",
)
QUIET = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "GIT_EDITOR": "true", "GIT_OPTIONAL_LOCKS": "0"}
HELPER = '!f(){ test "$1" = get && printf "username=x-access-token\\npassword=%s\\n" "$ORDER_TAKER_TOKEN"; }; f'
IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "order_taker"), ("EMAIL", "order_taker@localhost"))
}
LOCKED = re.compile(r"Unable to create '.*\.lock'|could not lock config file")


GITLINK = "160000"


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Git:
    cwd: Path
    env: Mapping[str, str]
    # Locks that git inherits, so that one left running by a killed daemon still keeps the next daemon out.
    locks: tuple[int, ...] = ()
    settings: tuple[str, ...] = ()
    # Whether it talks to another machine, and so may hang.
    remote: bool = False

    def at(self, cwd: Path) -> "Git":
        return replace(self, cwd=cwd)

    def bare(self, path: Path) -> "Git":
        return self.using(GIT_DIR=str(path)).at(path)

    def outward(self) -> "Git":
        return replace(self, remote=True)

    def using(self, *settings: str, **env: str) -> "Git":
        return replace(self, env={**self.env, **env}, settings=self.settings + settings)

    def __call__(self, *args: str, stdin: bytes = b"") -> str:
        return self.output(*args, stdin=stdin).decode(errors="replace").removesuffix("\n")

    def output(self, *args: str, stdin: bytes = b"") -> bytes:
        # The user, or an agent in another worktree, may be holding one of git's own locks for a moment.
        for pause in (0.2, 1, 3, 0):
            status, output, errors = self._run(args, stdin)
            if not status:
                return output
            if not LOCKED.search(errors):
                break
            time.sleep(pause)
        raise GitError(f"git {args[0]}: {(output.decode(errors='replace')[-2000:] + errors).strip()}")

    def pieces(self, *args: str) -> Iterator[str]:
        """Output that may be too large to hold, in pieces that end with a line unless that is very long."""
        with _scratch() as errors, self.started(*args, stdin=subprocess.DEVNULL, stderr=errors) as process:
            assert process.stdout
            while piece := process.stdout.read(PIECE_BYTES):
                yield (piece + process.stdout.readline(PIECE_BYTES)).decode(errors="replace")
            if process.wait():
                errors.seek(0)
                raise GitError(f"git {args[0]}: {errors.read().decode(errors='replace').strip()}")

    def succeeds(self, *args: str, stdin: bytes = b"") -> bool:
        return self._run(args, stdin)[0] == 0

    def lines(self, *args: str) -> list[str]:
        return [line for line in self(*args).split("\n") if line]

    def blob(self, name: str) -> bytes:
        """Empty when there is none."""
        return self._run(("cat-file", "blob", name), b"")[1]

    def names(self, *args: str) -> list[str]:
        """The paths that a command prints with -z."""
        return [os.fsdecode(name) for name in self.output(args[0], "-z", *args[1:]).split(b"\0") if name]

    def commit_of(self, revision: str) -> str:
        """Empty when there is none."""
        return self._run(("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"), b"")[1].decode().strip()

    def contains(self, descendant: str, ancestor: str) -> bool:
        return descendant == ancestor or self.succeeds("merge-base", "--is-ancestor", ancestor, descendant)

    def identified(self) -> "Git":
        """A server may have no git identity, and that must not cost anyone their work."""
        return self if self.succeeds("var", "GIT_COMMITTER_IDENT") else self.using(**IDENTITY)

    @contextmanager
    def started(self, *args: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """With pipes, unless the options say otherwise. It is ended if the caller raises."""
        settings = [word for setting in SETTINGS + self.settings for word in ("-c", setting)]
        # The ceiling keeps git in a broken worktree from finding a repository above it, such as a home directory.
        env = {**self.env, **QUIET, "GIT_CEILING_DIRECTORIES": str(self.cwd.parent)}
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"pass_fds": self.locks} | options
        command = ["git", "--no-replace-objects", *settings, *args]
        try:
            process = subprocess.Popen(command, cwd=self.cwd, env=env, start_new_session=True, **options)
        except OSError as error:
            if is_shortage(error):
                raise
            raise GitError(f"git could not be started: {error}") from None
        with process:
            try:
                yield process
            except BaseException:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGTERM)
                raise

    def _run(self, args: tuple[str, ...], stdin: bytes) -> tuple[int, bytes, str]:
        try:
            if self.remote and args[0] in TALKING:
                return self._talk(args, stdin)
            with self.started(*args) as process:
                output, errors = process.communicate(stdin, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} did not finish in {TIMEOUT_SECONDS} seconds.") from None
        except waits.Stalled as stall:
            return 1, b"", str(stall)
        return process.returncode, output, errors.decode(errors="replace")

    def _talk(self, args: tuple[str, ...], stdin: bytes) -> tuple[int, bytes, str]:
        """git's traces show every byte that it receives, and a push's progress what it sends."""
        waits.heed_cancelling()
        waits.heed_stall(self.cwd)
        deadline, is_push = time.monotonic() + TIMEOUT_SECONDS, args[0] == "push"
        if is_push:
            waits.heed_lease()
        with _scratch() as given, _scratch() as output, _scratch() as errors, _scratch() as trace:
            given.write(stdin)
            given.seek(0)
            said = 0

            def progress() -> bool:
                nonlocal said
                if time.monotonic() > deadline:
                    raise subprocess.TimeoutExpired("git", TIMEOUT_SECONDS)
                before, said, traced = said, os.fstat(errors.fileno()).st_size, os.fstat(trace.fileno()).st_size
                trace.truncate(0)
                return bool(traced) or said > before

            marks = {MARKER: waits.marker_of(self.locks[0])} if self.locks else {}
            shown = [f"{GIT_MARKER}={marker}" for marker in marks.values()]
            git = self.using(*shown, **marks, **dict.fromkeys(TRACES, f"/dev/fd/{trace.fileno()}"))
            files = {"stdin": given, "stdout": output, "stderr": errors, "pass_fds": (*self.locks, trace.fileno())}
            with (
                git.started(args[0], *["--progress"] * is_push, *args[1:], **files) as process,
                waits.ending_with_the_worker(process) if is_push else nullcontext(),
            ):
                # A push that is broken off may still arrive, after it was said not to have.
                waits.watch(process, self.cwd, progress, cancellable=not is_push)
            output.seek(0)
            errors.seek(0)
            return process.returncode, output.read(), PROGRESS.sub("", errors.read().decode(errors="replace"))


def _scratch() -> IO[bytes]:
    return tempfile.TemporaryFile("a+b", buffering=0)


@dataclass(frozen=True)
class Origin:
    """The repo on the forge: `server` is its scheme and host, and its path if it is under one."""

    server: str
    name: str
    token: Callable[[], str]
    # The clone's remote for it. Empty if it has none.
    remote: str = "origin"
    # The repo of the clone's `origin`, when that is another.
    cloned_from: str = ""

    @property
    def tracked_as(self) -> str:
        """What its branches stand under in `refs/remotes`."""
        return self.remote or f"order-taker-{self.name.lower().replace('/', '-')}"

    def address(self, git: Git) -> str:
        if not self.remote:
            return f"{self.server}/{self.name}.git"
        try:
            return git("remote", "get-url", "--", self.remote)
        except GitError:
            raise GitError("The clone has no remote named origin. Add one with `git remote add origin URL`.") from None

    def hosts(self, url: str) -> bool:
        server = urlsplit(self.server)
        if url.startswith(("http://", "https://")):
            parts = urlsplit(url)
            is_there = parts.netloc.rpartition("@")[2].lower().removeprefix("www.") == server.netloc.lower()
            return is_there and parts.path.startswith(f"{server.path}/")
        ssh = re.match(r"(?:(?:ssh|git)://)?(?:[^@/]+@)?([^:/]+)[:/]", url)
        return bool(ssh and ssh[1].lower().removeprefix("ssh.") == server.hostname)

    def reach(self, git: Git) -> tuple[Git, str]:
        """How to talk to it: over HTTPS with our token if its remote is the forge, else as that is configured."""
        if self.cloned_from:
            git = Origin(self.server, self.cloned_from, self.token).reach(git)[0]
        if not self.hosts(configured := self.address(git)):
            return git.outward(), self.remote
        git, url = self.over_https(git, self.name)
        # A partial clone fetches what it lacks by itself, from the remote's own address.
        return git.using(f"url.{url}.insteadOf={configured}"), url

    def over_https(self, git: Git, name: str) -> tuple[Git, str]:
        """How to talk to one of the server's repos with our token."""
        # Without the empty helper first, the user's own credential store would save the token.
        settings = ("credential.helper=", f"credential.{self.server}.helper={HELPER}")
        # Many people have git rewrite the forge's addresses to SSH. The longest match wins, so this one stays.
        url = f"{self.server}/{name}.git"
        as_it_is = (f"url.{url}.insteadOf={url}", f"url.{url}.pushInsteadOf={url}")
        return git.outward().using(*settings, *as_it_is, ORDER_TAKER_TOKEN=self.token()), url
