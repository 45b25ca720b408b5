"""Reads one list for all repos, and wakes those that it shows. It is never the only way that something is heard."""

import math
from collections.abc import Collection
from datetime import datetime

import structlog

from order_taker.context import Context
from order_taker.github import recent
from order_taker.github.errors import GitHubError, Refused
from order_taker.health import some
from order_taker.pacing import Allowance, Retry
from order_taker.poller import intervals
from order_taker.poller.sightings import Sightings
from order_taker.poller.watch import Watch

HOUR = 3600
# Charged reads in any hour. In busy organizations the list changes all the time.
BUDGET = 200
# An answer that takes longer than this is no quicker than a repo's own poll.
SLOW_SECONDS = 3
MAX_BACKOFF = 300
# Off a VPN, everything is answered 403 for a moment.
MAX_REFUSALS = 3
CURSOR = "hint"
NOTICE = "Polling {repos} separately, because GitHub's list of issues across repos {why}."
CLOSED = "GitHub's rate limit was reached, so polling waits until {:%H:%M}."
log = structlog.get_logger()


class HintWatch:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self.due = -math.inf
        self._etag = self._store.cursor(CURSOR, str) or ""
        self._budget, self._retry = Allowance(BUDGET, HOUR), Retry()
        self._sightings, self._is_trusted = Sightings(0), False

    def hurry(self) -> None:
        now = self._context.steady()
        self.due = min(self.due, now + self._budget.wait(now))

    def poll(self, watches: Collection[Watch]) -> None:
        """Each good read lets the repos rest until a little after the next is due, so a hang ends that by itself."""
        context, began = self._context, self._context.steady()
        doubted: list[Watch] = []
        try:
            doubted = self._read(watches)
        except Exception as error:
            if not isinstance(error, GitHubError):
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
            watch.hinted_until = -math.inf if why or watch in doubted else self.due + SLOW_SECONDS
        names = some([watch.name for watch in doubted])
        if wait := context.client.limits.closed_for:
            self._report(CLOSED.format(datetime.fromtimestamp(context.now() + wait)))
        elif why or not doubted:
            self._report(why and NOTICE.format(repos="each repo", why=why))
        else:
            self._report(NOTICE.format(repos=names, why="missed a change there"))

    def _read(self, watches: Collection[Watch]) -> list[Watch]:
        """Returns those that cannot be left to it."""
        response = None
        try:
            response = self._context.client.get(recent.URL, self._etag)
        finally:
            if not response or response.status != 304:
                self._budget.spend(self._context.steady())
        page = None if response.status == 304 else recent.changes(response)
        if not self._is_trusted:
            self._sightings.resume(response.time)
        news = self._sightings.see(page, response.time)
        for watch in watches:
            if watch.repo in news.repos:
                watch.nudge()
            elif news.overflowed or not self._is_trusted:
                watch.stir()
        if page is not None:
            # Kept only so that a restart is free. Every repo is polled then, so it can hide nothing.
            self._etag = response.headers.get("etag", "")
            self._store.save_cursor(CURSOR, self._etag)
        doubted = self._sightings.doubted({watch.repo: watch.latest for watch in watches})
        return [watch for watch in watches if watch.repo in doubted]

    def _plan(self, began: float, conversations: int) -> str:
        if self._context.steady() - began > SLOW_SECONDS:
            return self._fail(began, "is slow")
        self._retry = Retry()
        self.due = began + intervals.hint(self._context.config.file.poll_interval_seconds, conversations)
        return ""

    def _fail(self, began: float, why: str) -> str:
        now, setting = self._context.steady(), self._context.config.file.poll_interval_seconds
        self._retry.fail(now, MAX_BACKOFF, now - began, self._context.client.answers)
        self.due = max(self._retry.not_before, now + setting)
        return self._context.redact(why)

    def _report(self, notice: str) -> None:
        if notice and notice != self._context.health.hint:
            log.info(notice)
        self._context.health.hint = notice
