"""What a worker adds to a turn, and what more workers add to the runs that are finished."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.core import events as e
from order_taker.demo.standin import Issue
from order_taker.host import api
from order_taker.views.backend import Backend
from tests.support.fleet import Fleet
from tests.support.world import GO, World

SAMPLES = 7
CHANGE = "echo $$ > change; git add -A; git commit -qm Change"
SLEEP, WINDOW, SLOTS, ISSUES = 10, 60, 2, 48


@contextmanager
def _fleet(*names: str) -> Iterator[Fleet]:
    with rig.world() as w, closing(Fleet(w)) as fleet:
        for name in names:
            fleet.add(name, max_concurrent_runs=SLOTS)
        yield fleet


def measure() -> Iterator[Row]:
    yield from _alone()
    here, there = _turns(), _turns("mini")
    yield at_most("What a worker adds to a thread's first planning turn", there[0] - here[0], 0.5, " s")
    yield at_most("What it adds to a later planning turn", there[1] - here[1], 0.5, " s")
    yield at_most("What it adds to a working turn, with `verify` and a push", there[2] - here[2], 2, " s")
    one, three = _rate("a"), _rate("a", "b", "c")
    result = f"{three / one:.2f} times ({three * 60:.1f} and {one * 60:.1f} a minute)"
    yield Row(f"Runs of {SLEEP} s that three workers finish, against one", result, "at least 2.7", three / one >= 2.7)
    yield Row("Requests a second that the small server carries, from 8 callers", f"{_requests():.0f}")


def _alone() -> Iterator[Row]:
    starts, sizes, loaded = [], [], False
    with rig.world() as w:
        for _ in range(SAMPLES):
            began = time.time()
            with rig.daemon(w) as process:
                starts.append(w.github.requests[0].time - began)
                rig.rest(process)
                sizes.append(process.memory_info().rss)
                loaded |= any("temporalio" in one.path for one in process.memory_maps())
    yield at_most("With no workers: the daemon's start to its first request", median(starts), 1, " s")
    result, is_small = f"{median(sizes) / 1e6:.0f} MB", median(sizes) <= 75e6 and not loaded
    yield Row("With no workers: its resident memory", result, "75 MB, and no SDK", is_small)


def _requests() -> float:
    with (
        _fleet("mini") as fleet,
        ThreadPoolExecutor(8) as pool,
        closing(Backend(fleet.start().w.paths, fleet.w.env).host) as machines,
    ):
        host = machines.on("mini")
        host.ask(api.ListAgents())
        began = time.monotonic()
        answers = list(pool.map(host.ask, [api.ListAgents()] * 400))
        return len(answers) / (time.monotonic() - began)


def _turns(*names: str) -> list[float]:
    with _fleet(*names) as fleet:
        w = fleet.w
        w.configure(verify="true")
        for agent in (w.agent, *(worker.agent for worker in fleet.workers.values())):
            agent.on(stage="writing", shell=CHANGE)
        fleet.start()
        first = [_timed(fleet, issue := fleet.open(), e.RunEnded, 1) for _ in range(SAMPLES)]
        later, working = [], []
        for count in range(SAMPLES):
            fleet.say(issue, "And another thing.")
            later.append(_timed(fleet, issue, e.RunEnded, count + 2))
        for count in range(SAMPLES):
            fleet.say(issue, f"Change it. {GO}")
            working.append(_timed(fleet, issue, e.Pushed, count + 1))
    return [median(first), median(later), median(working)]


def _timed(fleet: Fleet, issue: Issue, last: type[e.Event], count: int) -> float:
    """By the log, from the comment to the event that queues its reply."""
    fleet.until(lambda: len(_times(fleet.w, issue, last)) >= count)
    fleet.at_rest(issue)
    return _times(fleet.w, issue, last)[-1] - _times(fleet.w, issue, e.MessageAccepted)[-1]


def _times(w: World, issue: Issue, kind: type[e.Event]) -> list[float]:
    return [entry.at for entry in w.store.entries(w.key(issue)) if isinstance(entry.event, kind)]


def _rate(*names: str) -> float:
    """Runs a second. Whole rounds of each slot are timed, so that the window's edges count for nothing."""
    with _fleet(*names) as fleet:
        for worker in fleet.workers.values():
            worker.agent.on(shell=f"sleep {SLEEP}")
        fleet.start()
        fleet.w.run("pause")
        issues = [fleet.open(f"Question {number}") for number in range(ISSUES)]
        fleet.until(lambda: all(fleet.w.thread(issue).inbox for issue in issues))
        fleet.w.run("unpause")
        wanted = WINDOW // SLEEP * SLOTS * len(names)
        deadline = time.monotonic() + 3 * WINDOW
        while len(ended := fleet.w.store.runs_since(0)) < wanted:
            if time.monotonic() > deadline:
                raise TimeoutError("The runs never finished")
            time.sleep(1)
        began = min(at for issue in issues for at in _times(fleet.w, issue, e.Placed))
        return wanted / (ended[wanted - 1][1].at - began)
