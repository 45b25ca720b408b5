"""Polls one repo: what to read this time, and when to come back."""

import math
from collections import deque
from itertools import islice

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.thread import Thread
from order_taker.forge.cursor import Cursor, Feed
from order_taker.forge.errors import Refused
from order_taker.pacing import Retry
from order_taker.poller import intervals
from order_taker.poller.admission import Admission
from order_taker.poller.identity import identify
from order_taker.poller.pulls import PullWatch
from order_taker.poller.routes import Routes
from order_taker.poller.survey import COMMENTS, INLINE, ISSUES, PULLS, Survey

# A conversation counts as going for this long after its last event.
ACTIVE_SECONDS = 15 * 60
# One read may lag, so after a change the feeds are read on every poll for this long.
HOT_SECONDS = 60
RECONCILE_INTERVAL = 600
# Rereads are spread over polls, so that a repo with many threads still answers quickly.
REREADS_PER_POLL = 2
ITSELF = "the repo itself"


class Watch:
    def __init__(self, context: Context, name: str) -> None:
        self._context, self._store, self.name = context, context.store, name
        # When it is due at the usual pace, and how much longer it may rest while the hint speaks for it.
        self._due = self._rests_until = self.hinted_until = self._began = -math.inf
        self._stirred = self._settled = False
        self._open_pulls = 0
        # The forge's time of the last change that its list of issues has shown.
        self.latest = 0
        # When a poll that has not begun was asked for, and until when a webhook's news may still be on its way.
        self._woken, self._expecting_until = math.inf, -math.inf
        self.active = False
        self.retry = Retry()
        self._last_full = self._reconcile_due = self._hot_until = -math.inf
        self._hot_pulls: dict[int, float] = {}
        self._rereads: dict[int, None] = {}
        self._review_turns: deque[int] = deque()
        self._routes = Routes(context, name)
        self._cursor = Cursor()
        self._cursor_of = 0
        self._listed: set[Feed] = set()
        self._pulls: PullWatch | None = None
        # The pages read since the last reconciliation. The ETags of any others are dropped at the next.
        self._visited: set[str] | None = None

    @property
    def due(self) -> float:
        rest = -math.inf if self._stirred else min(self._rests_until, self.hinted_until)
        return min(max(self._due, rest), self._woken)

    @due.setter
    def due(self, when: float) -> None:
        self._due, self._rests_until = when, -math.inf

    @property
    def planned(self) -> float:
        """When it will be polled, if the hint goes on as it is."""
        return max(self._due, self._rests_until) if self.hinted_until > self._began else self._due

    @property
    def repo(self) -> int:
        """Its id, from its first poll on."""
        return self._cursor_of

    def plan(self, conversations: int) -> None:
        """Call after a poll. `conversations` counts the active repos."""
        setting = self._context.config.file.poll_interval_seconds
        self.due = self._began + intervals.usual(setting, self.active)
        if self._settled and self._pulls:
            rest = (
                intervals.talking(setting, conversations) if self.active else intervals.quiet(setting, self._open_pulls)
            )
            self._rests_until = min(self._began + rest, self._pulls.due)

    def reconcile_next(self) -> None:
        self._reconcile_due = -math.inf

    def wake(self) -> None:
        """Safe to call from any thread. During a poll it asks for one more."""
        self._expecting_until, self._last_full = self._context.steady() + HOT_SECONDS, -math.inf
        self.nudge()

    def nudge(self) -> None:
        """Poll at once, ahead of the quiet repos. Unlike a webhook, the hint tells of nothing that other lists hold."""
        self._woken, self.active = min(self._woken, self._context.steady()), True

    def stir(self) -> None:
        """The next poll comes at the usual pace."""
        self._stirred = True

    def poll(self, settings: Repo) -> bool:
        """Returns whether any list answered."""
        now = self._began = self._context.steady()
        if self._woken < math.inf:
            self._woken, self._hot_until = math.inf, now + HOT_SECONDS
        swept = self._settled and not self.active and self._hot_until <= now < self.hinted_until
        self._stirred = self._settled = False
        deep = now >= self._reconcile_due
        repo = self._identify(settings) if deep else self._store.machine().repos[self.name]
        self._follow(repo)
        threads = self._store.threads(repo.id, limit=-1 if deep else 50)
        survey = Survey(self._context.forge, repo, self._cursor, self._routes, deep)
        survey.listed |= self._listed
        self._read(survey, threads, now, deep, swept)
        if not survey.was_answered:
            return False
        self._context.listening_since = self._context.listening_since or survey.feeds.time
        self._read_threads(survey, threads)
        # Lists are asked for by name, and the name may have passed to another repo.
        doubtful = self._routes.is_failing(ITSELF) or (survey.has_news and not deep)
        if doubtful and self._identify(settings).id != repo.id:
            self.reconcile_next()
            return self.poll(settings)
        admission = Admission(self._context, settings, survey)
        admission.prepare([thread.number for thread in threads if self._waits_to_be_read(thread)])
        self._commit(survey, admission, deep)
        self._listed = survey.listed
        self._context.set_unchecked(repo.id, admission.unchecked)
        if deep:
            self._reconcile_due = now + RECONCILE_INTERVAL
        self._follow_up(survey, now)
        if self._pulls:
            self._pulls.look(self._context.forge.checks(repo.full_name), settings, threads, now, complete=deep)
        self._routes.forget_unwanted()
        self._take_stock(survey, threads, now)
        return True

    def _take_stock(self, survey: Survey, threads: list[Thread], now: float) -> None:
        """The hint tells only of what is new, so a repo that is still owed a read does not rest."""
        cursor = self._cursor
        owed = self._rereads or self._hot_pulls or cursor.postponed or cursor.edits or now < self._hot_until
        self._settled = self._routes.are_well and not owed
        self._open_pulls = len(_awaiting(threads))
        newest = survey.feeds.newest(ISSUES)
        self.latest = newest if newest > survey.repo.baseline.issues else 0

    def _waits_to_be_read(self, thread: Thread) -> bool:
        is_owed = bool(thread.epic) or not thread.at_rest
        return not thread.conversation.has_history or (is_owed and self._context.is_unchecked(thread.key))

    def _identify(self, settings: Repo) -> e.RepoWatched:
        """While the forge fails on this route alone, the repo is taken for the one that it was."""

        def read() -> None:
            try:
                identify(self._context, settings)
            except Refused as refusal:
                raise refusal.of_repo(self.name) from None

        if (known := self._store.machine().repos.get(self.name)) and known.polled:
            self._routes.attempt(ITSELF, read)
        else:
            read()
        return self._store.machine().repos[self.name]

    def _follow(self, repo: e.RepoWatched) -> None:
        if repo.id != self._cursor_of:
            self._cursor, self._cursor_of = self._store.cursor(f"repo:{repo.id}", Cursor) or Cursor(), repo.id
            self._pulls = PullWatch(self._context, repo.id, self._routes)
            self._hot_pulls, self._rereads, self._listed = {}, {}, set()

    def _read(self, survey: Survey, threads: list[Thread], now: float, deep: bool, swept: bool) -> None:
        full = deep or now >= self._last_full + intervals.full(self._context.config.file.poll_interval_seconds, swept)
        if full:
            self._last_full = now
        if survey.read_issues() or full or now < self._hot_until or survey.is_owed(COMMENTS):
            survey.read_comments()
        self._hot_pulls = {number: until for number, until in self._hot_pulls.items() if until > now}
        if full or survey.touched_pulls or self._hot_pulls or survey.is_owed(PULLS, INLINE):
            survey.read_pulls()
        if deep:
            tracked = [number for thread in threads for number in _numbers(thread)]
            self._rereads = dict.fromkeys([*self._rereads, *tracked, *survey.feeds.cursor.pulls])

    def _read_threads(self, survey: Survey, threads: list[Thread]) -> None:
        thorough = set(survey.touched_pulls)
        for number in list(islice(self._rereads, REREADS_PER_POLL)):
            del self._rereads[number]
            thread = self._store.thread(self._store.owner(survey.repo.id, number))
            if thread.live and number in _numbers(thread):
                survey.reread(number)
            if number in survey.feeds.cursor.pulls or (thread.open_pull and thread.open_pull.number == number):
                thorough.add(number)
        for number in thorough.union(self._take_turns([*self._hot_pulls, *_awaiting(threads)])):
            survey.read_reviews(number, inline_too=number in thorough or number in self._hot_pulls)

    def _take_turns(self, pulls: list[int]) -> list[int]:
        """Reviews have no feed, and may not move the hint, so open pull requests are asked in turn."""
        turns = self._review_turns = deque(dict.fromkeys([*(n for n in self._review_turns if n in pulls), *pulls]))
        chosen = list(turns)[:REREADS_PER_POLL]
        turns.rotate(-len(chosen))
        return chosen

    def _commit(self, survey: Survey, admission: Admission, deep: bool) -> None:
        """Events and the cursor are stored together: an ETag saved ahead of its events would lose them."""
        cursor, visited = survey.feeds.cursor, (self._visited or set()) | survey.feeds.visited
        if deep and self._visited is not None and not self._rereads:
            cursor = replace(cursor, pages={url: page for url, page in cursor.pages.items() if url in visited})
        if cursor != self._cursor or survey.has_news or admission.read_history:
            with self._store.transaction():
                admission.commit()
                self._store.save_cursor(f"repo:{survey.repo.id}", cursor)
        self._cursor, self._visited = cursor, survey.feeds.visited if deep else visited

    def _follow_up(self, survey: Survey, now: float) -> None:
        self._rereads |= dict.fromkeys(survey.missed)
        if survey.touched:
            self._hot_until = now + HOT_SECONDS
            # Their ETags are renewed now, so that the next reconciliation is free however long the repo is idle.
            self._rereads = dict.fromkeys([*survey.touched, *self._rereads])
        self._hot_pulls |= dict.fromkeys(survey.touched_pulls, now + HOT_SECONDS)
        latest = self._store.threads(survey.repo.id, limit=3)
        going = any(thread.runs or self._context.now() - thread.updated < ACTIVE_SECONDS for thread in latest)
        self.active = going or now < self._expecting_until


def _awaiting(threads: list[Thread]) -> list[int]:
    return [thread.open_pull.number for thread in threads if thread.live and thread.open_pull]


def _numbers(thread: Thread) -> list[int]:
    return [thread.number, *([thread.open_pull.number] if thread.open_pull else [])]
