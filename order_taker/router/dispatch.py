"""Asks the rules what each thread is owed, and sets it going. A step looks only at the threads that have news."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import structlog

from order_taker.config import LOCAL, Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core.events import Event
from order_taker.core.intake.unlogged import Unchecked
from order_taker.core.machine import MACHINE
from order_taker.core.outlook import Outlook
from order_taker.core.records import Run
from order_taker.core.rules import decide, is_called_off
from order_taker.core.steps.placement import load_of, place
from order_taker.core.steps.pools import Pool, has_room, pool_of
from order_taker.core.steps.session import in_queue
from order_taker.core.steps.showing import show
from order_taker.core.thread import Thread
from order_taker.core.values import Key, Stage
from order_taker.health import going_on
from order_taker.host import api
from order_taker.pacing import Agenda
from order_taker.router.outbox import Outbox
from order_taker.router.queue import Queue
from order_taker.router.receipts import Receipts
from order_taker.router.workers import LEAVING, Active, Clone, Workers, lane_of
from order_taker.store.orders import ready_on
from order_taker.system.threads import Spawn, in_background

# How often to look whether a terminal has let go of a thread, and to call off again what has not yet ended.
LOCK_RETRY = CANCEL_RETRY = 0.5
# A slot is kept this long for the run whose turn it is, while what it is to be given is gathered.
PATIENCE = 1
ERROR_RETRY = 2
# How often to look whether a run that cannot be collected yet has ended.
ALIVE_RETRY = 1
# How often to look for a worker's answer, since the loop never waits for one.
GLANCE_RETRY = 0.1
log = structlog.get_logger()


class Router:
    def __init__(self, context: Context, outbox: Outbox, spawn: Spawn = in_background, only: Key | None = None):
        self._context, self._store, self._outbox, self._only = context, context.store, outbox, only
        self.wake: Callable[[], None] = lambda: None
        self._workers = Workers(context, spawn, self._wake)
        self._receipts = Receipts(context)
        self._active: dict[Key, Active] = {}
        self._watched: dict[int, Repo] = {}
        self._unchecked: dict[int, Unchecked] = {}
        self._position = context.store.position()
        self._timers: Agenda[Key] = Agenda()
        self._running: dict[Key, Counter[Pool]] = {}
        # The threads that are held back for an order.
        self._ordered: set[Key] = set()
        self._queue = Queue(lambda: context.ready)
        # The threads of each clone that wait for room for git work, the oldest first.
        self._blocked: dict[Clone, dict[Key, None]] = {}
        self._presence = context.host.presence
        # The workers that each active thread needs, and what was last watched for.
        self._needs: dict[Key, set[str]] = {}
        self._watching: object = None

    def _wake(self) -> None:
        self.wake()

    @property
    def in_flight(self) -> bool:
        return any(active.jobs for active in self._active.values())

    def close(self) -> None:
        for key in self._active:
            self._context.host.ask(api.Unlock(key))

    def step(self) -> float:
        """Returns how long until there is something to do, if no event comes first."""
        # Before any thread is read, so that an action which has finished is never seen as still owed.
        for key in self._workers.collect():
            self._timers.put(key, -math.inf)
        self._find_work()
        due = list(self._timers.take(self._context.steady()))
        for key in due:
            self._safely(key, self._advance)
        for clone, blocked in list(self._blocked.items()):
            while blocked and self._workers.has_room(clone):
                del blocked[key := next(iter(blocked))]
                self._safely(key, self._advance)
        lapse = self._share_out()
        for key in due:
            if key in self._queue:
                self._safely(key, self._keep_waiting)
        self._watch_workers()
        return max(0, min(lapse, self._timers.lowest) - self._context.steady())

    def _find_work(self) -> None:
        keys, position = self._store.changed_since(self._position)
        for thread in [self._store.thread(key) for key in keys]:
            keys |= {Key(thread.key.repo, kin) for kin in (thread.epics.parent, *self._context.family(thread)) if kin}
        known, self._presence = self._presence, self._context.host.presence
        if MACHINE in keys or known is not self._presence:
            keys |= self._active.keys() | self._ordered
            self._ordered = set()
        watched = self._context.watched()
        unchecked = {repo: self._context.unchecked_in(repo) for repo in watched}
        for repo, settings in watched.items():
            if self._watched.get(repo) is not settings or self._unchecked[repo] != unchecked[repo]:
                # New settings can leave a thread at rest owing a label, or its place on the board.
                keys |= {thread.key for thread in self._store.threads(repo)}
                keys |= {key for key in self._active if key.repo == repo} | {Key(repo, 0)}
        if gone := self._watched.keys() - watched.keys():
            keys |= {key for key in self._active if key.repo in gone}
        self._watched, self._unchecked, self._position = watched, unchecked, position
        for key in sorted(keys & {self._only} if self._only else keys):
            self._timers.put(key, -math.inf)

    def _share_out(self) -> float:
        """The oldest first, passing over those whose own pool is full. Returns when a slot that is kept lapses."""
        slots, passed_over = self._context.slots, set[Key]()
        while True:
            gathering, now = self._workers.gathering(), self._context.steady()
            # No slot is kept for a repo that has been slow already.
            oldest = {key: self._workers.oldest(self._active[key].clone) for key in gathering}
            kept = {key: began + PATIENCE for key, began in oldest.items() if began + PATIENCE > now}
            running = sum(self._running.values(), Counter(self._pool(key, gathering[key]) for key in kept))
            with_room = {pool for pool in self._queue.pools if has_room(running, pool, slots(pool.machine))}
            for key, pool in self._queue if with_room else ():
                if pool in with_room and key not in gathering and key not in passed_over and self._may_go(key, pool):
                    break
            else:
                return min(kept.values(), default=math.inf)
            before = self._running.get(key)
            self._safely(key, partial(self._advance, room_in=pool))
            if self._running.get(key) == before:
                passed_over.add(key)

    def _may_go(self, key: Key, pool: Pool) -> bool:
        active = self._active[key]
        return not pool.is_agents or bool(active.gathered) or self._workers.has_room(active.clone)

    def _pool(self, key: Key, stage: Stage) -> Pool:
        context, settings, machine = self._context, self._watched.get(key.repo), self._active[key].machine
        if not settings:
            return Pool(stage, machine=machine)
        return pool_of(stage, settings, context.config.file, machine, context.slots(machine))

    def _keep_waiting(self, key: Key, active: Active) -> None:
        thread = self._store.thread(key)
        match None if active.jobs else in_queue(thread, self._queue.place(key), self._context.now()):
            case a.Wait(until):
                self._come_back(key, until - self._context.now())
            case a.Record(events):
                self._append_if_current(thread, events)

    def _safely(self, key: Key, work: Callable[[Key, Active], None]) -> None:
        try:
            work(key, self._active.setdefault(key, Active(key)))
        except Exception:
            log.exception("could not advance a thread", thread=key.slug)
            self._queue.remove(key)
            self._come_back(key, ERROR_RETRY)

    def _advance(self, key: Key, active: Active, room_in: Pool | None = None) -> None:
        """Do what can be done for one thread now, starting one run at most."""
        # In this order, so that a run which has just ended has already held its agent and been paid for.
        thread = self._store.thread(key)
        self._settle_in(thread, active)
        outlook = self._context.outlook(thread)
        settings = self._watched.get(key.repo)
        owed, runs = decide(thread, settings, outlook) if settings else [], thread.runs
        self._timers.put(key, math.inf)
        if settings and key.number in self._unchecked[key.repo]:
            # The log may be behind the forge, so even a run that is over is not collected. It holds no slot meanwhile.
            owed = [action for action in owed if isinstance(action, a.Interrupt)]
            if runs := [run for run in runs if self._glance(thread, api.IsAlive(key, run.id), True)]:
                self._come_back(key, ALIVE_RETRY)
        if ready_on(self._store, key):
            # An order that was given with no daemon comes before anything new begins.
            owed = [action for action in owed if isinstance(action, a.Interrupt | a.Send | a.AwaitRun)]
            self._ordered.add(key)
        self._count_runs(key, runs)
        active.load = load_of(thread, owed)
        start, blocked = None, False
        for action in owed:
            assert settings
            match action:
                case a.Send():
                    self._outbox.offer(key)
                case a.Wait():
                    self._come_back(key, action.until - outlook.now)
                case a.Interrupt():
                    self._context.host.tell(thread.machine, api.StopRun(key, action.run))
                    if thread.machine != LOCAL:
                        self._come_back(key, CANCEL_RETRY)
                case a.ChooseMachine():
                    self._append_if_current(thread, place(action, self._load()))
                    return self._advance(key, active, room_in)
                case a.RecordAtRest() if active.jobs.keys() - {LEAVING}:
                    pass
                case a.RecordAtRest() if not self._lock(thread, active):
                    self._come_back(key, LOCK_RETRY)
                case a.RecordAtRest():
                    self._append_if_current(thread, action.events)
                    return self._advance(key, active, room_in)
                case a.RecordAnyTime():
                    self._append_if_current(thread, action.events, action.other, action.others_events)
                    return self._advance(key, active, room_in)
                case a.ShowStatus() if shown := self._show_status(thread, settings, outlook):
                    self._append_if_current(thread, shown)
                    return self._advance(key, active, room_in)
                case a.ShowStatus():
                    self._come_back(key, GLANCE_RETRY)
                case _ if lane_of(action) in active.jobs:
                    pass
                case _ if (wait := active.retry.not_before - self._context.steady()) > 0:
                    self._come_back(key, wait)
                case a.StartRun() if self._pool(key, action.stage) != room_in:
                    start = action
                case a.StartRun() if not self._workers.is_gathered(thread, action, active):
                    start, active.gathered = action, {}
                    if self._workers.has_room(active.clone):
                        self._workers.gather(thread, settings, action, active)
                case a.HostAction() if not (isinstance(action, a.AwaitRun) or self._workers.has_room(active.clone)):
                    blocked = True
                case a.Lookup():
                    self._workers.perform(thread, settings, action, active)
                case a.StartRun() | a.HostAction() if not self._lock(thread, active):
                    self._come_back(key, LOCK_RETRY)
                case a.Record() | a.StartRun():
                    self._append_if_current(thread, action.events)
                    return self._advance(key, active, None if isinstance(action, a.StartRun) else room_in)
                case a.Conclude():
                    with self._store.transaction():
                        if self._is_current(thread):
                            self._context.conclude(key, settings, action.outcome)
                    return self._advance(key, active, room_in)
                case a.HostAction():
                    self._workers.perform(thread, settings, action, active)
        self._line_up(active, start, blocked)
        self._call_off(thread, active, owed)
        # The lock is kept from one gate to the next, so that `resume` never opens half-published work.
        if not (active.jobs or (thread.publishing and (start or blocked))):
            self._unlock(active)
        if settings and (thread.gates or thread.work.taken):
            self._receipts.write(key, settings.name)
        if not (owed or active.jobs):
            del self._active[key]
            if settings and active.retry.failures:
                self._context.report_trouble(settings.name, going_on(key.number), "")
        return None

    def _settle_in(self, thread: Thread, active: Active) -> None:
        if active.machine != thread.machine:
            self._blocked.get(active.clone, {}).pop(thread.key, None)
            active.machine = thread.machine
        self._needs.pop(thread.key, None)
        if needed := {thread.machine, *(one.machine for one in thread.work.placement.left)} - {LOCAL}:
            self._needs[thread.key] = needed

    def _watch_workers(self) -> None:
        """One that is no longer listed keeps the threads that it has, and is watched while one is owed something."""
        self._needs = {key: needed for key, needed in self._needs.items() if key in self._active}
        needed = set[str]().union(*self._needs.values())
        config, host = self._context.config, self._context.host
        if self._watching != (id(config), needed, set(host.presence)):
            # Any request makes its worker watched, so one that was forgotten may come back.
            self._watching = (id(config), needed, self._context.watch_workers(needed))

    def _load(self) -> Counter[str]:
        load: Counter[str] = Counter()
        for active in self._active.values():
            load[active.machine] += active.load
        return load

    def _glance(self, thread: Thread, request: api.Request[bool], otherwise: bool) -> bool:
        with suppress(api.Pending, api.Away):
            return self._context.host.at_a_glance(thread.machine).ask(request)
        return otherwise

    def _count_runs(self, key: Key, runs: list[Run]) -> None:
        self._running.pop(key, None)
        if runs and key.repo in self._watched:
            self._running[key] = Counter(self._pool(key, run.stage) for run in runs)

    def _line_up(self, active: Active, start: a.StartRun | None, blocked: bool) -> None:
        key = active.key
        if start:
            self._queue.put(key, start.since, self._pool(key, start.stage))
        else:
            self._queue.remove(key)
        if blocked:
            self._blocked.setdefault(active.clone, {})[key] = None
        else:
            self._blocked.get(active.clone, {}).pop(key, None)

    def _call_off(self, thread: Thread, active: Active, owed: list[a.Action]) -> None:
        """Again and again, since a job may be between two of its requests."""
        off = [job.action for job in active.jobs.values() if is_called_off(thread, job.action, owed)]
        if not all(self._is_launched(thread, action) for action in off):
            self._context.host.tell(thread.machine, api.Cancel(thread.key))
            self._come_back(thread.key, CANCEL_RETRY)

    def _is_launched(self, thread: Thread, action: a.Action) -> bool:
        return isinstance(action, a.AwaitRun) and self._glance(thread, api.IsLaunched(thread.key, action.run.id), False)

    def _is_current(self, thread: Thread) -> bool:
        return self._store.thread(thread.key).version == thread.version

    def _append_if_current(
        self, thread: Thread, events: list[Event], other: Thread | None = None, others: Sequence[Event] = ()
    ) -> None:
        with self._store.transaction():
            if self._is_current(thread) and (not other or self._is_current(other)):
                self._store.append(thread.key, events)
                self._store.append((other or thread).key, others)

    def _show_status(self, thread: Thread, settings: Repo, outlook: Outlook) -> list[Event]:
        """Nothing, while a worker's answer is on its way."""
        host = self._context.host.at_a_glance(thread.machine)
        try:
            output = host.ask(api.ReadOutput(thread.key, thread.run.id)) if thread.run else None
        except api.Pending:
            return []
        except api.Away:
            output = None
        steps = [step for step in output.steps if step.kind != "gets" or not output.info.agent] if output else []
        doing = next((step.text for step in reversed(steps) if step.text.strip()), "")
        return show(thread, settings, outlook, doing, self._queue.place(thread.key))

    def _come_back(self, key: Key, seconds: float) -> None:
        self._timers.put(key, min(self._timers.rank(key), self._context.steady() + seconds))

    def _lock(self, thread: Thread, active: Active) -> bool:
        """It is on this machine, wherever the thread is. So is the one that `resume` takes first."""
        active.locked = self._context.host.ask(api.Lock(thread.key, tuple(run.id for run in thread.runs)))
        return active.locked

    def _unlock(self, active: Active) -> None:
        if active.locked:
            self._context.host.ask(api.Unlock(active.key))
            active.locked = False
