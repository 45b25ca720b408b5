"""Keeps an order and what it did to its thread together."""

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.intake.given import comes_too_soon, obey
from order_taker.core.machine import MACHINE, OrderRecord
from order_taker.core.outlook import Machines
from order_taker.core.values import Key
from order_taker.store.log import Store


def key_of(store: Store, repo: str, number: int) -> Key | None:
    """None for an issue that is not opened yet, and for a repo that GitHub has not been asked about."""
    known = store.machine().repos.get(repo)
    return store.owner(known.id, number) if known and number else None


def waiting_on(store: Store, key: Key | None) -> list[OrderRecord]:
    return [one for one in store.machine().waiting if key and key_of(store, one.given.repo, one.number) == key]


def ready_on(store: Store, key: Key) -> list[OrderRecord]:
    """Those that the loops hold back for. None while the first itself waits for the loops."""
    waiting = waiting_on(store, key)
    return [] if waiting and comes_too_soon(store.thread(key), waiting[0].given) else waiting


def record(store: Store, given: e.OrderGiven) -> OrderRecord:
    with store.transaction():
        store.append(MACHINE, [given])
        return store.machine().orders[store.machine().version]


def carry_out(store: Store, order: OrderRecord, key: Key, settings: Repo, machines: Machines | None = None) -> None:
    """For one that needs nothing of GitHub. It raises `Problem` to refuse, having stored nothing."""
    with store.transaction():
        store.append(key, obey(store.thread(key), settings, order.given, store.clock(), machines))
        store.append(MACHINE, [e.OrderAnswered(order.id, position=store.thread(key).version)])
