"""Wires the loops together, and answers signals. It can be killed at any instant, so stopping is just exiting."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue
from typing import NoReturn

import msgspec
import structlog

from order_taker import __version__, config, forges, janitor
from order_taker.agents import CLIS
from order_taker.config import LOCAL
from order_taker.context import Context
from order_taker.errors import Problem
from order_taker.fleet.installed import server_of
from order_taker.forge.errors import BadCredentials, Outage, Refused
from order_taker.forge.limits import Limits
from order_taker.logs import configure_logs
from order_taker.loop import Loop, new_scheduler
from order_taker.paths import Paths
from order_taker.poller import Poller, orders
from order_taker.router import Outbox, Router
from order_taker.router.logins import Logins
from order_taker.router.notify import Notifier
from order_taker.store import Store
from order_taker.system import presence
from order_taker.system.env_file import adopt
from order_taker.system.files import write_atomically
from order_taker.system.memory import share_one_heap
from order_taker.system.shortage import allow_more_descriptors
from order_taker.system.threads import in_background
from order_taker.takeover import take_over

HEARTBEAT_SECONDS = 1
# A beat that is later than this, or early, means that the machine slept, or that its clock was set.
JUMP_SECONDS = 10
log = structlog.get_logger()


def open_context(paths: Paths, environ: Mapping[str, str], clock: Callable[[], float] = time.time) -> Context:
    settings = config.load(paths.config)
    environ = adopt(settings, environ)
    section = settings.file.forge
    url = forges.api_url(section, environ)
    paths.make_private()
    with ExitStack() as on_failure:
        store = on_failure.enter_context(closing(Store(paths.store, clock)))
        # Ahead of the sign-in, so that nobody fetches a token for a server that will be refused.
        forges.require_server(store.machine().server, url, paths.state)
        forge = forges.connect(section, environ, forges.sign_in(section, environ, settings.repos, clock), Limits(clock))
        on_failure.pop_all()
    return Context(settings, paths, store, forge, environ)


def require_programs(context: Context) -> None:
    path = context.environ.get("PATH")
    if not shutil.which("git", path=path):
        raise Problem("git is not on PATH. Install it.")
    if context.config.file.temporal:
        server_of(context.config)
    here = [settings for settings in context.config.repos.values() if LOCAL in settings.run_on]
    for agent in sorted({agent for settings in here for agent in settings.agents}):
        if not shutil.which(agent, path=path):
            raise Problem(
                f"{agent} is not on PATH. Install it with `{CLIS[agent].install}`, or change default_agent or stages."
            )


def run(paths: Paths) -> NoReturn:
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGHUP, presence.WAKE):
        signal.signal(number, lambda received, _: signals.put(received))
    for number in (signal.SIGTERM, signal.SIGINT):
        # Runs stay alive under their supervisors, for the next daemon to adopt.
        signal.signal(number, lambda *_: os._exit(0))
    allow_more_descriptors()
    share_one_heap()
    context = open_context(paths, os.environ)
    require_programs(context)
    presence.claim(paths)
    context.store.refresh()
    take_over(context.store, paths)
    configure_logs(paths.log, context.redact, colors=sys.stderr.isatty() and not os.environ.get("NO_COLOR"))
    try:
        context.account()
    except (BadCredentials, Refused) as error:
        raise Problem(f"Could not sign in at {context.forge.api_url}. {error}") from None
    except Outage as outage:
        # At login the network is often not up yet.
        context.report(context.config.file.forge.kind.key, str(outage))
    log.info("started", version=__version__, account=context.health.account, repos=len(context.config.repos))
    Daemon(context).serve(signals)


class Daemon:
    def __init__(self, context: Context) -> None:
        self._context, self._scheduler = context, new_scheduler()
        self._poller, outbox = Poller(context, in_background), Outbox(context, in_background)
        router = Router(context, outbox)
        self._polling = Loop(self._scheduler, "poller", self._poller.step)
        self._routing = Loop(self._scheduler, "router", router.step)
        self._sending = Loop(self._scheduler, "outbox", outbox.step)
        self._pruning = Loop(self._scheduler, "janitor", janitor.Janitor(context).step)
        self._logins = Loop(self._scheduler, "logins", Logins(context).step)
        self._notifying = Loop(self._scheduler, "notify", Notifier(context).step)
        self._ordering = Loop(self._scheduler, "orders", lambda: orders.step(context))
        context.store.on_change = router.wake = self._routing.wake
        outbox.wake, self._poller.wake = self._sending.wake, self._polling.wake
        self._config_stamp: object = None
        self._env_file = context.config.file.env_file
        self._written_health = b""
        self._listening = ExitStack()

    def serve(self, signals: SimpleQueue[int]) -> NoReturn:
        self._config_stamp = self._stamp()
        self._scheduler.start()
        self._listen()
        self._wake_all()
        self._pruning.wake()
        before = time.time()
        while True:
            received = None
            with suppress(Empty):
                received = signals.get(timeout=HEARTBEAT_SECONDS)
            gap, before = time.time() - before, time.time()
            try:
                self._beat(received, slept=not 0 <= gap <= JUMP_SECONDS)
            except Exception:
                log.exception("a heartbeat failed")

    def _beat(self, received: int | None, slept: bool) -> None:
        stamp = self._stamp()
        reload = received == signal.SIGHUP or stamp != self._config_stamp
        if reload:
            self._config_stamp = stamp
            self._reload()
            self._listen()
        if reload or slept or received:
            self._poller.hurry(reconcile=slept)
            self._wake_all()
        self._write_health()

    def _wake_all(self) -> None:
        for loop in (self._notifying, self._polling, self._routing, self._sending, self._logins, self._ordering):
            loop.wake()

    def _stamp(self) -> object:
        with suppress(OSError):
            status = self._context.paths.config.stat()
            return status.st_mtime_ns, status.st_size, status.st_ino
        return None

    def _reload(self) -> None:
        context = self._context
        try:
            fresh = config.load(context.paths.config)
            section, environ = fresh.file.forge, context.environ
            # An App finds its installation by the repos.
            moved = fresh.file.github.app_id and list(fresh.repos) != list(context.config.repos)
            if moved or section != context.config.file.forge:
                context.require_server(forges.api_url(section, environ))
                credentials = forges.sign_in(section, environ, fresh.repos)
                context.reconnect(forges.connect(section, environ, credentials, context.forge.limits))
        except Problem as problem:
            context.report("config", f"{problem} The last good config is still in use.")
            return
        context.config = fresh
        context.report("config", "")
        unread = fresh.file.env_file != self._env_file
        context.report("env_file", "env_file is read only at the start. Restart the daemon." if unread else "")
        log.info("reloaded the config")

    def _listen(self) -> None:
        """Polling goes on whether or not this works."""
        self._listening.close()
        try:
            if settings := self._context.config.file.webhook:
                from order_taker.webhook import Listener

                self._listening.enter_context(closing(Listener(settings, self._poll_soon, self._poll_board_soon)))
        except Problem as problem:
            self._context.report("webhook", f"{problem} Then save the config again, or restart.")
        else:
            self._context.report("webhook", "")

    def _poll_soon(self, repo: int, full_name: str) -> None:
        known = self._context.store.machine().repos
        for name, watch in self._poller.watches.items():
            if name == full_name.lower() or (name in known and known[name].id == repo):
                watch.wake()
                self._polling.wake()

    def _poll_board_soon(self) -> None:
        if board := self._poller.board:
            board.wake()
            self._polling.wake()

    def _write_health(self) -> None:
        health = self._context.health
        self._context.report("sign_in", self._context.forge.credentials.problem)
        health.quota, health.ready = self._context.forge.limits.remaining, list(self._context.ready)
        if (content := msgspec.json.encode(health)) != self._written_health:
            with suppress(OSError):
                write_atomically(self._context.paths.health, content, durable=False)
                self._written_health = content
