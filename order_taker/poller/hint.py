"""Reads one list for all repos, and wakes those that it shows. It is never the only way that something is heard."""

import math
from collections.abc import Collection
from datetime import datetime

import structlog

from order_taker.context import Context
from order_taker.forge.api import Hint
from order_taker.forge.assumptions import HINT_SLOW_SECONDS
from order_taker.forge.errors import ForgeError, Refused
from order_taker.health import some
from order_taker.pacing import Allowance, Retry
from order_taker.poller import intervals
from order_taker.poller.sightings import Sightings
from order_taker.poller.watch import Watch

HOUR = 3600
# Charged reads in any hour. In busy organizations the list changes all the time.
BUDGET = 200
MAX_BACKOFF = 300
# Off a VPN, everything is answered 403 for a moment.
MAX_REFUSALS = 3
CURSOR = "hint"
NOTICE = "Polling {repos} separately, because {forge}'s list of issues across repos {why}."
CLOSED = "{}'s rate limit was reached, so polling waits until {:%H:%M}."
log = structlog.get_logger()


class HintWatch:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self.due = -math.inf
        self._memo = self._store.cursor(CURSOR, str) or ""
        self._budget, self._retry = Allowance(BUDGET, HOUR), Retry()
        self._sightings, self._is_trusted = Sightings(0), False

    def hurry(self) -> None:
        now = self._context.steady()
        self.due = min(self.due, now + self._budget.wait(now))

    def poll(self, hint: Hint, watches: Collection[Watch]) -> None:
        """Each good read lets the repos rest until a little after the next is due, so a hang ends that by itself."""
        context, began = self._context, self._context.steady()
        doubted: list[Watch] = []
        try:
            doubted = self._read(hint, watches)
        except Exception as error:
            if not isinstance(error, ForgeError):
                log.exception("a read of the hint failed")
            why = self._fail(began, f"could not be read ({str(error).rstrip('.')})")
            if isinstance(error, Refused) and (error.status != 403 or self._retry.failures >= MAX_REFUSALS):
                self.due = began + HOUR
        else:
            why = self._plan(began, sum(watch.active for watch in watches))
        if wait := self._budget.wait(context.steady()):
            self.due = max(self.due, context.steady() + wait)
            why = why or f"has spent its {BUDGET} requests for the hour"
        self._is_trusted = not why
        for watch in watches:
            watch.hinted_until = -math.inf if why or watch in doubted else self.due + HINT_SLOW_SECONDS
        names = some([watch.name for watch in doubted])
        if wait := context.forge.limits.closed_for:
            self._report(CLOSED.format(context.forge.title, datetime.fromtimestamp(context.now() + wait)))
        elif why or not doubted:
            self._report(why and NOTICE.format(forge=context.forge.title, repos="each repo", why=why))
        else:
            self._report(NOTICE.format(forge=context.forge.title, repos=names, why="missed a change there"))

    def _read(self, hint: Hint, watches: Collection[Watch]) -> list[Watch]:
        """Returns those that cannot be left to it."""
        glance = None
        try:
            glance = hint.read(self._memo)
        finally:
            if hint.is_charged and not (glance and glance.changes is None):
                self._budget.spend(self._context.steady())
        if not self._is_trusted:
            self._sightings.resume(glance.time)
        news = self._sightings.see(glance.changes, glance.time)
        for watch in watches:
            if watch.repo in news.repos:
                watch.nudge()
            elif news.overflowed or not self._is_trusted:
                watch.stir()
        if glance.memo != self._memo:
            # Kept only so that a restart is free. Every repo is polled then, so it can hide nothing.
            self._memo = glance.memo
            self._store.save_cursor(CURSOR, self._memo)
        doubted = self._sightings.doubted({watch.repo: watch.latest for watch in watches})
        return [watch for watch in watches if watch.repo in doubted]

    def _plan(self, began: float, conversations: int) -> str:
        if self._context.steady() - began > HINT_SLOW_SECONDS:
            return self._fail(began, "is slow")
        self._retry = Retry()
        self.due = began + intervals.hint(self._context.config.file.poll_interval_seconds, conversations)
        return ""

    def _fail(self, began: float, why: str) -> str:
        now, setting = self._context.steady(), self._context.config.file.poll_interval_seconds
        self._retry.fail(now, MAX_BACKOFF, now - began, self._context.forge.answers)
        self.due = max(self._retry.not_before, now + setting)
        return self._context.redact(why)

    def _report(self, notice: str) -> None:
        if notice and notice != self._context.health.hint:
            log.info(notice)
        self._context.health.hint = notice
