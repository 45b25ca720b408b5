"""What a person may do from any face. Each appends to the log, and wakes the daemon."""

import getpass
import os
import time
from contextlib import suppress

from order_taker.core import events as e
from order_taker.core.intake import commands, opening
from order_taker.core.intake.commands import Order
from order_taker.core.intake.given import obey
from order_taker.core.machine import MACHINE, OrderRecord
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.store import orders
from order_taker.system.presence import daemon_pid, wake_daemon
from order_taker.views.backend import Backend

NO_DAEMON = "No daemon is running, so this takes effect after `order_taker run`."


def give(backend: Backend, given: e.OrderGiven, now: bool = False) -> OrderRecord:
    """It is carried out here if it can be. Otherwise it waits for the daemon, and can be withdrawn meanwhile.

    A refusal is recorded, and raised. With `now`, this process is about to stand in for a daemon.
    """
    store = backend.store
    with store.transaction():
        key, settings = orders.key_of(store, given.repo, given.number), backend.config.repos[given.repo]
        is_next = not orders.waiting_on(store, key)
        order, refusal = orders.record(store, given), None
        try:
            if given.kind == "new":
                opening.check(given, settings, {})
            elif key and is_next and given.kind != "take":
                obey(store.thread(key), settings, given, store.clock())
                if now or daemon_pid(backend.paths):
                    orders.carry_out(store, order, key, settings)
            elif key and given.kind == "stop" and daemon_pid(backend.paths):
                # A run ends now. The order keeps its place, to stop whatever those before it begin.
                with suppress(Problem):
                    store.append(key, obey(store.thread(key), settings, given, store.clock()))
        except Problem as problem:
            store.append(MACHINE, [e.OrderAnswered(order.id, refusal=str(refusal := problem))])
    wake_daemon(backend.paths)
    if refusal:
        raise refusal
    return store.machine().orders[order.id]


def answered(backend: Backend, order: OrderRecord, patience: float) -> OrderRecord:
    """Gives a daemon this long to take it up, and raises its refusal."""
    deadline = time.monotonic() + patience
    while (order.waits or order.is_opening) and daemon_pid(backend.paths) and time.monotonic() < deadline:
        time.sleep(0.05)
        order = backend.store.machine().orders[order.id]
    if order.withdrawn or (order.answer and order.answer.refusal):
        raise Problem(order.answer.refusal if order.answer else "The order was withdrawn.")
    return order


def on_thread(backend: Backend, kind: e.OrderKind, key: Key, text: str = "", number: int = 0) -> e.OrderGiven:
    return e.OrderGiven(
        kind, user(), backend.store.clock(), backend.settings(key).name, number or key.number, _whole(text)
    )


def _whole(text: str) -> str:
    """Bytes that are not UTF-8 arrive in an argument as lone surrogates, which the log cannot hold."""
    return text.encode(errors="replace").decode()


def stop(backend: Backend, key: Key) -> str:
    give(backend, on_thread(backend, "stop", key))
    when = f" once {machine} is back" if backend.is_away(machine := backend.store.thread(key).machine) else ""
    return _told(
        backend, f"Stopping {backend.ref(key)}{when}. Its session and work are kept, and the next comment carries on."
    )


def say(backend: Backend, key: Key, text: str, number: int | None = None) -> str:
    """`number` is the thread's issue or pull request on which the answer is wanted."""
    give(backend, on_thread(backend, "say", key, text, number or 0))
    paused = " The daemon is paused: `order_taker unpause` lets it run." if backend.store.machine().paused else ""
    return _told(backend, f"Queued for {backend.ref(key)}.{paused}")


def cleanup(backend: Backend, key: Key) -> OrderRecord:
    return give(backend, on_thread(backend, "cleanup", key))


def publish(backend: Backend, key: Key, head: str) -> OrderRecord:
    if not head:
        raise Problem("Nothing was published: no commit was named. Look at it again.")
    return give(backend, on_thread(backend, "publish", key, head))


def check_publish(backend: Backend, thread: Thread, head: str) -> None:
    """Raises what `publish` would."""
    commands.publish_shown(thread, backend.settings(thread.key), Order(user(), thread.place, rest=head))


def take(backend: Backend, ref: str, publish: bool) -> OrderRecord:
    """The daemon reads it from GitHub."""
    name, number = backend.parse(ref)
    return give(backend, e.OrderGiven("take", user(), backend.store.clock(), name, number, go=publish))


def new(backend: Backend, repo: str, title: str, body: str, go: bool) -> OrderRecord:
    name, body = backend.repo_named(repo), _whole(body).replace("\r\n", "\n")
    return give(backend, e.OrderGiven("new", user(), backend.store.clock(), name, 0, body, _whole(title), go))


def withdraw(backend: Backend, order: int) -> str:
    with backend.store.transaction():
        if not ((found := backend.store.machine().orders.get(order)) and found.waits):
            raise Problem("That order is no longer waiting, so it was not withdrawn.")
        backend.store.append(MACHINE, [e.OrderWithdrawn(order)])
    wake_daemon(backend.paths)
    return "Withdrawn."


def poll(backend: Backend) -> str:
    if not daemon_pid(backend.paths):
        raise Problem("No daemon is running. Start it with `order_taker run`.")
    wake_daemon(backend.paths)
    return "Polling now."


def pause(backend: Backend) -> str:
    _switch(backend, paused=True)
    return "Paused. Runs under way finish, and comments queue until `order_taker unpause`."


def unpause(backend: Backend) -> str:
    return _told(backend, "Unpaused.") if _switch(backend, paused=False) else "It was not paused."


def _switch(backend: Backend, paused: bool) -> bool:
    with backend.store.transaction():
        if changed := backend.store.machine().paused != paused:
            backend.store.append(MACHINE, [e.Paused() if paused else e.Unpaused()])
    wake_daemon(backend.paths)
    return changed


def _told(backend: Backend, line: str) -> str:
    return line if daemon_pid(backend.paths) else f"{line} {NO_DAEMON}"


def user() -> str:
    with suppress(KeyError, OSError):
        return os.environ.get("USER") or getpass.getuser()
    return "terminal"
