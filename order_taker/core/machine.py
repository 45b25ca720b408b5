"""What holds for every thread: the fold of the machine's own stream."""

from msgspec import Struct
from msgspec.structs import replace

from order_taker.config import LOCAL, Agent, Settings
from order_taker.core import events as e
from order_taker.core.ruby_state import RubyRepo
from order_taker.core.values import Key

MACHINE = Key(0, 0)


KEPT_ORDERS = 200


class OrderRecord(Struct, frozen=True):
    id: int
    given: e.OrderGiven
    answer: e.OrderAnswered | None = None
    withdrawn: bool = False

    @property
    def waits(self) -> bool:
        return not (self.answer or self.withdrawn)

    @property
    def number(self) -> int:
        return (self.answer and self.answer.number) or self.given.number

    @property
    def is_opening(self) -> bool:
        """Its issue is in the outbox."""
        return bool(self.answer and not (self.answer.refusal or self.number))


class ChoreRecord(Struct, frozen=True):
    cron: str
    # Its times up to this one are settled.
    since: float
    # Its last order, and the issue that it last opened.
    order: int = 0
    number: int = 0


class Machine(Struct):
    # The API's address, once one has answered.
    server: str = ""
    # By the name in the config, which outlives a rename on GitHub.
    repos: dict[str, e.RepoWatched] = {}
    pins: dict[str, int] = {}
    paused: bool = False
    backlog: int = 0
    # By machine.
    all_holds: dict[str, dict[Agent, e.AgentHeld]] = {}
    version: int = 0
    # By id, the oldest first: all that wait, and the latest of the rest.
    orders: dict[int, OrderRecord] = {}
    # By repo and title.
    chores: dict[tuple[str, str], ChoreRecord] = {}
    ruby: dict[str, RubyRepo] | None = None

    def apply(self, event: e.Event) -> None:
        self.version += 1
        match event:
            case e.RepoWatched():
                self.repos = {name: repo for name, repo in self.repos.items() if name != event.name}
                self.repos[event.name] = event
            case e.ServerRecorded():
                self.server = event.api_url
            case e.RubyStateRead():
                self.ruby = event.repos
            case e.BacklogCounted():
                self.backlog = event.cards
            case e.Paused() | e.Unpaused():
                self.paused = isinstance(event, e.Paused)
            case e.AgentHeld() | e.HoldLifted():
                self.all_holds = self.all_holds | {event.machine: _held(self.all_holds.get(event.machine, {}), event)}
            case e.OrderGiven():
                self._add(event)
            case e.OrderAnswered():
                self._answer(event)
            case e.OrderWithdrawn() if order := self.orders.get(event.order):
                self.orders = self.orders | {order.id: replace(order, withdrawn=True)}
            case e.ChorePassed():
                self._amend_chore(event.repo, event.title, cron=event.cron, since=event.at)
            case e.TakeRequested(repo, number, taken):
                self._add(e.OrderGiven("take", taken.by, 0, repo, number, go=taken.publish))
            case e.TakeAnswered():
                for order in self.waiting:
                    if (order.given.repo, order.number) == (event.repo, event.number):
                        self._answer(e.OrderAnswered(order.id, event.refusal, notes=event.left_out))
            case e.AuthorPinned():
                self.pins = self.pins | {event.handle: event.id}

    @property
    def holds(self) -> dict[Agent, e.AgentHeld]:
        """On the daemon's own machine."""
        return self.all_holds.get(LOCAL, {})

    @property
    def waiting(self) -> list[OrderRecord]:
        return [order for order in self.orders.values() if order.waits]

    def _add(self, given: e.OrderGiven) -> None:
        """Copies, since other threads are reading."""
        over = {one.id for one in list(self.orders.values())[:-KEPT_ORDERS] if not (one.waits or one.is_opening)}
        kept = {key: order for key, order in self.orders.items() if key not in over}
        self.orders = kept | {self.version: OrderRecord(self.version, given)}
        if given.is_chore:
            self._amend_chore(given.repo, given.title, since=given.at, order=self.version)

    def _answer(self, answer: e.OrderAnswered) -> None:
        if order := self.orders.get(answer.order):
            self.orders = self.orders | {order.id: replace(order, answer=answer)}
            if order.given.is_chore and answer.number:
                self._amend_chore(order.given.repo, order.given.title, number=answer.number)

    def _amend_chore(self, repo: str, title: str, **changes: object) -> None:
        self.chores = self.chores | {
            (repo, title): replace(self.chores.get((repo, title), ChoreRecord("", 0)), **changes)
        }

    def repo(self, repo_id: int) -> e.RepoWatched | None:
        return next((repo for repo in reversed(self.repos.values()) if repo.id == repo_id), None)

    def authorized(self, settings: Settings) -> frozenset[int]:
        """Accounts, not logins: anyone can claim a login that was given up."""
        return self._accounts(settings.authorized_authors) - self.review_bots(settings)

    def review_bots(self, settings: Settings) -> frozenset[int]:
        return self._accounts(settings.review_bots)

    def _accounts(self, handles: list[str]) -> frozenset[int]:
        return frozenset(self.pins[handle] for handle in handles if handle in self.pins)


def _held(holds: dict[Agent, e.AgentHeld], event: e.AgentHeld | e.HoldLifted) -> dict[Agent, e.AgentHeld]:
    if isinstance(event, e.AgentHeld):
        return holds | {event.agent: event}
    if event.tentatively and (hold := holds.get(event.agent)):
        return holds | {event.agent: replace(hold, until=0)}
    return {agent: hold for agent, hold in holds.items() if agent != event.agent}
