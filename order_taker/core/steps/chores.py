"""When a chore's issue is owed."""

from order_taker.config import cron
from order_taker.config.settings import Chore
from order_taker.core import events as e
from order_taker.core.machine import Machine

BY_THE_CLOCK = "a chore"


def next_time(machine: Machine, repo: str, chore: Chore, now: float) -> float:
    """In the past when one was missed. Several that were missed are one."""
    known = machine.chores.get((repo, chore.title))
    return cron.parse(chore.cron).after(min(known.since, now) if known and known.cron == chore.cron else now)


def owed(machine: Machine, repo: str, chore: Chore, now: float, last_is_open: bool) -> list[e.Event]:
    known, passed = machine.chores.get((repo, chore.title)), e.ChorePassed(repo, chore.title, chore.cron, now)
    if not known or known.cron != chore.cron:
        return [passed]
    if next_time(machine, repo, chore, now) > now:
        return []
    order = machine.orders.get(known.order)
    if last_is_open or (order and (order.waits or order.is_opening)):
        return [passed]
    return [e.OrderGiven("new", BY_THE_CLOCK, now, repo, text=chore.body, title=chore.title, is_chore=True)]
