"""A worker's config as it is now, or else as it last was when it was good, and its sign-in, which serves git alone."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import structlog

from order_taker import config, forges
from order_taker.config import Config
from order_taker.errors import Problem
from order_taker.forge.credentials import Credentials, Token
from order_taker.forge.errors import ForgeError
from order_taker.paths import Paths
from order_taker.system.env_file import adopt

# A user's token is read again this often, since a worker gets no refusal from the forge's API to tell it to.
RENEW_SECONDS = 60
log = structlog.get_logger()


class Setup:
    def __init__(self, paths: Paths, shell: Mapping[str, str]) -> None:
        self._paths, self._lock = paths, threading.Lock()
        self._stamp, self._config = self._stamp_now(), config.load(paths.config)
        self.environ = adopt(self._config, shell)
        self._credentials, self._renewed = self._sign_in(self._config), time.monotonic()
        self._earlier: set[str] = set()

    def _sign_in(self, settings: Config) -> Credentials:
        return forges.sign_in(settings.file.forge, self.environ, settings.repos)

    def _stamp_now(self) -> object:
        with suppress(OSError):
            status = self._paths.config.stat()
            return status.st_mtime_ns, status.st_size, status.st_ino
        return None

    def config(self) -> Config:
        problem = None
        with self._lock:
            if (stamp := self._stamp_now()) != self._stamp:
                try:
                    self._stamp = stamp
                    fresh = config.load(self._paths.config)
                    self._earlier = {*self._earlier, *self._credentials.secrets()}
                    self._credentials, self._config = self._sign_in(fresh), fresh
                except Problem as error:
                    problem = error
        # Outside the lock, since logging redacts, and that asks for the config.
        if problem:
            log.warning(f"{problem} The last good config is still in use.")
        return self._config

    def server(self) -> str:
        """The only one that its token is for."""
        return forges.server_url(forges.api_url(self.config().file.forge, self.environ))

    def token(self) -> str:
        if isinstance(self._credentials, Token) and time.monotonic() > self._renewed + RENEW_SECONDS:
            self._renewed = time.monotonic()
            self._credentials.renew()
        try:
            return self._credentials.token()
        except ForgeError as error:
            raise Problem(f"The worker could not sign in for git. {error}") from None

    def secrets(self) -> list[str]:
        return [*self._earlier, *self._credentials.secrets()]
