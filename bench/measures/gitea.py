"""How long a person waits on a real Gitea, and what idle repos cost it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from bench import rig
from bench.rows import Row, at_most
from order_taker.poller.intervals import ACTIVE_INTERVAL
from order_taker.poller.watch import ACTIVE_SECONDS
from tests.support.forges import GiteaWorld
from tests.support.gitea import BOT, Gitea
from tests.support.world import GO, commit, wait_for

SAMPLES, REPOS, IDLE_SECONDS = 10, 10, 1800
ACCESS_LOG = """\
logger.access.MODE = requests
ACCESS_LOG_TEMPLATE = {{.Identity}} {{.Ctx.Req.URL.Path}}
[log.requests]
MODE = file
FILE_NAME = access.log
LEVEL = Info
FLAGS = none
"""


def measure() -> Iterator[Row]:
    with Gitea(more=ACCESS_LOG) as gitea:
        with _world(gitea) as w:
            waits = _follow_ups(w)
        yield at_most("On Gitea, a follow-up comment to its agent's start", median(waits), 2, " s")
        yield Row("The slowest of those", f"{max(waits):.2f} s")
        with _world(gitea) as w:
            sites = [w.site, *(w.add_repo("acme/widgets")[0] for _ in range(REPOS - 1))]
            w.start()
            issues = [site.open("A question", "How so?") for site in sites]
            w.until(lambda: all(map(lambda site, issue: site.replies(issue), sites, issues)))
            yield at_most("Requests to Gitea from ten idle repos", _idle_rate(w), 1, " a second")
            w.agent.on(stage="writing", shell=commit())
            for site, issue in zip(sites, issues, strict=True):
                site.comment(issue, GO)
            w.until(lambda: all(site.pulls() for site in sites))
            yield Row("The same with an open pull request in each", f"{_idle_rate(w):.2f} a second")


@contextmanager
def _world(gitea: Gitea) -> Iterator[GiteaWorld]:
    with tempfile.TemporaryDirectory() as root, closing(GiteaWorld(Path(root).resolve(), gitea)) as w:
        del w.config["poll_interval_seconds"]
        w.configure()
        yield w


def _requests(w: GiteaWorld) -> list[str]:
    """The daemon's, by the server's own log."""
    lines = (w.gitea.directory / "log/access.log").read_text().splitlines()
    return [line for line in lines if line.startswith(f"{BOT} ")]


def _follow_ups(w: GiteaWorld) -> list[float]:
    w.spawn("run")
    wait_for(lambda: w.store.machine().repos)
    issue, waits = w.site.open("A question", "How so?"), []

    def wait_for_a_poll() -> None:
        before = len(_requests(w))
        wait_for(lambda: any(line.endswith(f"{w.site.name}/issues") for line in _requests(w)[before:]))

    for count, later in enumerate(rig.phases(ACTIVE_INTERVAL, SAMPLES), 1):
        wait_for(lambda count=count: len(w.site.replies(issue)) == count, pause=0.2)
        # The hint shows the reply and wakes an extra poll, so the polls are even only after that.
        for _ in range(3):
            wait_for_a_poll()
        time.sleep(later)
        spoken = time.time()
        w.site.comment(issue, "And another thing.")
        waits.append(wait_for(lambda count=count: w.agent.calls()[count:])[0].started - spoken)
    return waits


def _idle_rate(w: GiteaWorld) -> float:
    """The loops run in this process, with their waits skipped."""
    w.settle()
    w.skip(ACTIVE_SECONDS)
    rig.step_for(w, rig.COOLING)
    before = len(_requests(w))
    rig.step_for(w, IDLE_SECONDS)
    return (len(_requests(w)) - before) / IDLE_SECONDS
