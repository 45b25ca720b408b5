"""What the measures share: a world at default settings, the real daemon in it, and a stopwatch on a turn."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil

from order_taker.core.events import Event
from order_taker.demo.standin import Issue
from tests.support.world import World

PATIENCE = 90
# After activity the daemon reads more for a minute, since GitHub's lists lag. Idleness is counted from after that.
COOLING = 120


@contextmanager
def world(repos: int = 1, ago: float = 0) -> Iterator[World]:
    """Its clock starts `ago` seconds back, so that a history on the skipped clock can end before the present."""
    with tempfile.TemporaryDirectory() as root, closing(World(Path(root).resolve())) as w:
        w.skip(-ago)
        del w.config["poll_interval_seconds"]
        w.configure()
        for number in range(1, repos):
            w.add_repo(f"acme/repo-{number}")
        yield w


def watch_all(w: World) -> None:
    """Step the daemon in this process until it has polled every repo once."""
    w.start()
    w.until(lambda: all(repo.last_poll for repo in w.context.health.repos.values()))


@contextmanager
def daemon(w: World) -> Iterator[psutil.Process]:
    """The real process, on the real clock, from its first poll."""
    w.stop()
    w.skip(time.time() - w.now())
    w.github.requests.clear()
    process = w.spawn("run")
    try:
        next_poll(w)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(process: psutil.Process) -> float:
    """Its own, without its runs and git commands."""
    times = process.cpu_times()
    return times.user + times.system


def rest(process: psutil.Process) -> None:
    """Wait until it is all but idle, since work goes on after the last thing that GitHub sees of it."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        before = cpu_seconds(process)
        time.sleep(1)
        if cpu_seconds(process) - before < 0.05:
            return
    raise TimeoutError("The daemon never came to rest")


def copied(events: list[Event], changes: dict[str, str]) -> list[Event]:
    """Copies with parts of their JSON replaced, so that a new field or event needs no change to a measure."""
    pattern = re.compile("(?:" + "|".join(map(re.escape, changes)) + r")(?!\w)")
    texts = (pattern.sub(lambda found: changes[found[0]], msgspec.json.encode(one).decode()) for one in events)
    return [msgspec.json.decode(text, type=type(one)) for text, one in zip(texts, events, strict=True)]


def next_poll(w: World, phase: float = 0) -> None:
    """Return `phase` seconds after the next poll of the first repo has had its first answer."""
    next_read(w, f"/repos/{w.repo.full_name}/issues", phase)


def next_read(w: World, path: str, phase: float) -> None:
    start = len(w.github.requests)
    w.github.wait_for(lambda: any(request.path == path for request in w.github.requests[start:]), PATIENCE)
    time.sleep(phase)


def phases(interval: float, samples: int) -> list[float]:
    """Moments spread evenly between two polls. A few random ones would give a median that is mostly luck."""
    return [interval * (index + 0.5) / samples for index in range(samples)]


class Turn(NamedTuple):
    to_start: float
    to_reply: float


def timed(w: World, speak: Callable[[], object]) -> Turn:
    """Speak now, and wait for the agent's answer to be on GitHub."""
    start, spoken = len(w.github.requests), time.time()
    speak()

    def answered() -> Turn | None:
        posts = [request for request in w.github.requests[start:] if request.method == "POST"]
        for call in w.agent.calls()[-1:] if posts else []:
            for post in posts:
                if call.ended and call.token.encode() in post.body:
                    return Turn(call.started - spoken, post.time + w.github.latency - call.ended)
        return None

    return w.github.wait_for(answered, PATIENCE)


def follow_up(w: World, issue: Issue) -> Turn:
    return timed(w, lambda: w.github.comment(issue, "And another thing."))


def quota_while_idle(w: World, seconds: float) -> tuple[int, int]:
    """The requests that were charged, and all requests. The loops run in this process, with their waits skipped."""
    step_for(w, COOLING)
    w.github.requests.clear()
    step_for(w, seconds)
    return sum(request.charged for request in w.github.requests), len(w.github.requests)


def step_for(w: World, seconds: float) -> None:
    end = w.now() + seconds
    while w.now() < end:
        w.skip(min(w.poller.step(), w.router.step(), w.outbox.step()))
