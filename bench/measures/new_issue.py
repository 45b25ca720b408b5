"""How long the first word in a quiet repo waits."""

import time
from collections.abc import Iterator
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.demo.standin import Repo
from order_taker.health import read_health
from order_taker.poller.intervals import HINT_INTERVAL
from tests.support.world import World, wait_for

PHASES = rig.phases(HINT_INTERVAL, 5)
NAME = "A new issue to its agent's start"


def measure() -> Iterator[Row]:
    yield at_most(NAME, median(_alone(phase, 0) for phase in PHASES), 1.5, " s")
    slowed = median(_alone(phase, 0.1) for phase in PHASES)
    yield at_most(f"{NAME}, with 100 ms added to each request", slowed, 4, " s")
    yield at_most("100 repos: a new issue to its agent's start", median(_among_many()), 2, " s")


def _alone(phase: float, latency: float) -> float:
    """A daemon for each sample, since a repo is polled more often for a minute after any change."""
    with rig.world() as w, rig.daemon(w):
        w.github.latency = latency
        _wait_for_first_polls(w)
        return _open(w, w.repo, phase)


def _among_many() -> list[float]:
    with rig.world(repos=100) as w, rig.daemon(w):
        _wait_for_first_polls(w)
        waits = []
        for repo, phase in zip(list(w.github.repos.values())[10::20], PHASES, strict=True):
            waits.append(_open(w, repo, phase))
            # So that the next issue finds no conversation going.
            w.github.close(issue := repo.issues[repo.last_number])
            w.github.wait_for(lambda issue=issue: w.thread(issue).phase == "archived", rig.PATIENCE)
        return waits


def _wait_for_first_polls(w: World) -> None:
    def polled() -> int:
        return sum(bool(repo.last_poll) for repo in read_health(w.paths).repos.values())

    wait_for(lambda: polled() == len(w.github.repos), 2 * rig.PATIENCE, pause=0.5)
    # GitHub counts in whole seconds, and what is as old as the first poll may be left alone.
    time.sleep(1)


def _open(w: World, repo: Repo, phase: float) -> float:
    rig.next_read(w, "/issues", phase)
    return rig.timed(w, lambda: w.github.open_issue(repo, "A question", "How so?")).to_start
