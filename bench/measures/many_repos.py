"""100 repos, which is more than can be polled at the usual rate."""

import time
from bisect import bisect_right
from collections.abc import Iterator
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.poller.intervals import ACTIVE_INTERVAL
from order_taker.poller.watch import RECONCILE_INTERVAL

SAMPLES = 9
MINUTE = 60


def measure() -> Iterator[Row]:
    with rig.world(repos=100, ago=3600) as w:
        rig.watch_all(w)
        issue = w.open()
        w.until(lambda: w.replies(issue))
        # Long enough for every repo to be reconciled once.
        seconds = RECONCILE_INTERVAL + MINUTE
        charged, requests = rig.quota_while_idle(w, seconds)
        name = f"100 repos: quota spent in {seconds // MINUTE} idle minutes"
        yield Row(name, f"{charged}, in {requests:,} requests", "0", not charged)
        w.skip(time.time() - w.now())
        said = w.say(issue, "Are you there?")
        w.until(lambda: issue.comments[-1] is not said)
        with rig.daemon(w):
            turns, end = [], time.time() + MINUTE + 2
            for phase in rig.phases(ACTIVE_INTERVAL, SAMPLES):
                rig.next_poll(w, phase)
                turns.append(rig.follow_up(w, issue))
            time.sleep(max(0, end - time.time()))
        wait = median(turn.to_start for turn in turns)
        yield at_most("100 repos: a follow-up comment to its agent's start", wait, 2, " s")
        times = sorted(request.time for request in w.github.requests)
        peak = max(bisect_right(times, start + MINUTE) - index for index, start in enumerate(times))
        yield Row("100 repos: the most requests in any minute", str(peak), "under 600", peak < 600)
