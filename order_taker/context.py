"""What the daemon's loops share."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta

import structlog

from order_taker.config import LOCAL, Config, Repo
from order_taker.config.machines import workers
from order_taker.core import events as e
from order_taker.core.digests.transcript import before_the_fork, inheritance, transcript
from order_taker.core.fold import fold
from order_taker.core.intake.activity import Account
from order_taker.core.intake.unlogged import Unchecked
from order_taker.core.machine import MACHINE
from order_taker.core.outcomes import conclude
from order_taker.core.outlook import Outlook, Presence
from order_taker.core.thread import Thread
from order_taker.core.values import Key, Message
from order_taker.errors import Problem
from order_taker.fleet.machines import Machines
from order_taker.forge.api import Forge, Writer
from order_taker.forge.errors import OutOfReach
from order_taker.forges import require_server
from order_taker.health import Health, RepoHealth, WorkerHealth
from order_taker.host import api
from order_taker.hosts import local_host
from order_taker.pacing import SteadyClock
from order_taker.paths import Paths
from order_taker.store import Store

log = structlog.get_logger()


@dataclass
class Context:
    config: Config
    paths: Paths
    store: Store
    forge: Forge
    environ: Mapping[str, str]
    health: Health = field(default_factory=Health)
    # The threads whose cards are in Ready, in the board's order.
    ready: list[Key] = field(default_factory=list)
    # By repo, the threads that the poller has yet to check against the forge. None in a process that does not poll.
    unchecked: dict[int, Unchecked] | None = None
    # The forge's time at this process's first poll.
    listening_since: int = 0
    _account: Account | None = None

    def __post_init__(self) -> None:
        local = local_host(self.paths, self.environ, lambda: self.config, self._token, self._secrets)
        self.host = Machines(local, self.environ, lambda: self.config, self._secrets, self.now)
        self.host.on_change = self._note_presence
        # For waits that are kept in memory. What is stored or shown is timed by `now`.
        self.steady = SteadyClock(self.now)
        self._reporting = threading.Lock()

    def _token(self) -> str:
        return self.forge.credentials.token()

    def _secrets(self) -> list[str]:
        return self.forge.credentials.secrets()

    def _note_presence(self, worker: str, presence: Presence) -> None:
        with self._reporting:
            found = WorkerHealth(presence.state, presence.since, presence.slots, presence.version)
            self.health.workers = self.health.workers | {worker: found}
        self.report(f"worker {worker}", presence.cause)
        self.store.on_change()

    def watch_workers(self, needed: Iterable[str]) -> set[str]:
        """Those that are listed or needed, and no others. Returns them."""
        listed = [*workers(self.config), *needed]
        for worker in self.host.presence.keys() - listed:
            self.host.forget(worker)
            with self._reporting:
                self.health.workers = {name: one for name, one in self.health.workers.items() if name != worker}
            self.report(f"worker {worker}", "")
        self.host.watch(listed)
        return set(listed) - {LOCAL}

    def machines(self) -> dict[str, Presence]:
        own = Presence("up", slots=self.slots(LOCAL), agents=self.host.on(LOCAL).ask(api.ListAgents()))
        return {LOCAL: own} | self.host.presence

    def slots(self, machine: str) -> int:
        if machine == LOCAL:
            return self.config.file.max_concurrent_runs
        return self.host.presence.get(machine, Presence()).slots

    def now(self) -> float:
        return self.store.clock()

    def account(self) -> Account:
        """Call before an id is stored or believed. The first server that answers is recorded, and so no typo is."""
        if known := self._account:
            return known
        forge = self.forge
        found = forge.account()
        with self.store.transaction():
            if forge is not self.forge:
                raise OutOfReach(f"The sign-in to {forge.title} has just changed")
            try:
                self.require_server(forge.api_url)
            except Problem as problem:
                # Another process has recorded its own since this one started.
                raise OutOfReach(str(problem)) from None
            if not self.store.machine().server:
                self.store.append(MACHINE, [e.ServerRecorded(forge.api_url)])
            self._account, self.health.account = found, found.login
        return found

    def require_server(self, api_url: str) -> None:
        require_server(self.store.machine().server, api_url, self.paths.state)

    def reconnect(self, forge: Forge) -> None:
        with self.store.transaction():
            self.require_server(forge.api_url)
            self.forge, self._account = forge, None

    def watched(self) -> dict[int, Repo]:
        """The settings of each configured repo that the forge has been asked about, by its id."""
        known = self.store.machine().repos
        return {known[name].id: settings for name, settings in self.config.repos.items() if name in known}

    def unchecked_in(self, repo: int) -> Unchecked:
        return Unchecked(all_but=False) if self.unchecked is None else self.unchecked.get(repo, Unchecked())

    def is_unchecked(self, key: Key) -> bool:
        return key.number in self.unchecked_in(key.repo)

    def set_unchecked(self, repo: int, left: Unchecked) -> None:
        if self.unchecked is not None and left != self.unchecked_in(repo):
            self.unchecked[repo] = left
            self.store.on_change()

    def name(self, repo: int) -> str:
        """What the forge calls it now."""
        known = self.store.machine().repo(repo)
        assert known
        return known.full_name

    def base_branch(self, repo: int, settings: Repo) -> str:
        known = self.store.machine().repo(repo)
        assert known
        return settings.base_branch or known.default_branch

    def open(self, repo: int) -> Writer:
        return self.forge.open(self.name(repo))

    def scope(self, thread: Thread, settings: Repo) -> api.Scope:
        server, name = self.forge.server, self.name(thread.key.repo)
        scope = api.Scope(thread.key, settings.name, server, name, thread.workspace or thread.work.retired)
        return scope.on(thread.machine, settings, tuple(run.id for run in thread.runs))

    def transcript(self, thread: Thread, new: list[Message]) -> tuple[list[Message], int]:
        return transcript(self.store.entries(thread.key), new, self.inheritance(thread))

    def inheritance(self, thread: Thread) -> list[Message]:
        if origin := thread.forks.origin:
            entries = self.store.entries(key := Key(thread.key.repo, origin.origin))[: origin.position]
            then = fold(key, entries)
            return before_the_fork(then, entries, self.inheritance(then))
        parent = Key(thread.key.repo, thread.epics.parent)
        return inheritance(self.store.thread(parent), self.store.entries(parent)) if thread.epics.parent else []

    def family(self, thread: Thread) -> dict[int, Thread]:
        """Empty for a thread that neither is a fork nor has one."""
        found: dict[int, Thread] = {}
        near = [thread.number] if thread.forks.origin or thread.forks.made else []
        while near:
            one = self.store.thread(Key(thread.key.repo, near.pop()))
            found[one.number] = one
            kin = [*one.forks.made, *([one.forks.origin.origin] if one.forks.origin else [])]
            near += [other for other in kin if other not in found]
        return found

    def _spent_on_epic(self, thread: Thread) -> float:
        repo, parent = thread.key.repo, thread.epics.parent
        if not ((thread.epic or parent) and any(one.max_cost_per_thread for one in self.config.repos.values())):
            return 0
        whole = thread if thread.epic else self.store.thread(Key(repo, parent))
        parts = [self.store.thread(Key(repo, part.number)) for part in whole.epic.parts] if whole.epic else None
        return sum(one.session.spent for one in (whole, *parts)) if parts else 0

    def outlook(self, thread: Thread | None = None) -> Outlook:
        parts = [Key(thread.key.repo, part.number) for part in thread.epic.parts] if thread and thread.epic else []
        now, machine, cap = self.now(), self.store.machine(), self.config.file.max_cost_per_day
        midnight = datetime.combine(datetime.fromtimestamp(now), time())
        return Outlook(
            now=now,
            paused=machine.paused,
            holds=machine.holds,
            spent_today=self.store.spent_since(midnight.timestamp()) if cap else 0,
            max_cost_per_day=cap,
            tomorrow=(midnight + timedelta(days=1)).timestamp(),
            has_board=self.config.file.board is not None,
            has_review_column=bool(self.config.file.board and self.config.file.board.statuses.review),
            spent_on_epic=self._spent_on_epic(thread) if thread else 0,
            default_branch=known.default_branch if thread and (known := machine.repo(thread.key.repo)) else "",
            parts={key.number: self.store.thread(key) for key in parts},
            family=self.family(thread) if thread else {},
            machines=self.machines(),
            all_holds=machine.all_holds,
        )

    def conclude(self, key: Key, settings: Repo, *outcomes: e.Event) -> None:
        with self.store.transaction():
            for outcome in outcomes:
                events = conclude(self.store.thread(key), settings, outcome, self.outlook())
                self.store.append(key, [event for event in events if not isinstance(event, e.SHARED)])
                self.store.append(MACHINE, [event for event in events if isinstance(event, e.SHARED)])

    def redact(self, text: str) -> str:
        return self.host.ask(api.Redact(text))

    def report(self, subject: str, problem: str) -> None:
        """Note a problem for `status`, or with no text that it is over. Only changes are logged."""
        with self._reporting:
            self.health.problems = self._amended(self.health.problems, subject, problem)

    def report_trouble(self, repo: str, what: str, cause: str) -> None:
        """The same for one thing of a repo that is tried again by itself. `what` goes after "trying to"."""
        with self._reporting:
            if repo not in self.health.repos:
                self.health.repos = self.health.repos | {repo: RepoHealth()}
            health = self.health.repos[repo]
            health.troubles = self._amended(health.troubles, what, cause, repo=repo)

    def _amended(self, problems: dict[str, str], subject: str, problem: str, **where: str) -> dict[str, str]:
        """A copy, since other threads are reading."""
        if not problem:
            return {key: text for key, text in problems.items() if key != subject} if subject in problems else problems
        if (problem := self.redact(problem)) != problems.get(subject):
            log.warning(problem, subject=subject, **where)
        return problems | {subject: problem}
