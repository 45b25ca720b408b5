"""Everything at a glance, for the faces that stay open. Its cost follows what is shown, not what is stored."""

import re
from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

from order_taker.config import LOCAL
from order_taker.core.steps.pools import queue_order
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.health import read_health
from order_taker.store import Search, Turn, turn_of
from order_taker.views.backend import Backend
from order_taker.views.status import activity, daemon_status, why_held
from order_taker.views.workers import WorkerStatus

HEADINGS: dict[Turn, str] = {"yours": "Needs you", "running": "Running", "queued": "Queued", "archived": "Archived"}
# As a row shows it, such as `widgets#3` or `PR #7`, or bare.
NUMBERED = re.compile(r"(?:(?P<repo>[\w./-]+)#|(?:pr|pull request|issue)? *#?)(?P<number>\d{1,12})", re.ASCII)


class Pulse(NamedTuple):
    alive: bool
    paused: bool
    next_poll: float | None
    quota: int | None
    spent_today: float
    problems: list[str]
    workers: tuple[WorkerStatus, ...] = ()

    @property
    def state(self) -> str:
        return "stopped" if not self.alive else "paused" if self.paused else "running"


class Listed(NamedTuple):
    # The repo's name in the config.
    repo: str
    thread: Thread

    @property
    def ref(self) -> str:
        return f"{self.repo}#{self.thread.number}"

    @property
    def short(self) -> str:
        return self.ref.partition("/")[2]

    @property
    def turn(self) -> Turn:
        return turn_of(self.thread)

    def machine(self, pulse: Pulse) -> str:
        """Nothing where there is only one."""
        name = self.thread.work.placement.machine
        return name if pulse.workers or name != LOCAL else ""

    @property
    def held(self) -> str:
        """The commit that waits to be published, if one does."""
        gates = self.thread.gates
        return gates.candidate.head if gates and gates.state == "held" and not self.thread.ending else ""

    @property
    def state(self) -> str:
        return activity(self.thread) or self.thread.phase

    @property
    def doing(self) -> str:
        """Its activity, for where a heading or a colour already says whose turn it is."""
        thread = self.thread
        if thread.runs and "machine" not in thread.session.waits:
            return thread.runs[0].stage
        if self.turn != "yours":
            return self.state
        usual = f"PR #{thread.open_pull.number}" if thread.open_pull and not thread.session.asking else "to reply"
        return thread.activity.partition(": ")[2] or usual


class Group(NamedTuple):
    turn: Turn
    total: int
    threads: list[Listed]

    @property
    def heading(self) -> str:
        return HEADINGS[self.turn]


class Overview:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._spent: tuple[object, float] = None, 0

    def pulse(self) -> Pulse:
        health = read_health(self._backend.paths)
        daemon = daemon_status(self._backend, health)
        repos = health.repos if daemon.alive else {}
        problems = [*daemon.problems, *map(why_held, daemon.held_agents)]
        problems += [f"{name}: {repo.summary}" for name, repo in repos.items() if repo.summary]
        next_poll = min((repo.next_poll for repo in repos.values() if repo.next_poll), default=None)
        quota = daemon.quota_left if daemon.alive else None
        return Pulse(daemon.alive, daemon.paused, next_poll, quota, self._spent_today(), problems, (*daemon.workers,))

    def groups(self, limits: dict[Turn, int], skip: int = 0, search: str = "") -> list[Group]:
        """One for each turn that is given a limit, in that order."""
        store = self._backend.store
        names = {repo: name for name, repo in self._backend.repos().items() if repo}
        wanted = self._search(search, names) if search else None
        totals = store.turns(list(names), wanted)

        def page(turn: Turn, limit: int) -> list[Thread]:
            if turn != "queued":
                return store.in_turn(list(names), turn, limit, skip, wanted)
            ready = [Key(*key) for key in read_health(self._backend.paths).ready]
            queue = queue_order(store.waiting_since(list(names), wanted), ready)
            return [store.thread(key) for key in queue[skip : skip + limit]]

        def listed(turn: Turn, limit: int) -> list[Listed]:
            threads = page(turn, limit) if limit and turn in totals else []
            return [Listed(names[thread.key.repo], thread) for thread in threads]

        return [Group(turn, totals.get(turn, 0), listed(turn, limit)) for turn, limit in limits.items()]

    def _search(self, text: str, names: dict[int, str]) -> Search:
        ref = text.lower()
        with suppress(Problem):
            ref = "{}#{}".format(*self._backend.parse(text))
        if not (found := NUMBERED.fullmatch(ref)):
            return Search(text)
        named = [repo for repo, name in names.items() if found["repo"] in (None, "pr", name, name.partition("/")[2])]
        return Search(text, int(found["number"]), named)

    def _spent_today(self) -> float:
        store = self._backend.store
        midnight = datetime.combine(datetime.fromtimestamp(store.clock()), time()).timestamp()
        if self._spent[0] != (stamp := (midnight, store.position())):
            self._spent = stamp, store.spent_since(midnight)
        return self._spent[1]


def age(seconds: float) -> str:
    """In its largest unit alone."""
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"
