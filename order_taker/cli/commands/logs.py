import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from order_taker.cli.output import paint, show, show_json
from order_taker.errors import Problem
from order_taker.paths import Paths
from order_taker.views.text import one_line

RECENT_LINES = 200
RESULT_LINES = 8
PAUSE_SECONDS, WORKERS_PAUSE_SECONDS = 0.2, 1
COLORS = {"warning": "yellow", "error": "red", "critical": "red"}


@click.command()
@click.argument("ref", required=False)
@click.option("--follow", "-f", is_flag=True, help="Keep printing, until Ctrl-C.")
@click.option("--all", "everything", is_flag=True, help="Start from the oldest that is kept.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object on each line.")
def logs(ref: str | None, follow: bool, everything: bool, as_json: bool) -> None:
    """Show the daemon's log, or what a thread's agent prints.

    It starts with the log's last 200 lines, or with the thread's latest run. On a machine that has only a worker, the
    log is that worker's.
    """
    with suppress(KeyboardInterrupt):
        if ref is None:
            _daemon(follow, everything, as_json)
        else:
            _thread(ref, follow, everything, as_json)


def _keep_showing(show_new: Callable[[], object]) -> None:
    while True:
        time.sleep(PAUSE_SECONDS)
        show_new()


def _daemon(follow: bool, everything: bool, as_json: bool) -> None:
    from order_taker.views.daemon_log import LogReader, record

    def show_lines(lines: list[bytes]) -> None:
        for entry in map(record, lines):
            if as_json:
                show_json(entry, one_line=True)
            else:
                _show_record(entry)

    paths = Paths.default()
    of_workers = (paths.of_worker(one.name).log for one in sorted(paths.workers.glob("*")))
    with closing(LogReader(next(filter(Path.exists, (paths.log, *of_workers)), paths.log))) as reader:
        if not (lines := reader.read()):
            show("The daemon has logged nothing yet. `order_taker run` starts it.", err=True)
        show_lines(lines if everything else lines[-RECENT_LINES:])
        if follow:
            _keep_showing(lambda: show_lines(reader.read()))


def _show_record(entry: dict[str, Any]) -> None:
    when, level, event, trace = (str(entry.pop(key, "")) for key in ("timestamp", "level", "event", "exception"))
    with suppress(ValueError):
        when = f"{datetime.fromisoformat(when).astimezone():%b %d %H:%M:%S}"
    details = one_line(" ".join(f"{key}={value}" for key, value in entry.items()), 2000)
    parts = [
        paint(one_line(when), dim=True),
        paint(f"{one_line(level):7}", fg=COLORS.get(level)),
        one_line(event, 2000),
        paint(details, dim=True),
    ]
    click.echo("  ".join(parts).rstrip())
    if trace:
        show(trace, indent=4)


def _thread(ref: str, follow: bool, everything: bool, as_json: bool) -> None:
    from order_taker.config import LOCAL
    from order_taker.core import events as e
    from order_taker.views.backend import Backend
    from order_taker.views.run_output import OutputFollower

    backend = Backend()
    key = backend.find(ref).key
    if backend.is_away(machine := backend.store.thread(key).machine):
        raise Problem(f"The output is on {machine}, which is away. `order_taker status` says why.")
    reader = OutputFollower(backend.host_of(key), key, everything)

    speaking = trouble = ""

    def show_new() -> bool:
        nonlocal speaking
        line = None
        for line in reader.read():
            if as_json:
                show_json(line, one_line=True)
                continue
            if line.run != speaking and line.kind != "starts":
                _show_step(line.run, "starts", "continued")
            speaking = line.run
            _show_step(line.run, line.kind, line.text.strip("\n"))
        return line is not None

    def keep_up() -> None:
        """Through a move, and while a worker is away."""
        nonlocal trouble
        if backend.store.thread(key).machine != LOCAL:
            time.sleep(WORKERS_PAUSE_SECONDS)
        reader.host = backend.host_of(key)
        try:
            show_new()
            trouble = ""
        except Problem as problem:
            if trouble != (trouble := str(problem)):
                show(trouble, err=True, fg="yellow")

    if everything and any(isinstance(entry.event, e.Moved) for entry in backend.store.entries(key)):
        show(f"Runs from before its move to {backend.store.thread(key).machine} are not shown.", err=True)
    if not show_new():
        show(f"{backend.ref(key)} has had no run yet, or none in the last keep_runs_days.", err=True)
    if follow:
        _keep_showing(keep_up)


def _show_step(run: str, kind: str, text: str) -> None:
    """Only our own lines begin at the margin, so that an agent's text cannot pass for one."""
    if kind in ("starts", "ends"):
        show(one_line(f"Run {run}: {text}" if kind == "starts" else f"Ended: {text}", 500), bold=True)
    elif kind == "does":
        show(f"> {text}", indent=2, fg="cyan")
    elif kind == "fails":
        show(f"! {text}", indent=2, fg="red")
    elif kind == "says":
        show(text, indent=2)
    elif lines := text.splitlines():
        shown = [line[:200] for line in lines[:RESULT_LINES]] + ["…"] * (len(lines) > RESULT_LINES)
        show("\n".join(shown), indent=4, dim=True)
