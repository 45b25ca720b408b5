"""Carries out what the door has let in.

The daemon's own lock on a thread is on its own machine. Here the lock is taken for each request and inherited by each
run, so none is lost with a restart of the worker, or left behind by a daemon that has died.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import structlog

from order_taker import __version__
from order_taker.config import Config
from order_taker.core.steps.placement import PUSH_LEASE
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.fleet import requests, wire
from order_taker.host import api, waits
from order_taker.host.site import clone_problem
from order_taker.system.shortage import is_shortage
from order_taker.worker.door import Arrival, Stale

LOOK_SECONDS, DESCRIBE_SECONDS = 0.02, 1
# A run's supervisor lets go of the thread's lock a moment after its end shows.
LOCK_TRIES = 25
# These go beside whatever else the thread is doing.
UNLOCKED = (api.SteerTurn, api.ReadTip, api.FindSession)
log = structlog.get_logger()


@dataclass
class _Turns:
    lock: threading.Lock = field(default_factory=threading.Lock)
    # When the latest request that had its turn was sent.
    latest: float = -math.inf


@dataclass
class _Lease:
    """The leave to push. One that has lapsed is never renewed, since its threads may have moved meanwhile."""

    until: float = -math.inf


@dataclass
class Desk:
    name: str
    host: api.Host
    config: Callable[[], Config]
    server: Callable[[], str]
    secrets: Callable[[], list[str]]
    clock: Callable[[], float]
    examine: Callable[[requests.Examine], list[tuple[str, str, str]]]
    prepare_visit: Callable[[api.OpenSession], list[str]]
    _lease: _Lease = field(default_factory=_Lease)
    _turns: defaultdict[Key, _Turns] = field(default_factory=lambda: defaultdict(_Turns))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def serve(self, arrival: Arrival) -> bytes:
        lease = self._renew(arrival.heard)

        def may_push() -> bool:
            return self.clock() < lease.until

        token = waits.MAY_PUSH.set(may_push)
        try:
            reply = wire.encode_reply(self._perform(wire.decode_request(arrival.content), arrival), self.secrets())
            wire.pieces(reply)
        except Stale:
            raise
        except Exception as error:
            lost = isinstance(error, api.Cancelled) and not may_push()
            told = api.Busy(f"{self.name} has lost touch with the daemon.") if lost else self._told(error)
            return wire.encode_reply(told, self.secrets())
        finally:
            waits.MAY_PUSH.reset(token)
        return reply

    def _renew(self, heard: float) -> _Lease:
        with self._lock:
            if self.clock() >= self._lease.until:
                self._lease = _Lease()
            self._lease.until = max(self._lease.until, heard + PUSH_LEASE)
            return self._lease

    def _told(self, error: Exception) -> Exception:
        if isinstance(error, api.Cancelled | api.Busy):
            return error
        text = f"On {self.name}: {self.host.ask(api.Redact(str(error)))}"
        if isinstance(error, Problem):
            return type(error)(text) if isinstance(error, api.Failed) else api.Failed(text)
        if is_shortage(error):
            return api.Busy(text)
        log.exception("a request failed")
        return wire.Broke(f"{text} ({type(error).__name__})")

    def _perform(self, request: api.Request[Any], arrival: Arrival) -> Any:
        match request:
            case requests.Describe():
                return self._describe(request, arrival.abandoned)
            case requests.Examine():
                self._require_forge(request.server)
                # Its push is a dry run, and `doctor` must work with no daemon.
                waits.MAY_PUSH.set(None)
                return self.examine(request)
            case requests.PrepareVisit():
                return self.prepare_visit(request.session)
            case api.CollectRun(scope, run):
                # Before its turn, since reviewers run side by side.
                while self.host.ask(api.IsAlive(scope.key, run)):
                    if arrival.abandoned.wait(LOOK_SECONDS):
                        raise api.Cancelled
        # A face names no forge, and reaches none.
        if (own := getattr(request, "scope", None)) and own.server:
            self._require_forge(own.server)
        if not own or isinstance(request, UNLOCKED):
            return self.host.ask(request)
        with self._turn(own.key, arrival), self._locked(own, arrival):
            return self.host.ask(request)

    def _require_forge(self, daemons: str) -> None:
        """git would hand this machine's token to the daemon's forge."""
        if daemons != self.server():
            raise Problem(f"The config is for {self.server()}, and the daemon's for {daemons}. Make them agree.")

    @contextmanager
    def _turn(self, key: Key, arrival: Arrival) -> Iterator[None]:
        """After a partition a repeat can overlap its first try, or even overtake it."""
        with self._lock:
            turns = self._turns[key]
        with turns.lock:
            if arrival.abandoned.is_set() or arrival.sent < turns.latest:
                raise Stale
            turns.latest = arrival.sent
            yield

    @contextmanager
    def _locked(self, scope: api.Scope, arrival: Arrival) -> Iterator[None]:
        for _ in range(LOCK_TRIES):
            if self.host.ask(api.Lock(scope.key, scope.runs)):
                break
            arrival.abandoned.wait(LOOK_SECONDS)
        else:
            raise api.Busy(f"A terminal or an earlier run on {self.name} still has this thread.")
        try:
            yield
        finally:
            self.host.ask(api.Unlock(scope.key))

    def _describe(self, asked: requests.Describe, abandoned: threading.Event) -> requests.Description:
        until = self.clock() + asked.wait
        while True:
            config = self.config()
            repos = tuple(name for name, repo in config.repos.items() if not clone_problem(repo.clone))
            agents = self.host.ask(api.ListAgents())
            sandboxed = tuple(name for name, repo in config.repos.items() if repo.sandbox)
            found = requests.Description(__version__, config.file.max_concurrent_runs, agents, repos, sandboxed)
            if found != asked.known or self.clock() >= until or abandoned.wait(DESCRIBE_SECONDS):
                return found
