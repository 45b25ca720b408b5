"""Every host that a process can ask: this machine, and the workers. With no worker it imports nothing for them."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from order_taker.config import LOCAL, Config
from order_taker.core.outlook import Presence
from order_taker.host import api
from order_taker.system.environment import credentials_in
from order_taker.system.threads import in_background

if TYPE_CHECKING:
    from order_taker.fleet.visiting import Terminal
    from order_taker.fleet.workers import Workers

# How long a face waits for a worker that has taken its request up.
PATIENCE = 30


class _Door(NamedTuple):
    asking: Callable[[api.Request[Any]], Any]

    def ask(self, request: api.Request[api.Reply]) -> api.Reply:
        reply: api.Reply = self.asking(request)
        return reply


class Machines:
    """A request with a scope goes to the thread's machine, and any other to this one.

    A process that drives threads watches the workers, and is told `Away` at once. A face is told `Failed`.
    """

    def __init__(
        self,
        local: api.Host,
        environ: Mapping[str, str],
        config: Callable[[], Config],
        secrets: Callable[[], list[str]],
        clock: Callable[[], float] | None = None,
    ) -> None:
        """With a `clock`, it watches."""
        self._local, self._environ, self._config, self._secrets, self._clock = local, environ, config, secrets, clock
        # Replaced whole at each change.
        self.presence: dict[str, Presence] = {}
        self.on_change: Callable[[str, Presence], None] = lambda *_: None
        self._workers: Workers | None = None
        self._terminal: Terminal | None = None
        self._glances: dict[tuple[str, float], api.Host] = {}
        self._lock = threading.RLock()
        # Each is set to end that watch.
        self._watches: dict[str, threading.Event] = {}

    def ask(self, request: api.Request[api.Reply]) -> api.Reply:
        reply: api.Reply = self._route(request)
        return reply

    def _route(self, request: api.Request[Any]) -> Any:
        scope: api.Scope | None = getattr(request, "scope", None)
        match request:
            case api.OpenSession() if request.scope.machine != LOCAL:
                from order_taker.fleet.visiting import Terminal

                self._terminal = Terminal(self._environ)
                return self._terminal.open(self.on(request.scope.machine), request)
            case api.Cancel() if self._terminal:
                return self._terminal.end()
        return self.on(scope.machine if scope else LOCAL).ask(request)

    def on(self, machine: str) -> api.Host:
        return self._local if machine == LOCAL else _Door(partial(self._ask_worker, machine))

    def at_a_glance(self, machine: str, patience: float = 0) -> api.Host:
        """For a loop or a screen. It waits for a worker no longer than `patience`, and then raises `Pending`."""
        if machine == LOCAL:
            return self._local
        from order_taker.fleet.glances import Glances

        return self._glances.setdefault((machine, patience), Glances(machine, self.on(machine), patience))

    def tell(self, machine: str, request: api.Request[None]) -> None:
        """A worker may never get it, so the caller says it again for as long as it is owed."""
        with suppress(*(() if machine == LOCAL else (api.Failed, api.Away))):
            self.at_a_glance(machine).ask(request)

    def _ask_worker(self, machine: str, request: api.Request[Any]) -> Any:
        host = self._connection().host(machine)
        if self._clock:
            self.watch([machine])
            if (presence := self.presence.get(machine, Presence())).state == "away":
                raise api.Away(presence.cause)
            return host.ask(request)
        try:
            # That one waits for a run to end.
            return host.ask(request, None if isinstance(request, api.FindSession) else PATIENCE)
        except api.Away as away:
            raise api.Failed(str(away)) from None

    def _connection(self) -> "Workers":
        with self._lock:
            if not self._workers:
                from order_taker.fleet.workers import Workers

                self._workers = Workers(self._config, lambda: [*self._secrets(), *credentials_in(self._environ)])
            return self._workers

    def watch(self, machines: Iterable[str]) -> None:
        for machine in machines:
            if machine != LOCAL and machine not in self.presence:
                with self._lock:
                    if machine not in self.presence:
                        over = self._watches[machine] = threading.Event()
                        in_background(partial(self._watch, machine, over))
                        self.presence = self.presence | {machine: Presence()}

    def forget(self, machine: str) -> None:
        with self._lock:
            self._watches[machine].set()
            self.presence = {name: one for name, one in self.presence.items() if name != machine}

    def _watch(self, machine: str, over: threading.Event) -> None:
        from order_taker.fleet.watching import watch

        def tell(presence: Presence) -> None:
            with self._lock:
                if over.is_set():
                    return
                self.presence = self.presence | {machine: presence}
            self.on_change(machine, presence)

        watch(self._connection().host(machine), self._clock or time.time, tell, over)

    def close(self) -> None:
        for over in self._watches.values():
            over.set()
        if self._workers:
            self._workers.close()
