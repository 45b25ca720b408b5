"""What doing nothing costs, with 10 repos and 5 open pull requests."""

import time
from collections.abc import Iterator

from bench import rig
from bench.rows import Row, at_most
from tests.support.world import GO, commit

HOUR = 3600
# Past the first poll of every repo, which reads everything. The window then holds one whole cycle of polls.
WARM_UP, WINDOW = 5, 30


def measure() -> Iterator[Row]:
    with rig.world(repos=10, ago=2 * HOUR) as w:
        rig.watch_all(w)
        w.agent.on(stage="writing", shell=commit())
        repos = list(w.github.repos.values())[:5]
        for repo in repos:
            w.github.open_issue(repo, "Add a greeting", GO)
        w.until(lambda: all(repo.pulls for repo in repos))
        charged, requests = rig.quota_while_idle(w, HOUR)
        name = "Quota spent in an idle hour, with 10 repos and 5 open pull requests"
        yield Row(name, f"{charged}, in {requests:,} requests", "0", not charged)
        with rig.daemon(w) as process:
            time.sleep(WARM_UP)
            before = rig.cpu_seconds(process)
            time.sleep(WINDOW)
            share, resident = (rig.cpu_seconds(process) - before) / WINDOW, process.memory_info().rss
        yield at_most("Idle, the same: resident memory", resident / 1e6, 80, " MB", digits=0)
        yield at_most("Idle, the same: share of a core", share * 100, 2, "%", digits=1)
