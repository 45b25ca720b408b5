"""The latest orders, and what became of each."""

from typing import NamedTuple

from order_taker.core import events as e
from order_taker.core.digests.outcomes import Outcome, before_its_thread, in_its_thread
from order_taker.core.machine import OrderRecord
from order_taker.core.values import Key
from order_taker.health import going_on, read_health
from order_taker.store.orders import key_of
from order_taker.system.presence import daemon_pid
from order_taker.views.backend import Backend

VERBS = {"take": "Take", "new": "New issue", "say": "Say", "stop": "Stop", "cleanup": "Clean up", "publish": "Publish"}


class Row(NamedTuple):
    order: OrderRecord
    outcome: Outcome
    # Whether it has a thread to open.
    has_thread: bool

    @property
    def mode(self) -> str:
        given = self.order.given
        if given.kind == "take":
            return "Take, and publish" if given.go else "Take, as a dry run"
        if given.kind == "new":
            return "Chore" if given.is_chore else "New issue, and start work" if given.go else "New issue"
        return f"{VERBS[given.kind]} {given.text[:7] * (given.kind == 'publish')}".strip()

    @property
    def words(self) -> str:
        given = self.order.given
        return given.title or given.text * (given.kind == "say")


class OrderList:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # Each outcome, with the version of the thread that it was read from.
        self._known: dict[int, tuple[int, Outcome]] = {}

    def rows(self, limit: int, thread: Key | None = None) -> list[Row]:
        """The newest first. None that waits is left out."""
        store = self._backend.store
        orders = store.machine().orders
        self._known = {order: known for order, known in self._known.items() if order in orders}
        keyed = ((order, key_of(store, order.given.repo, order.number)) for order in reversed(orders.values()))
        chosen = [(order, key) for order, key in keyed if thread in (None, key)]
        return [self._row(order, key) for index, (order, key) in enumerate(chosen) if index < limit or order.waits]

    def _row(self, order: OrderRecord, key: Key | None) -> Row:
        outcome = before_its_thread(order) or (key and self._read(order, key)) or Outcome("done")
        if not outcome.is_final:
            outcome = outcome._replace(text=" ".join(filter(None, [outcome.text, self._hindrance(order, key)])))
        is_watched = order.given.repo in self._backend.repos()
        return Row(order, outcome, bool(key and is_watched and self._backend.store.thread(key).enrolled))

    def _read(self, order: OrderRecord, key: Key) -> Outcome:
        store, (version, known) = self._backend.store, self._known.get(order.id, (0, Outcome("waiting")))
        if not known.is_final and version != store.thread(key).version:
            assert order.answer
            entries = store.entries(key)
            # An earlier release did not say where a take began.
            taken = (count for count, entry in enumerate(entries, 2) if isinstance(entry.event, e.Taken))
            known = in_its_thread(
                order, key, entries, order.answer.position or max(taken, default=0), self._backend.forge
            )
            self._known[order.id] = len(entries), known
        return known

    def _hindrance(self, order: OrderRecord, key: Key | None) -> str:
        backend = self._backend
        if not daemon_pid(backend.paths):
            return "No daemon is running."
        if not (health := read_health(backend.paths).repos.get(order.given.repo)):
            return ""
        if key and not order.waits:
            return (
                health.troubles.get(going_on(key.number), "")
                or "The daemon is paused." * backend.store.machine().paused
            )
        return health.summary
