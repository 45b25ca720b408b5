"""What doing nothing costs, with 10 repos: all quiet, or with 5 open pull requests."""

import time
from collections.abc import Iterator

from bench import rig
from bench.rows import Row, at_most
from order_taker.poller.watch import ACTIVE_SECONDS
from tests.support.world import GO, World, commit

HOUR = 3600
# Past the first poll of every repo, which reads everything. The window then holds one whole round of sweeps.
WARM_UP, WINDOW = 10, 60


def measure() -> Iterator[Row]:
    with rig.world(repos=10, ago=2 * HOUR) as w:
        rig.watch_all(w)
        yield _requests("Requests in an hour, with 10 quiet repos", rig.quota_while_idle(w, HOUR)[1], 3000)
    with rig.world(repos=10, ago=2 * HOUR) as w:
        _open_pulls(w)
        quarter = ACTIVE_SECONDS - rig.COOLING
        _, at_first = rig.quota_while_idle(w, quarter)
        rig.step_for(w, HOUR - quarter)
        charged, requests = sum(request.charged for request in w.github.requests), len(w.github.requests)
        name = "Quota spent in an idle hour, with 10 repos and 5 open pull requests"
        yield Row(name, str(charged), "0", not charged)
        yield _requests("Idle, the same: requests in that hour", requests, 6000)
        name = "Idle, the same: requests an hour, in the quarter hour after activity"
        yield _requests(name, round(at_first * HOUR / quarter), 12000)
        share, resident = _real_cost(w)
        yield at_most("Idle, the same: resident memory", resident / 1e6, 80, " MB", digits=0)
        yield at_most("Idle, the same: share of a core", share * 100, 2, "%", digits=1)
    with rig.world(repos=10, ago=ACTIVE_SECONDS / 2) as w:
        _open_pulls(w)
        rig.step_for(w, rig.COOLING)
        name = "Idle, the same: CPU time an hour, in the quarter hour after activity"
        yield at_most(name, _real_cost(w)[0] * HOUR, 30, " s", digits=0)


def _requests(name: str, count: int, most: int) -> Row:
    return Row(name, f"{count:,}", f"{most:,}", count <= most)


def _open_pulls(w: World) -> None:
    rig.watch_all(w)
    w.agent.on(stage="writing", shell=commit())
    repos = list(w.github.repos.values())[:5]
    for repo in repos:
        w.github.open_issue(repo, "Add a greeting", GO)
    w.until(lambda: all(repo.pulls for repo in repos))


def _real_cost(w: World) -> tuple[float, int]:
    """The real daemon's share of a core, and its resident bytes."""
    with rig.daemon(w) as process:
        time.sleep(WARM_UP)
        before = rig.cpu_seconds(process)
        time.sleep(WINDOW)
        return (rig.cpu_seconds(process) - before) / WINDOW, process.memory_info().rss
