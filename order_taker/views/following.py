"""Follows the log after an order until it is a person's turn, doing the daemon's work if none runs."""

import os
import signal
import threading
from collections.abc import Callable, Generator
from contextlib import suppress

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core.rules import decide
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.router import Outbox, Router
from order_taker.system import presence
from order_taker.views.backend import Backend
from order_taker.views.timeline import Moment, timeline

PAUSE_SECONDS = 0.1


def follow(backend: Backend, before: Thread, connect: Callable[[], Context]) -> Generator[list[Moment], None, None]:
    """What has happened since, several times a second. Whenever no daemon runs, this process does its work."""
    key, shown, settings = before.key, before.version, backend.settings(before.key)
    woken = threading.Event()
    driver: Driver | None = None
    presence.wake_daemon(backend.paths)
    try:
        while True:
            woken.clear()
            if driver:
                driver.step()
            thread = backend.store.thread(key)
            entries = backend.store.entries(key)[: thread.version] if thread.version > shown else []
            yield timeline(entries, backend.forge)[shown:]
            shown = thread.version
            if _is_your_turn(thread, settings, connect) and not (driver and driver.in_flight):
                return
            if not (driver or presence.daemon_pid(backend.paths)):
                context = connect()
                # Another process may be quicker to the lock, and then the work is theirs.
                with suppress(Problem):
                    driver = Driver(context, key, woken.set)
            woken.wait(PAUSE_SECONDS)
    finally:
        if driver:
            driver.close()


def _is_your_turn(thread: Thread, settings: Repo, connect: Callable[[], Context]) -> bool:
    if thread.inbox and thread.needs_you:
        # A lost login or a cost cap is not waited out.
        return all(isinstance(action, a.Wait) for action in decide(thread, settings, connect().outlook()))
    return not (thread.busy or thread.showing.progress)


class Driver:
    """Stands in for the daemon, on one thread. It polls nothing."""

    def __init__(self, context: Context, key: Key, wake: Callable[[], None]) -> None:
        # Whoever holds the daemon's lock is sent this signal, which would otherwise end the process.
        if threading.current_thread() is threading.main_thread():
            signal.signal(presence.WAKE, lambda *_: None)
        self._lock = presence.claim(context.paths)
        self._outbox = Outbox(context)
        self._router = Router(context, self._outbox, only=key)
        context.store.on_change = self._router.wake = wake
        wake()

    @property
    def in_flight(self) -> bool:
        return self._router.in_flight

    def step(self) -> None:
        self._outbox.step()
        # Last, since it writes the receipts once nothing is owed.
        self._router.step()

    def close(self) -> None:
        # After Ctrl-C an action may still be under way, and then the locks go only with the process.
        if not self.in_flight:
            self._router.close()
            os.close(self._lock)
