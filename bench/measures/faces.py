"""Whether the dashboard and the console stay quick and small with 10,000 threads and a run log of 100 MB."""

import json
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from statistics import median

import psutil
import requests

from bench import rig
from bench.rows import Row, at_most
from order_taker.core import events as e
from order_taker.core.values import Key
from order_taker.host.rundir import RunDir
from tests.support.terminal import Terminal
from tests.support.world import World

THREADS, LOG_BYTES, SAMPLES = 10_000, 100_000_000, 5
LAST_WORDS = "THE-END"
WATCH_SECONDS = 10


def measure() -> Iterator[Row]:
    with rig.world(ago=3600) as w:
        w.start()
        run = _fill(w)
        w.stop()
        dashboard = [_dashboard(w, run, watch=not sample) for sample in range(SAMPLES)]
        console = [_console(w, run, watch=not sample) for sample in range(SAMPLES)]
    opens, peaks = zip(*dashboard, strict=True)
    yield at_most(
        "`dashboard`, with 10,000 threads and a 100 MB run log: start to output shown", median(opens), 1, " s"
    )
    yield at_most("`dashboard`, the same: peak resident memory", max(peaks), 150, " MB", 0)
    lists, threads, usages, peaks = zip(*console, strict=True)
    yield at_most("`console`, the same: start to the list of threads", median(lists), 1, " s")
    yield at_most("`console`, the same: the page of the thread with that log", median(threads), 1, " s")
    yield at_most("`console`, the same: the usage page", median(usages), 1, " s")
    yield at_most("`console`, the same: peak resident memory", max(peaks), 150, " MB", 0)


def _fill(w: World) -> RunDir:
    """Copies of a real conversation, all from today, half of them open. The first thread is in a run."""
    issue = w.open()
    w.say(issue, "Could it be simpler than that? " * 8)
    waiting, store, key = w.events(issue), w.store, w.key(issue)
    w.github.close(issue)
    w.settle()
    archived = w.events(issue)
    with store.transaction():
        for number in range(2, THREADS + 1):
            store.append(Key(w.repo.id, 1000 + number), archived if number % 2 else waiting)
    run = RunDir(max((w.paths.runs / key.slug).iterdir()))
    store.append(key, [e.Revived(0), e.RunStarted(run.path.name, "plan", "claude")])
    run.result.unlink()
    steps = _says("A thought about the code. " * 10) + _line(
        "user", {"type": "tool_result", "content": "a line of some source file\n" * 150}
    )
    with run.stdout.open("w") as file:
        file.writelines(steps for _ in range(LOG_BYTES // len(steps) + 1))
        file.write(_says(LAST_WORDS))
    return run


def _line(role: str, block: dict[str, str]) -> str:
    return json.dumps({"type": role, "message": {"content": [block]}}) + "\n"


def _says(text: str) -> str:
    return _line("assistant", {"type": "text", "text": text})


def _growing(run: RunDir) -> Iterator[str]:
    """The log grows by a line every half second, and each line is yielded to be looked for."""
    for number in range(2 * WATCH_SECONDS):
        with run.stdout.open("a") as file:
            file.write(_says(text := f"{LAST_WORDS}-{number}."))
        yield text
        time.sleep(0.5)


@contextmanager
def _memory(pid: int) -> Iterator[list[float]]:
    """In MB, every 10 ms."""
    samples, over, process = list[float](), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            while not over.wait(0.01):
                samples.append(process.memory_info().rss / 1e6)

    threading.Thread(target=sample).start()
    try:
        yield samples
    finally:
        over.set()


def _dashboard(w: World, run: RunDir, watch: bool) -> tuple[float, float]:
    began = time.monotonic()
    with Terminal(w.env, "dashboard") as terminal, _memory(terminal.process.pid) as memory:
        terminal.expect(LAST_WORDS)
        opened = time.monotonic() - began
        for text in _growing(run) if watch else ():
            terminal.expect(text)
    return opened, max(memory)


def _console(w: World, run: RunDir, watch: bool) -> tuple[float, float, float, float]:
    began = time.monotonic()
    process = w.spawn("console", "--port", "0", stdout=subprocess.PIPE, text=True)
    with process, _memory(process.pid) as memory, requests.Session() as browser:
        browser.trust_env = False

        def load(url: str, wanted: str) -> float:
            asked = time.monotonic()
            assert wanted in browser.get(url).text
            return time.monotonic() - asked

        try:
            link = process.stdout.readline().strip()
            load(link, "Needs you")
            opened, origin = time.monotonic() - began, re.sub(r"/\?.*", "", link)
            thread = f"{origin}/threads/{w.repo.full_name}/1"
            times = opened, load(thread, LAST_WORDS), load(f"{origin}/usage", "Runs by day")
            for text in _growing(run) if watch else ():
                load(thread, text)
                load(f"{origin}/?q=greeting", "Needs you")
        finally:
            process.terminate()
    return *times, max(memory)
