"""Wires a worker together. It can be killed at any instant, so stopping is just exiting."""

import os
import shutil
import signal
import sys
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial

import structlog

from order_taker import __version__, config
from order_taker.errors import Problem
from order_taker.fleet.installed import server_of
from order_taker.fleet.machines import PATIENCE
from order_taker.fleet.requests import Describe, Examine
from order_taker.fleet.workers import Workers
from order_taker.host import api
from order_taker.hosts import local_host
from order_taker.logs import configure_logs
from order_taker.pacing import SteadyClock
from order_taker.paths import Paths
from order_taker.system import locks
from order_taker.system.environment import credentials_in
from order_taker.system.files import write_atomically
from order_taker.system.memory import share_one_heap
from order_taker.system.shortage import allow_more_descriptors
from order_taker.worker import visits
from order_taker.worker.desk import Desk
from order_taker.worker.door import Door
from order_taker.worker.setup import Setup

Examining = Callable[[Paths, Mapping[str, str], Examine], list[tuple[str, str, str]]]
log = structlog.get_logger()


def desk_of(name: str, paths: Paths, setup: Setup, examine: Examining, clock: Callable[[], float]) -> Desk:
    paths.make_private()
    return Desk(
        name,
        local_host(paths, setup.environ, setup.config, setup.token, setup.secrets),
        setup.config,
        setup.server,
        lambda: [*setup.secrets(), *credentials_in(setup.environ)],
        clock,
        partial(examine, paths, setup.environ),
        partial(visits.prepare, name, paths, setup.environ),
    )


def _disk(name: str, paths: Paths, setup: Setup) -> str:
    """A worker is given one at its first start, unless another already answers to its name."""
    if not (file := paths.state / "disk").exists():
        if server_of(setup.config()).was_polled(name):
            with closing(Workers(setup.config, setup.secrets)) as connection, suppress(api.Away):
                connection.host(name).ask(Describe(), PATIENCE)
                raise Problem(f"A worker named {name} already runs on another machine. Give this one another name.")
        write_atomically(file, uuid.uuid4().hex.encode())
    return file.read_text()


def run(name: str, paths: Paths, examine: Examining) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        # Runs stay alive under their supervisors, for the next worker to adopt.
        signal.signal(number, lambda *_: os._exit(0))
    # The config is read again whenever it changes.
    signal.signal(signal.SIGHUP, lambda *_: None)
    allow_more_descriptors()
    share_one_heap()
    server = server_of(config.load(paths.config))
    setup, clock, own = Setup(paths, os.environ), SteadyClock(time.time), paths.of_worker(name)
    if not shutil.which("git", path=setup.environ.get("PATH")):
        raise Problem("git is not on PATH. Install it.")
    paths.make_private()
    desk = desk_of(name, own, setup, examine, clock)
    if locks.acquire(locks.daemon_lock(own)) is None:
        raise Problem(f"A worker named {name} is already running on this machine. Stop it first, or leave it be.")
    disk = _disk(name, own, setup)
    colors = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    configure_logs(own.log, lambda text: desk.host.ask(api.Redact(text)), colors)
    log.info("started", version=__version__, worker=name, key=server.seal.fingerprint)
    reported: str | None = None

    def report(problem: str) -> None:
        nonlocal reported
        if problem != reported:
            log.warning(problem) if problem else log.info("connected", address=server.settings.address)
        reported = problem

    from order_taker.fleet.engine import serve

    serve(server, name, Door(name, disk, clock, desk.serve).answer, report)
