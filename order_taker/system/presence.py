"""Whether a daemon is running, and how to get its attention."""

import os
import signal
import time
from contextlib import suppress

from order_taker.errors import Problem
from order_taker.paths import Paths
from order_taker.system import locks

# Tells the daemon to read the log and poll now.
WAKE = signal.SIGUSR1


def claim(paths: Paths) -> int:
    """Become the one daemon, for as long as the descriptor is open. Handle WAKE before calling this."""
    # `status` takes the lock for an instant to test it.
    for _ in range(20):
        if (descriptor := locks.acquire(locks.daemon_lock(paths))) is not None:
            os.pwrite(descriptor, f"{os.getpid():<10}\n".encode(), 0)
            return descriptor
        time.sleep(0.05)
    raise Problem(
        f"Another order_taker is already running, as process {daemon_pid(paths)}: it holds {locks.daemon_lock(paths)}. "
        "Stop it first, or leave it be."
    )


def daemon_pid(paths: Paths) -> int | None:
    lock = locks.daemon_lock(paths)
    named = lock.read_text().strip() if locks.is_held(lock) else ""
    return int(named) if named.isdigit() else None


def workers_here(paths: Paths) -> list[str]:
    """Those that are running on this machine."""
    names = sorted(one.name for one in paths.workers.glob("*"))
    return [name for name in names if locks.is_held(locks.daemon_lock(paths.of_worker(name)))]


def only_workers(paths: Paths) -> str:
    """What to say in place of "start the daemon", which here might well start a second."""
    if daemon_pid(paths) or not (names := workers_here(paths)):
        return ""
    return f"No daemon runs on this machine, which works for one as {', '.join(names)}. Its threads are shown there."


def wake_daemon(paths: Paths) -> None:
    if pid := daemon_pid(paths):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, WAKE)
