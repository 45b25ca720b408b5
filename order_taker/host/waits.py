"""The host's waits for a remote and for a clone's lock. Each ends when it gets nowhere, or is called off."""

import os
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from order_taker.system import locks

STALL_SECONDS = 45
TICK = 0.1
# How long a stall is worth naming, if nothing has tried the remote since.
NAMED_SECONDS = 600
# How long after a stall whatever can do without the remote does not ask it.
SPARED_SECONDS = 120


class Cancelled(Exception):
    """No `GitError`, so that nothing takes it for being offline and carries on."""


class Stalled(Exception):
    def __init__(self) -> None:
        advice = "Check the network, and try `git fetch` in the clone."
        super().__init__(f"The git remote made no progress for {STALL_SECONDS} seconds. {advice}")


@dataclass(eq=False)
class Asking:
    """One request of the host."""

    began: float = field(default_factory=time.monotonic)
    cancelled: bool = False


ASKING: ContextVar[Asking | None] = ContextVar("asking", default=None)
# On a worker: whether the daemon is still sure to count the thread as this machine's.
MAY_PUSH: ContextVar[Callable[[], bool] | None] = ContextVar("may_push", default=None)
# When each repository's remote last stalled, unless it has answered since.
_stalls: dict[Path, float] = {}
_queues: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def is_cancelled() -> bool:
    return bool((asking := ASKING.get()) and asking.cancelled)


def heed_cancelling() -> None:
    if is_cancelled():
        raise Cancelled


def heed_lease() -> None:
    if (may_push := MAY_PUSH.get()) and not may_push():
        raise Cancelled


@contextmanager
def ending_with_the_worker(push: subprocess.Popen[bytes]) -> Iterator[None]:
    """Nothing else would heed the lease once the worker is gone. Its death closes this shell's input."""
    if not MAY_PUSH.get():
        yield
        return
    command = ["/bin/sh", "-c", 'read -r _; kill -s TERM -- "-$0"', str(push.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={}, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.kill()


def heed_stall(repository: Path) -> None:
    """Those that waited behind a stall share its end, or each would wait as long again."""
    if (asking := ASKING.get()) and asking.began < _stalls.get(repository, 0):
        raise Stalled


def recent_stall(repository: Path, seconds: float = NAMED_SECONDS) -> str:
    is_recent = repository in _stalls and time.monotonic() < _stalls[repository] + seconds
    return str(Stalled()) if is_recent else ""


def watch(process: subprocess.Popen[bytes], repository: Path, progress: Callable[[], bool], cancellable: bool) -> None:
    """Wait for git to exit. If this raises, the caller ends it."""
    quiet_since, pause = time.monotonic(), 0.002
    while process.poll() is None:
        time.sleep(pause := min(TICK, pause * 1.1))
        if cancellable:
            heed_cancelling()
        else:
            heed_lease()
        if progress():
            quiet_since = time.monotonic()
        elif time.monotonic() > quiet_since + STALL_SECONDS:
            if not _is_computing(process.pid):
                _stalls[repository] = time.monotonic()
                raise Stalled
            quiet_since = time.monotonic()
    _stalls.pop(repository, None)


def _is_computing(pid: int) -> bool:
    """Indexing a large pack moves no bytes."""
    import psutil

    def used() -> float:
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            return sum(sum(one.cpu_times()[:2]) for one in (parent, *parent.children(recursive=True)))
        return 0

    before = used()
    time.sleep(0.5)
    return abs(used() - before) > 0.05


def marker_of(lock: int) -> str:
    """What a git that talks to a remote under this lock carries in its environment."""
    status = os.fstat(lock)
    return f"remote:{status.st_dev}:{status.st_ino}"


@contextmanager
def holding(path: Path) -> Iterator[int]:
    """A clone's lock. It is freed on the way out even if a child still has a copy."""
    queue = _queues[path]
    while not queue.acquire(timeout=TICK):
        heed_cancelling()
    try:
        descriptor = _acquire(path)
        try:
            yield descriptor
        finally:
            locks.release(descriptor)
    finally:
        queue.release()


def _acquire(path: Path) -> int:
    """Only another process can hold it now, such as a git that a killed daemon left, and that nothing watches."""
    since = time.monotonic()
    while (descriptor := locks.acquire(path)) is None:
        time.sleep(TICK)
        heed_cancelling()
        if time.monotonic() > since + STALL_SECONDS:
            from order_taker.host.processes import end_all

            with path.open("rb") as file:
                end_all(marker_of(file.fileno()))
            since = time.monotonic()
    return descriptor
