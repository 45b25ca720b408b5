"""Watches the pull requests that we opened, for red checks and conflicts. While nothing changes, it costs nothing."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import structlog
from msgspec import Struct

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core.steps.checks import is_looked_after, notice_checks, notice_conflict
from order_taker.core.text.job_logs import plain
from order_taker.core.thread import HOUR, Thread
from order_taker.core.values import FailedCheck
from order_taker.forge.api import Checks
from order_taker.forge.errors import Refused
from order_taker.forge.values import Check, ChecksPage, PullState
from order_taker.poller.failures import MAX_SUMMARY, failures_that_count
from order_taker.poller.routes import Routes

# The time between two looks, in polls and at most in seconds: while news is expected, and otherwise.
OFTEN, SELDOM = (2, 10), (12, 60)
# Checks take a moment to show up after a push.
EXPECTANT_SECONDS = 120
# How long a red check waits for those still running, so that one run is told of them all.
PATIENCE = 60
T = TypeVar("T")
log = structlog.get_logger()


class Known(Struct, omit_defaults=True):
    """What has been read of one pull request. It is stored only together with the events that it accounts for."""

    etag: str = ""
    pull: PullState | None = None
    pages: dict[str, ChecksPage] = {}
    # Our last push and the head that the forge showed after it, and whether that head is an older commit.
    heads: tuple[str, str] = ("", "")
    lagging: bool = False
    # The ids of the red checks last judged, and since when others have been waiting to be.
    judged: list[int] = []
    red_since: float = 0

    @property
    def checks(self) -> list[Check]:
        return [check for page in self.pages.values() for check in page.checks]


@dataclass
class Turn:
    at: float = -math.inf
    # When its checks were last seen to change, and its head.
    changed: float = -math.inf
    pushed: float = -math.inf
    # A refusal costs quota, so each route maps to the thread's version then, and is left until the thread moves on.
    refused: dict[str, int] = field(default_factory=dict)


class PullWatch:
    def __init__(self, context: Context, repo: int, routes: Routes) -> None:
        # The cursor's name is stored, so it stays.
        self._context, self._store, self._name, self._routes = context, context.store, f"upkeep:{repo}", routes
        self._known = self._store.cursor(self._name, dict[int, Known]) or {}
        self._turns: dict[int, Turn] = {}
        # When the next look is wanted.
        self.due = math.inf

    def look(self, checks: Checks, settings: Repo, threads: list[Thread], now: float, complete: bool) -> None:
        """Look at the one pull request that is most overdue. `complete` says that no open thread is missing."""
        wanted = settings.fix_checks or settings.fix_conflicts
        ours = {thread.pull.number: thread for thread in threads if wanted and thread.pull and self._is_ours(thread)}
        if complete:
            self._turns = {number: turn for number, turn in self._turns.items() if number in ours}
            self._save({number: known for number, known in self._known.items() if number in ours})
        due = {number: self._due(number, thread) for number, thread in ours.items()}
        if due and due[number := min(due, key=due.__getitem__)] <= now:
            turn = self._turns[number]
            turn.at = now
            # A look that fails has stored nothing, so it is all read again.
            look = Look(self._context, checks, ours[number], turn)
            self._routes.attempt(f"the checks of #{number}", partial(self._look_at, look, number, settings))
            due[number] = self._due(number, ours[number])
        self.due = min(due.values(), default=math.inf)

    def _is_ours(self, thread: Thread) -> bool:
        return is_looked_after(thread, self._context.account().login)

    def _due(self, number: int, thread: Thread) -> float:
        turn, known = self._turns.setdefault(number, Turn()), self._known.get(number) or Known()
        polls, seconds = OFTEN if self._context.now() < _may_change_until(thread, known, turn) else SELDOM
        return turn.at + min(seconds, polls * self._context.config.file.poll_interval_seconds)

    def _look_at(self, look: "Look", number: int, settings: Repo) -> None:
        before = self._known.get(number) or Known()
        known = deepcopy(before)
        pull = look.current_pull(number, known)
        failures = look.failures(pull, known) if pull and settings.fix_checks else None
        conflicted = pull and settings.fix_conflicts and pull.mergeable is False
        if known.pages != before.pages or known.heads != before.heads:
            look.turn.changed = self._context.now()
        if known.heads != before.heads:
            look.turn.pushed = self._context.now()
        if known == before and not conflicted:
            return
        with self._store.transaction():
            thread = self._store.thread(look.thread.key)
            # A push since the look began has made it stale.
            if not self._is_ours(thread) or thread.pull != look.thread.pull or _pushed(thread) != _pushed(look.thread):
                return
            if pull and failures is not None:
                self._store.append(thread.key, notice_checks(thread, pull.head.sha, failures))
            if pull and conflicted:
                source = f"conflict:{thread.key.slug}:{pull.head.sha}:{pull.base.sha}"
                self._store.change(thread.key, notice_conflict, source)
            if known != before:
                self._store.save_cursor(self._name, self._known | {number: known})
        self._known[number] = known

    def _save(self, known: dict[int, Known]) -> None:
        if known != self._known:
            self._store.save_cursor(self._name, known)
            self._known = known


@dataclass
class Look:
    """One look at one pull request. Each method brings its part of `known` up to date."""

    context: Context
    checks: Checks
    thread: Thread
    turn: Turn

    def current_pull(self, number: int, known: Known) -> PullState | None:
        """None while the forge still shows a head from before our last push."""
        if not (read := self._unless_refused(f"#{number}", partial(self.checks.pull_state, number, known.etag))):
            return None
        known.pull, known.etag = read[0] or known.pull, read[1]
        if not known.pull or known.pull.state != "open":
            return None
        pushed, head = heads = _pushed(self.thread), known.pull.head.sha
        if heads != known.heads:
            known.lagging = pushed not in ("", head) and self._is_behind(head, pushed, known)
            known.heads, known.judged, known.red_since = heads, [], 0
        return None if known.lagging else known.pull

    def _is_behind(self, head: str, pushed: str, known: Known) -> bool:
        try:
            return self.checks.is_behind(head, pushed)
        except Refused:
            # With nothing to compare, the head that was shown before the push is the old one.
            return head == known.heads[1]

    def failures(self, pull: PullState, known: Known) -> tuple[FailedCheck, ...] | None:
        """None when they are as they were."""
        known.pages = self.checks.pages(pull.head.sha, known.pages, self._unless_refused, self._short)
        red = [check for check in known.checks if check.state == "red"]
        ids, now = sorted(check.id for check in red), self.context.now()
        known.red_since = (known.red_since or now) if ids != known.judged else 0
        waiting = red and len(red) < len(known.checks) and now < known.red_since + PATIENCE
        if ids == known.judged or waiting:
            # What failed on another head is over, whatever becomes of this one.
            return () if self.thread.checks and self.thread.checks.head != pull.head.sha else None
        known.judged, known.red_since = ids, 0
        return failures_that_count(self.checks, pull, red, self.context.redact)

    def _short(self, summary: str) -> str:
        return self.context.redact(plain(summary))[:MAX_SUMMARY] if summary else ""

    def _unless_refused(self, route: str, read: Callable[[], T]) -> T | None:
        """None when refused. A fine-grained token may not read check runs, yet may read statuses."""
        if self.turn.refused.get(route) == self.thread.version:
            return None
        try:
            return read()
        except Refused as refusal:
            if route not in self.turn.refused:
                log.warning("cannot watch all of a pull request's checks", route=route, error=str(refusal))
            self.turn.refused[route] = self.thread.version
            return None


def _may_change_until(thread: Thread, known: Known, turn: Turn) -> float:
    """Checks change after a push, and while any is pending. One that has stood still for an hour is stuck."""
    if any(check.state == "running" for check in known.checks):
        return max(thread.updated, turn.changed) + HOUR
    is_unseen = known.heads[0] != _pushed(thread)
    return (thread.updated if is_unseen else turn.pushed) + EXPECTANT_SECONDS


def _pushed(thread: Thread) -> str:
    return thread.workspace.published if thread.workspace else ""
