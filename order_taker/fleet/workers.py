"""One process's connection to the workers."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from order_taker.config import Config
from order_taker.errors import Problem
from order_taker.fleet.installed import server_of
from order_taker.fleet.remote import RemoteHost
from order_taker.host import api

if TYPE_CHECKING:
    from order_taker.fleet.engine import Caller


class Workers:
    def __init__(self, config: Callable[[], Config], secrets: Callable[[], list[str]]) -> None:
        self._config, self._secrets = config, secrets
        self._hosts: dict[str, RemoteHost] = {}
        self._caller: Caller | None = None
        self._lock = threading.Lock()

    def host(self, name: str) -> RemoteHost:
        return self._hosts.setdefault(name, RemoteHost(name, self._call, self._secrets))

    def _call(self, name: str, request: bytes) -> Future[bytes]:
        """It follows a change of `temporal` in the config."""
        with self._lock:
            try:
                config = self._config()
                if not self._caller or self._caller.server.settings != config.file.temporal:
                    self.close()
                    server = server_of(config)
                    from order_taker.fleet.engine import Caller

                    self._caller = Caller(server)
            except Problem as problem:
                raise api.Away(str(problem)) from None
            return self._caller.call(name, request)

    def close(self) -> None:
        for host in list(self._hosts.values()):
            host.give_up()
        if caller := self._caller:
            self._caller = None
            caller.close()
