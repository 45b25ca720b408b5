"""Chooses which repo to poll next, so that all of them together stay inside the forge's limits."""

import math
from collections.abc import Callable
from functools import partial

import structlog

from order_taker.config import LOCAL, Config, Repo
from order_taker.context import Context
from order_taker.forge.errors import ForgeError, NoRepo, Outage
from order_taker.health import RepoHealth
from order_taker.host import api
from order_taker.pacing import Retry, backoff
from order_taker.poller.board import BoardWatch
from order_taker.poller.hint import HintWatch
from order_taker.poller.identity import pin_authors
from order_taker.poller.watch import Watch
from order_taker.system.shortage import is_shortage
from order_taker.system.threads import Overlap, Spawn, in_place

# How far ahead of the steady request rate a repo with a conversation may go.
ACTIVE_CREDIT = 3
# A poll that has taken this long no longer holds up the next repo's.
PATIENCE = 0.25
MAX_BACKOFF = {True: 30, False: 300}
# How long a repo's poll may be overdue before the board and the hint wait for it.
STARVED = 2
log = structlog.get_logger()


class Poller:
    def __init__(self, context: Context, spawn: Spawn = in_place) -> None:
        self._context = context
        # From here on, no thread begins anything until a poll has checked it.
        context.unchecked = {}
        self.wake: Callable[[], None] = lambda: None
        self._polls: Overlap[Watch | BoardWatch | HintWatch] = Overlap(context.steady, PATIENCE, spawn, self._wake)
        self.watches: dict[str, Watch] = {}
        self.board: BoardWatch | None = None
        self._hint = HintWatch(context)
        self._position = context.store.position()
        self._config: Config | None = None
        self._failures = 0
        self._quiets_turn = False
        # Those that were read since a repo last was.
        self._served: set[BoardWatch | HintWatch] = set()

    def _wake(self) -> None:
        self.wake()

    def step(self) -> float:
        """Poll at most one repo, the board and the hint. Returns how long to wait before the next call."""
        self._polls.collect()
        limits = self._context.forge.limits
        if wait := limits.closed_for:
            return wait
        if self._config is not self._context.config and (wait := self._adopt_config()):
            return wait
        self._stir()
        return min(self._step_repos(), self._step_board(), self._step_hint())

    def _stir(self) -> None:
        """A thread that moved with no word on the forge, as by a command or a card, may be waiting to be read."""
        keys, self._position = self._context.store.changed_since(self._position)
        if repos := {key.repo for key in keys}:
            for watch in self.watches.values():
                if watch.repo in repos:
                    watch.stir()

    def _step_board(self) -> float:
        return self._step_beside(self.board, self.board.poll) if self.board else math.inf

    def _step_hint(self) -> float:
        if not (hint := self._context.forge.hint):
            self._context.health.hint = ""
            return math.inf
        return self._step_beside(self._hint, partial(self._hint.poll, hint, self.watches.values()))

    def _step_beside(self, watch: BoardWatch | HintWatch, poll: Callable[[], None]) -> float:
        if watch in self._polls:
            return math.inf
        limits = self._context.forge.limits
        overdue = self._context.steady() - watch.due
        # Its credit grows while it waits, or busy repos would take every request.
        if wait := max(limits.closed_for, -overdue, (limits.debt - ACTIVE_CREDIT - overdue) / 2):
            return wait
        # Nor may it take every request from them, as it would at a short interval.
        long_ago = self._context.steady() - STARVED
        if watch in self._served and any(one.due < long_ago for one in self.watches.values() if one not in self._polls):
            return STARVED / 4
        self._served.add(watch)
        self._polls.start(watch, poll)
        return 0

    def _step_repos(self) -> float:
        """When requests are short, active repos and quiet ones take turns, so that neither kind starves the other."""
        now, debt = self._context.steady(), self._context.forge.limits.debt

        def wait_for(watch: Watch) -> float:
            return max(0, watch.due - now, debt - ACTIVE_CREDIT * (watch.active or self._quiets_turn))

        idle = [watch for watch in self.watches.values() if watch not in self._polls]
        if not idle:
            return math.inf
        watch = min(idle, key=lambda watch: (wait_for(watch), watch.active == self._quiets_turn, watch.due))
        if wait := max(wait_for(watch), self._polls.wait):
            return wait
        self._quiets_turn, self._served = watch.active, set()
        assert self._config
        self._polls.start(watch, partial(self.poll, watch, self._config.repos[watch.name]))
        return 0

    def hurry(self, reconcile: bool = False) -> None:
        if self.board:
            self.board.due = -math.inf
        for watch in self.watches.values():
            watch.due = min(watch.due, self._context.steady())
            if reconcile:
                watch.reconcile_next()

    def poll(self, watch: Watch, settings: Repo) -> None:
        context = self._context
        began, health = context.steady(), context.health.repos.get(watch.name) or RepoHealth()
        try:
            if watch.poll(settings):
                health.last_poll = context.now() - (context.steady() - began)
            watch.retry = Retry()
            watch.plan(sum(one.active for one in self.watches.values()))
            problem = context.host.ask(api.CheckClone(settings.name)) if LOCAL in settings.run_on else ""
        except Exception as error:
            # The name may belong to another repo by the time it answers again.
            watch.reconcile_next()
            passes = isinstance(error, Outage) and not isinstance(error, NoRepo)
            watch.retry.fail(context.steady(), MAX_BACKOFF[passes or is_shortage(error)])
            watch.due = watch.retry.not_before
            problem = context.redact(str(error) if isinstance(error, ForgeError) else f"The last poll failed: {error}")
            if problem != health.problem and not isinstance(error, ForgeError):
                log.exception("a poll failed", repo=watch.name)
        if problem and problem != health.problem:
            log.warning(problem, repo=watch.name)
        health.problem, health.next_poll = problem, context.now() + watch.planned - context.steady()

    def _adopt_config(self) -> float:
        """Nothing is judged until it is known who is authorized. Returns how long to wait if that failed."""
        context, config = self._context, self._context.config
        try:
            context.account()
            pin_authors(context)
        except ForgeError as error:
            context.report(config.file.forge.kind.key, str(error))
            self._failures += 1
            return backoff(self._failures, MAX_BACKOFF[True])
        context.report(config.file.forge.kind.key, "")
        self._config, self._failures = config, 0
        self.watches = {name: self.watches.get(name) or Watch(context, name) for name in config.repos}
        context.health.repos = {name: context.health.repos.get(name) or RepoHealth() for name in config.repos}
        if (board := config.file.board) != (self.board and self.board.board):
            self.board, context.ready = BoardWatch(context, board) if board else None, []
            context.report("board", "")
            context.health.notices = []
        self._hint.hurry()
        self.hurry()
        return 0
