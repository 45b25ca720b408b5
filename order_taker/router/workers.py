"""Does the router's slow work in the background, and counts how much of it is git work."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import structlog

from order_taker.config import LOCAL, Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core.events import InventoryTaken
from order_taker.core.fold import after
from order_taker.core.outcomes import failure_of
from order_taker.core.records import Run
from order_taker.core.steps.pools import has_room_for_git
from order_taker.core.thread import Thread
from order_taker.core.values import Key, Stage
from order_taker.forge.errors import Outage
from order_taker.health import going_on
from order_taker.host import api
from order_taker.pacing import Retry
from order_taker.router.perform import perform
from order_taker.router.turns import Material, gather, purpose
from order_taker.store import Damaged, StoreError
from order_taker.system.shortage import is_shortage
from order_taker.system.threads import Spawn

MAX_BACKOFF = 30
MAX_SURPRISES = 3
# After a worker did not answer. If it is away, the rules ask nothing more of it.
AWAY_RETRY = 1
GATHERING, STEERING, LOOKING, LEAVING = "gathering", "steering", "looking", "leaving"
# What was gathered for a run that then had to wait is read again after this long.
FRESH_SECONDS = 600
log = structlog.get_logger()


class Clone(NamedTuple):
    machine: str
    repo: int


class Job(NamedTuple):
    # To gather for a run, it is that run's `StartRun`.
    action: a.Action
    began: float
    clone: Clone


class Gathered(NamedTuple):
    purpose: object
    at: float
    # None if that failed. The run then meets the same failure, and says so.
    material: Material | None


@dataclass
class Active:
    """A thread that is owed something. None of this needs to survive a restart."""

    key: Key
    machine: str = LOCAL
    # The slots there that it has, or is about to want.
    load: int = 0
    locked: bool = False
    # The lanes that are taken: one for each reviewer, one for each of the names above, and one for everything else.
    jobs: dict[str, Job] = field(default_factory=dict)
    retry: Retry = field(default_factory=Retry)
    surprises: int = 0
    # By the reviewer's facet, or else under no name.
    gathered: dict[str, Gathered] = field(default_factory=dict)

    @property
    def clone(self) -> Clone:
        return Clone(self.machine, self.key.repo)


class Workers:
    def __init__(self, context: Context, spawn: Spawn, wake: Callable[[], None]) -> None:
        self._context, self._spawn, self._wake = context, spawn, wake
        self._finished: deque[tuple[Active, str]] = deque()
        # The jobs that count as git work, which is all but the waiting for runs.
        self._git: dict[tuple[Key, str], Job] = {}

    def has_room(self, clone: Clone) -> bool:
        """Each machine has its own, so a slow one holds up no other."""
        working = Counter(job.clone.repo for job in self._git.values() if job.clone.machine == clone.machine)
        return has_room_for_git(working, clone.repo)

    def gathering(self) -> dict[Key, Stage]:
        return {key: job.action.stage for (key, _), job in self._git.items() if isinstance(job.action, a.StartRun)}

    def oldest(self, clone: Clone) -> float:
        """When its oldest git work began."""
        return min((job.began for job in self._git.values() if job.clone == clone), default=math.inf)

    def collect(self) -> set[Key]:
        """The threads whose jobs have ended."""
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        for active, lane in finished:
            del active.jobs[lane]
            self._git.pop((active.key, lane), None)
        return {active.key for active, _ in finished}

    def is_gathered(self, thread: Thread, start: a.StartRun, active: Active) -> bool:
        ahead, run = _as_started(thread, start)
        found = active.gathered.get(run.facet)
        is_fresh = found and self._context.steady() < found.at + FRESH_SECONDS
        return not run.agent or bool(found and is_fresh and found.purpose == purpose(ahead, run))

    def gather(self, thread: Thread, settings: Repo, start: a.StartRun, active: Active) -> None:
        self._start(active, GATHERING, start, partial(self._gather, *_as_started(thread, start), settings, active))

    def perform(self, thread: Thread, settings: Repo, action: a.HostAction, active: Active) -> None:
        material = None
        if isinstance(action, a.AwaitRun) and (found := active.gathered.pop(action.run.facet, None)):
            material = found.material if found.purpose == purpose(thread, action.run) else None
        self._start(active, lane_of(action), action, partial(self._perform, thread, settings, action, active, material))

    def _start(self, active: Active, lane: str, action: a.Action, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self._finished.append((active, lane))
                self._wake()

        job = Job(action, self._context.steady(), active.clone)
        self._spawn(run)
        active.jobs[lane] = job
        if not isinstance(action, a.AwaitRun | a.Leave):
            self._git[active.key, lane] = job

    def _gather(self, thread: Thread, run: Run, settings: Repo, active: Active) -> None:
        try:
            material = gather(self._context, thread, settings, run)
        except api.Cancelled:
            return
        except api.Away as away:
            self._try_later(thread, settings, active, away)
            return
        except Exception:
            material = None
        active.gathered[run.facet] = Gathered(purpose(thread, run), self._context.steady(), material)

    def _try_later(self, thread: Thread, settings: Repo, active: Active, away: api.Away) -> None:
        """It counts as no failure."""
        active.retry.not_before = self._context.steady() + AWAY_RETRY
        if isinstance(away, api.Busy):
            self._context.report_trouble(settings.name, going_on(thread.number), str(away))

    def _perform(
        self, thread: Thread, settings: Repo, action: a.HostAction, active: Active, material: Material | None
    ) -> None:
        context, ref, began = self._context, f"{settings.name}#{thread.number}", self._context.steady()
        try:
            try:
                outcomes = perform(context, thread, settings, action, material)
            except Exception as error:
                active.surprises += not _will_pass(error)
                if _will_pass(error) or active.surprises < MAX_SURPRISES:
                    raise
                log.exception("gave up on an action", thread=ref, action=type(action).__name__)
                outcomes = [failure_of(action, context.redact(f"{type(error).__name__}: {error}"))]
            context.conclude(thread.key, settings, *outcomes)
        except api.Away as away:
            self._try_later(thread, settings, active, away)
            return
        except Exception as error:
            took = 0 if isinstance(action, a.AwaitRun) else context.steady() - began
            active.retry.fail(context.steady(), MAX_BACKOFF, took, context.forge.answers)
            context.report_trouble(settings.name, going_on(thread.number), str(error) or type(error).__name__)
            return
        active.retry, active.surprises = Retry(), 0
        context.report_trouble(settings.name, going_on(thread.number), "")
        for outcome in (one for one in outcomes if not isinstance(one, InventoryTaken)):
            log.info(str(outcome.__struct_config__.tag).replace("_", " "), thread=ref)


def lane_of(action: a.Action) -> str:
    if isinstance(action, a.Steer):
        return STEERING
    if isinstance(action, a.Leave):
        return LEAVING
    if isinstance(action, a.Lookup):
        return LOOKING
    return action.run.id if isinstance(action, a.AwaitRun) and action.run.facet else ""


def _as_started(thread: Thread, start: a.StartRun) -> tuple[Thread, Run]:
    ahead, earlier = after(thread, *start.events), {run.id for run in thread.runs}
    return ahead, next(run for run in ahead.runs if run.id not in earlier)


def _will_pass(error: Exception) -> bool:
    return is_shortage(error) or isinstance(error, Outage | StoreError | Damaged | api.Away)
