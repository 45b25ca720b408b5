"""Carries out the orders that wait, in the order given, and gives those of the chores."""

import math

from order_taker.config import Repo
from order_taker.config.settings import Chore
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake.given import comes_too_soon
from order_taker.core.intake.opening import check, issue_of
from order_taker.core.machine import MACHINE, OrderRecord
from order_taker.core.steps import chores
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.forge.errors import ForgeError, Outage, Refused
from order_taker.poller import taking
from order_taker.poller.identity import identify
from order_taker.store import orders

RETRY_SECONDS, SOON_SECONDS = 10, 0.25
# A timer does not count the time that the machine sleeps, nor a change of zone.
LOOK_SECONDS = 60


def step(context: Context) -> float:
    """Returns how long until it should be called again."""
    waits = [
        _chore(context, settings, chore) for settings in context.config.repos.values() for chore in settings.chores
    ]
    return min([answer_waiting(context), *waits])


def answer_waiting(context: Context, only: Key | None = None) -> float:
    """One that must go on waiting holds back the later ones on its thread, and no other."""
    store, stuck = context.store, dict[object, float]()
    for order in orders.waiting_on(store, only) if only else store.machine().waiting:
        whose = orders.key_of(store, order.given.repo, order.number) or (order.given.repo, order.number)
        try:
            if whose in stuck:
                continue
            if isinstance(whose, Key) and comes_too_soon(store.thread(whose), order.given):
                stuck[whose] = SOON_SECONDS
            else:
                _answer(context, order)
        except Outage:
            stuck[whose] = RETRY_SECONDS
        except (ForgeError, Problem) as error:
            ref = f"{order.given.repo}#{order.number}".removesuffix("#0")
            cause = str(error) if isinstance(error, Problem) else taking.unreadable(context, ref, error)
            store.append(MACHINE, [e.OrderAnswered(order.id, refusal=cause)])
    return min(stuck.values(), default=math.inf)


def _answer(context: Context, order: OrderRecord) -> None:
    store, given = context.store, order.given
    if not (settings := context.config.repos.get(given.repo)):
        raise Problem(f"{given.repo} is no longer watched. Add it to the config again.")
    if given.kind == "take":
        taking.answer(context, settings, order)
        return
    repo = store.machine().repos.get(given.repo) or identify(context, settings, polling=False)
    with store.transaction():
        if not store.machine().orders[order.id].waits:
            return
        if given.kind == "new":
            check(given, settings, {})
            # No thread has a number yet, so the write goes in the repo's own outbox.
            store.append(Key(repo.id, 0), [e.WriteQueued(issue_of(order.id, given))])
            store.append(MACHINE, [e.OrderAnswered(order.id)])
        else:
            orders.carry_out(store, order, store.owner(repo.id, given.number), settings, context.machines())


def _chore(context: Context, settings: Repo, chore: Chore) -> float:
    store, now = context.store, context.now()
    try:
        is_open = chores.next_time(store.machine(), settings.name, chore, now) <= now and _is_open(
            context, settings, chore
        )
    except ForgeError:
        return RETRY_SECONDS
    store.append(MACHINE, chores.owed(store.machine(), settings.name, chore, now, is_open))
    return min(LOOK_SECONDS, chores.next_time(store.machine(), settings.name, chore, now) - now)


def _is_open(context: Context, settings: Repo, chore: Chore) -> bool:
    """The forge is asked, since after a sleep the poller has yet to catch up."""
    machine = context.store.machine()
    if not (number := machine.chores[settings.name, chore.title].number):
        return False
    try:
        return not context.open(machine.repos[settings.name].id).subject(number).closed_at
    except Refused as refusal:
        if not refusal.is_missing:
            raise
        return False
