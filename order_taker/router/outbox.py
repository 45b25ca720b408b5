"""The one door out: paces and retries every write to the forge, and makes none twice."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import structlog

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outcomes import withdraw_proposal
from order_taker.core.records import Outgoing
from order_taker.core.steps.outbox import next_writes
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Key
from order_taker.core.wording import writes
from order_taker.forge.assumptions import SEARCH_INTERVAL, SEARCHES
from order_taker.forge.errors import Outage, OutOfReach, Refused
from order_taker.pacing import Agenda, Bucket, Retry, Turns
from order_taker.router.delivery import Delivered, Delivery
from order_taker.store import StoreError
from order_taker.system.shortage import is_shortage
from order_taker.system.threads import Overlap, Spawn, in_place

# GitHub asks for a second between writes. A few may go at once, so that a reply never waits behind a nicety.
WRITE_INTERVAL, WRITE_BURST = 1.0, 4
MAX_BACKOFF = 30
# A write that has taken this long no longer holds up other threads'.
PATIENCE = 1
# After so many failures, or one that took so long, it no longer holds up its own thread's either.
DELAYED_AFTER, HUNG_SECONDS = 2, 9
log = structlog.get_logger()


@dataclass
class Attempt(Retry):
    searches: int = 0
    failed_at: float = -math.inf
    # Its place among those that are ready, until it is tried.
    turn: int = 0
    # Its repo's name and what `status` calls it, once it has failed.
    trouble: tuple[str, str] | None = None

    @property
    def keeps_failing(self) -> bool:
        return self.failures >= DELAYED_AFTER


class Outbox:
    def __init__(self, context: Context, spawn: Spawn = in_place) -> None:
        self._context, self._store = context, context.store
        self.wake: Callable[[], None] = lambda: None
        self._offered: deque[Key] = deque()
        # The threads whose next write is ready, by whether it is urgent, and those whose next is backing off.
        self._ready: dict[bool, Agenda[Key]] = {True: Agenda(), False: Agenda()}
        self._later: Agenda[Key] = Agenda()
        # Each repo's writes are a line, and those that have failed before are another.
        self._turns: dict[bool, Turns[tuple[int, bool]]] = {True: Turns(), False: Turns()}
        self._attempts: dict[Key, dict[int, Attempt]] = {}
        self._sending: Overlap[tuple[Key, int]] = Overlap(context.steady, PATIENCE, spawn, self._wake)
        self._writes = Bucket(WRITE_INTERVAL, most_debt=WRITE_BURST * WRITE_INTERVAL)

    def _wake(self) -> None:
        self.wake()

    def offer(self, key: Key) -> None:
        self._offered.append(key)
        self.wake()

    def step(self) -> float:
        """Start at most one write. Returns how long to wait before the next call."""
        self._offered.extend(key for key, _ in self._sending.collect())
        if wait := self._context.forge.limits.closed_for:
            return wait
        now, watched = self._context.steady(), self._context.watched()
        self._offered.extend(self._later.take(now))
        while self._offered:
            self._plan(self._offered[0], watched)
            self._offered.popleft()
        urgent = self._ready[True].lowest < math.inf
        if self._ready[urgent].lowest == math.inf:
            return max(0, self._later.lowest - now)
        credit = (WRITE_BURST - 1 if urgent else 1) * WRITE_INTERVAL
        if wait := max(self._sending.wait, self._writes.debt(now) - credit):
            return min(wait, self._later.lowest - now)
        key = self._ready[urgent].first
        # Read again, since it may have been dropped while it waited.
        if item := self._plan(key, watched):
            attempt = self._attempts[key][item.id]
            self._turns[_is_urgent(item, attempt)].serve(attempt.turn)
            attempt.turn = 0
            advance = partial(self._advance, key, item, watched[key.repo], attempt)
            self._offered.append(key)
            self._sending.start((key, item.id), advance)
        return 0

    def _plan(self, key: Key, watched: dict[int, Repo]) -> Outgoing | None:
        """File a thread under its next write, which is returned if it is ready."""
        thread, now = self._store.thread(key), self._context.steady()
        self._forget_ended(thread, watched)
        owed = next_writes(thread, self._context.now()) if key.repo in watched else []
        item, later, ranks = None, math.inf, {}
        # When a comment that is ahead last failed.
        ahead = math.inf
        for one in (action.outgoing for action in owed if isinstance(action, a.Send)):
            attempt = self._attempts.setdefault(key, {}).setdefault(one.id, Attempt())
            # Comments that are all failing are tried in turn, so that they arrive in order when that ends.
            in_turn = not isinstance(one.write, Comment) or attempt.failed_at < ahead
            ahead = attempt.failed_at if isinstance(one.write, Comment) else ahead
            if (key, one.id) in self._sending or not in_turn:
                continue
            if attempt.not_before <= now:
                item, urgent = one, _is_urgent(one, attempt)
                attempt.turn = attempt.turn or self._turns[urgent].next((key.repo, attempt.failures > 0))
                ranks = {urgent: attempt.turn}
                break
            later = min(later, attempt.not_before)
        self._later.put(key, later)
        for urgent, ready in self._ready.items():
            ready.put(key, ranks.get(urgent, math.inf))
        return item

    def _forget_ended(self, thread: Thread, watched: dict[int, Repo]) -> None:
        attempts = self._attempts.pop(thread.key, {})
        for write, attempt in attempts.items():
            if thread.outgoing(write) and thread.key.repo in watched:
                self._attempts.setdefault(thread.key, {})[write] = attempt
            elif attempt.trouble and attempt.trouble[0] in self._context.config.repos:
                self._context.report_trouble(*attempt.trouble, "")

    def _advance(self, key: Key, item: Outgoing, settings: Repo, attempt: Attempt) -> None:
        context, began, ref = self._context, self._context.steady(), f"{settings.name}#{key.number}"
        try:
            try:
                if delivered := self._deliver(key, item, Delivery(context, key, item, settings), attempt):
                    self._record(key, delivered)
            except Refused as refusal:
                log.warning("a write was refused", thread=ref, error=str(refusal))
                self._report(key, item, settings, attempt, refusal)
                context.conclude(key, settings, e.WriteRefused(item.id, context.redact(str(refusal))))
        except Exception as error:
            if not (isinstance(error, Outage) or is_shortage(error)):
                log.exception("a write will be tried again", thread=ref)
            attempt.failed_at = context.steady()
            attempt.fail(attempt.failed_at, MAX_BACKOFF, attempt.failed_at - began, context.forge.answers)
            self._report(key, item, settings, attempt, error)
            lasts = attempt.keeps_failing or attempt.failed_at - began >= HUNG_SECONDS
            if lasts and not (item.delayed or isinstance(error, OutOfReach) or is_shortage(error)):
                self._delay(key, item, settings, error)

    def _report(self, key: Key, item: Outgoing, settings: Repo, attempt: Attempt, error: Exception) -> None:
        where = "" if isinstance(item.write, Comment) else f" for #{key.number}" * bool(key.number)
        attempt.trouble = settings.name, f"write {writes.name(item.write)}{where}"
        self._context.report_trouble(*attempt.trouble, str(error) or type(error).__name__)

    def _delay(self, key: Key, item: Outgoing, settings: Repo, error: Exception) -> None:
        """While nothing gets through, letting others pass would only shuffle them."""
        context = self._context
        with suppress(Outage, StoreError):
            context.open(key.repo).reach()
            context.conclude(key, settings, e.WriteDelayed(item.id, context.redact(str(error))))

    def _deliver(self, key: Key, item: Outgoing, delivery: Delivery, attempt: Attempt) -> Delivered | None:
        """Creating has no idempotency key, and even a 500 can have created. So record the intent, and search."""
        if item.in_doubt and attempt.searches < SEARCHES:
            if delivered := delivery.find():
                return delivered
            attempt.searches += 1
            if attempt.searches < SEARCHES:
                attempt.not_before = self._context.steady() + SEARCH_INTERVAL
            return None
        if item.withdrawn:
            return Delivered(partial(withdraw_proposal, write=item.id))
        if item.write.creates and not item.in_doubt:
            self._store.append(key, [e.WriteAttempted(item.id)])
        attempt.searches = 0
        self._writes.spend(self._context.steady())
        return delivery.send()

    def _record(self, key: Key, delivered: Delivered) -> None:
        with self._store.transaction():
            # Naming the comment as the event's source is what tells intake that it is ours.
            unseen = delivered.source and not self._store.seen(delivered.source)
            self._store.change(key, delivered.events, delivered.source if unseen else None)
            delivered.besides()


def _is_urgent(item: Outgoing, attempt: Attempt) -> bool:
    """What keeps failing must not use up the burst that is kept for replies."""
    return item.write.urgent and not attempt.keeps_failing
