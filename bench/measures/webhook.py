"""How soon a delivery starts the agent, when polls are five minutes apart."""

import json
from collections.abc import Iterator
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.health import read_health
from tests.support.webhook import deliver, turn_on
from tests.support.world import wait_for

SAMPLES = 7


def measure() -> Iterator[Row]:
    # A repo for each sample, so that every delivery finds its repo asleep.
    with rig.world(repos=SAMPLES) as w:
        port = turn_on(w)
        with rig.daemon(w):
            wait_for(lambda: sum(bool(repo.last_poll) for repo in read_health(w.paths).repos.values()) == SAMPLES)
            waits = []
            for repo in w.github.repos.values():

                def speak(repo=repo) -> None:
                    w.github.open_issue(repo, "A question", "How so?")
                    deliver(port, json.dumps({"repository": {"id": repo.id}}).encode())

                waits.append(rig.timed(w, speak).to_start)
    yield at_most("A webhook delivery to its agent's start, polling every 300 s", median(waits), 1, " s")
