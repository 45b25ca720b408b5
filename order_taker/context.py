"""What the daemon's loops share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import structlog

from order_taker.config import Config, Repo
from order_taker.core.activity import Account
from order_taker.core.redaction import redact
from order_taker.core.thread import Thread
from order_taker.github.client import Client
from order_taker.github.credentials import server_url
from order_taker.github.reads import account
from order_taker.github.writes import Writer
from order_taker.health import Health
from order_taker.host.environment import without_tokens
from order_taker.host.git import Origin
from order_taker.host.site import Site
from order_taker.paths import Paths
from order_taker.store import Store

log = structlog.get_logger()


@dataclass
class Context:
    config: Config
    paths: Paths
    store: Store
    client: Client
    environ: Mapping[str, str]
    health: Health = field(default_factory=Health)
    _account: Account | None = None

    def now(self) -> float:
        return self.store.clock()

    def account(self) -> Account:
        if not self._account:
            self._account = account(self.client)
            self.health.account = self._account.login
        return self._account

    def reconnect(self, client: Client) -> None:
        self.client, self._account = client, None

    def watched(self) -> dict[int, Repo]:
        """The settings of each configured repo that GitHub has been asked about, by its id."""
        known = self.store.machine().repos
        return {known[name].id: settings for name, settings in self.config.repos.items() if name in known}

    def name(self, repo: int) -> str:
        """What GitHub calls it now."""
        known = self.store.machine().repo(repo)
        assert known
        return known.full_name

    def github(self, repo: int) -> Writer:
        return Writer(self.client, self.name(repo))

    def site(self, thread: Thread, settings: Repo) -> Site:
        credentials = self.client.credentials
        origin = Origin(server_url(self.client.api_url), self.name(thread.key.repo), credentials.token)
        return Site(thread.key, settings, self.paths, without_tokens(self.environ, credentials.secrets()), origin)

    def redact(self, text: str) -> str:
        return redact(text, self.client.credentials.secrets())

    def report(self, subject: str, problem: str) -> None:
        """Note a problem for `status`, or with no text that it is over. Only changes are logged."""
        problems = {key: text for key, text in self.health.problems.items() if key != subject}
        if problem and problem != self.health.problems.get(subject):
            log.warning(problem, subject=subject)
        self.health.problems = problems | ({subject: self.redact(problem)} if problem else {})
