"""Whether years of history slow anything down."""

import resource
import time
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from bench import rig
from bench.rows import Row
from order_taker.core import events as e
from order_taker.core.values import Key
from order_taker.demo.standin import Issue
from tests.support.world import World

SAMPLES, COMMENTS = 5, 15
THREADS_PER_COMMIT = 500
# The system counts CPU time in steps of 10 ms, so a smaller difference than this factor is not believed.
NOISE = 1.25


class Timing(NamedTuple):
    wall: float
    cpu: float

    @property
    def result(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def measure() -> Iterator[Row]:
    (status_before, comment_before), (status, comment) = _at(100_000), _at(1_000_000)
    yield Row("`status` at 100,000 events", status_before.result)
    yield Row("`status` at 1,000,000 events", status.result, "0.25 s", status.wall <= 0.25)
    name = "The daemon's CPU time for one comment"
    yield Row(f"{name} at 100,000 events", f"{comment_before * 1000:.0f} ms")
    yield Row(f"{name} at 1,000,000 events", f"{comment * 1000:.0f} ms", "no slower", comment <= comment_before * NOISE)


def _at(events: int) -> tuple[Timing, float]:
    """In a world of its own, since a repo's recent comments also add to the cost of reading the next."""
    with rig.world(ago=3600) as w:
        w.start()
        history, issue = _a_finished_thread(w), w.open()
        _grow(w, history, events)
        return _status(w), _comment(w, issue)


def _a_finished_thread(w: World) -> list[list[e.Event]]:
    """A real conversation's events, in groups that each begin with something that came from GitHub."""
    issue = w.open()
    for _ in range(3):
        w.say(issue, "Could it be simpler than that? " * 8)
    w.github.close(issue)
    w.settle()
    groups: list[list[e.Event]] = [[]]
    for event in w.events(issue):
        if isinstance(event, e.MessageAccepted | e.WriteDone):
            groups.append([])
        groups[-1].append(event)
    return groups


def _grow(w: World, history: list[list[e.Event]], events: int) -> None:
    store, size = w.store, sum(map(len, history))
    while (position := store.position()) < events:
        with store.transaction():
            for number in range(position, min(events, position + THREADS_PER_COMMIT * size), size):
                for index, group in enumerate(history):
                    own = [replace(one, number=1000 + number) if isinstance(one, e.Closed) else one for one in group]
                    store.append(Key(w.repo.id, 1000 + number), own, source=f"comment:{number}-{index}")
    assert store.count(w.repo.id, "open") == 1, "the copies must be history, as the method says"


def _status(w: World) -> Timing:
    walls, cpus = [], []
    for _ in range(SAMPLES):
        began, spent = time.monotonic(), _children_cpu()
        w.run("status").check_returncode()
        walls.append(time.monotonic() - began)
        cpus.append(_children_cpu() - spent)
    return Timing(median(walls), median(cpus))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _comment(w: World, issue: Issue) -> float:
    with rig.daemon(w) as process:
        # The first turn pays for imports.
        rig.follow_up(w, issue)
        before = rig.cpu_seconds(process)
        for _ in range(COMMENTS):
            rig.follow_up(w, issue)
        return (rig.cpu_seconds(process) - before) / COMMENTS
