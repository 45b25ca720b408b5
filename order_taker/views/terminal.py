"""Opens a thread's session interactively, holding the thread's lock so that the daemon keeps off it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from order_taker.config import LOCAL
from order_taker.config.arguments import arguments
from order_taker.core import events as e
from order_taker.core.steps.terminal import closed
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.store import StoreError
from order_taker.system.presence import wake_daemon
from order_taker.views.backend import Backend
from order_taker.views.orders import user

LOOK_SECONDS = 0.25


def open_session(backend: Backend, key: Key, typed: tuple[str, ...], tell: Callable[[str], None]) -> int:
    """Returns the agent's exit status."""
    if not backend.host.ask(api.Lock(key)):
        holder = "A run is active on" if backend.store.thread(key).busy else "Another terminal has"
        tell(f"{holder} {backend.ref(key)}. Waiting for it to finish; Ctrl-C gives up.")
        backend.host.ask(api.Lock(key, wait=True))
    try:
        return _interact(backend, backend.store.thread(key), typed, tell)
    finally:
        backend.host.ask(api.Unlock(key))
        wake_daemon(backend.paths)


def _interact(backend: Backend, thread: Thread, typed: tuple[str, ...], tell: Callable[[str], None]) -> int:
    scope, ref, in_workspace = backend.scope(thread), backend.ref(thread.key), thread.workspace is not None
    is_here = thread.machine == LOCAL
    # With no daemon, nothing holds the lock here for a worker's run.
    if not is_here and thread.run and backend.host_of(thread.key).ask(api.IsAlive(thread.key, thread.run.id)):
        tell(f"A run is active on {ref}. Waiting for it to finish; Ctrl-C gives up.")
    # Not a reviewer's run, whose session is its own.
    begun, place = backend.host.ask(api.FindSession(scope, thread.run.id if thread.run else "", in_workspace))
    if not (thread.agent and (session := begun or thread.session.id)):
        raise Problem(f"{ref} has no session yet. Wait for its first answer; `order_taker log` says more.")
    place += "" if is_here else f", on {thread.machine}"
    tell(f"Resuming {ref} with {thread.agent} in {place}. New comments queue until you exit.")
    args = arguments(backend.settings(thread.key), thread.agent, thread.session.last_stage, thread.choices.model)
    with _recallable(backend, thread.key, tell):
        return backend.host.ask(api.OpenSession(scope, thread.agent, session, args, in_workspace, typed))


@contextmanager
def _recallable(backend: Backend, key: Key, tell: Callable[[str], None]) -> Iterator[None]:
    """The log says that the terminal has the thread, and a `/stop` reaches it through the log."""
    store, over = backend.store, threading.Event()

    def recalled_by() -> str:
        return found.recalled_by if (found := store.thread(key).terminal) else ""

    def watch() -> None:
        while not over.wait(LOOK_SECONDS):
            with suppress(StoreError, Problem):
                if recalled_by():
                    backend.host.ask(api.Cancel(key))

    store.append(key, [e.TerminalOpened(user())])
    wake_daemon(backend.paths)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
        if by := recalled_by():
            tell(f"{by} took {backend.ref(key)} back with /stop, so this session was ended. Its work is kept.")
        store.change(key, closed)
