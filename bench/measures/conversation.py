"""How long a person waits, on loopback and with a network's delay."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.poller.intervals import ACTIVE_INTERVAL

SAMPLES = 5
NETWORKS = {"": 0, ", with 100 ms added to each request": 0.1}


def measure() -> Iterator[Row]:
    # Side by side, since both spend nearly all of their time waiting.
    with ThreadPoolExecutor() as pool:
        for rows in pool.map(_converse, NETWORKS, NETWORKS.values()):
            yield from rows


def _converse(suffix: str, latency: float) -> list[Row]:
    openings, follow_ups = [], []
    with rig.world() as w, rig.daemon(w):
        w.github.latency = latency
        for later in rig.phases(ACTIVE_INTERVAL, SAMPLES):
            rig.next_poll(w, 1)
            openings.append(rig.timed(w, lambda: w.github.open_issue(w.repo, "A question", "How so?")))
            issue = w.repo.issues[w.repo.last_number]
            # The hint shows the reply and wakes an extra poll, so the polls are even only after its next read.
            rig.next_read(w, "/issues", 0.5)
            rig.next_poll(w, later)
            follow_ups.append(rig.follow_up(w, issue))
            w.github.close(issue)
            w.github.wait_for(lambda issue=issue: w.thread(issue).phase == "archived", rig.PATIENCE)
    rows = (
        ("A follow-up comment to its agent's start", [turn.to_start for turn in follow_ups], 2),
        ("The agent's exit to its reply", [turn.to_reply for turn in openings + follow_ups], 0.5),
    )
    return [at_most(name + suffix, median(samples), target, " s") for name, samples, target in rows]
