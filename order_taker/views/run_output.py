"""Reads what a thread's agent and its verify command print, from one run into the next."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct

from order_taker.host.files import tail
from order_taker.host.rundir import Follower, RunDir


class Line(Struct):
    """As `logs --json` gives it. Scripts read this: add fields, and change none."""

    run: str
    kind: Literal["starts", "says", "does", "gets", "fails", "ends"]
    text: str


class OutputReader:
    """A deep review's reviewers run side by side. Any other run begins only when the last is over."""

    def __init__(self, directory: Path, everything: bool) -> None:
        """`directory` holds a thread's runs. Reading starts at the latest, or with `everything` at the first."""
        self._directory = directory
        runs = [] if everything else self._runs()
        reviewers = list(takewhile(_reviews, reversed(runs)))
        self._seen = {run.path.name for run in runs[:-1] if run not in reviewers}
        self._open: dict[RunDir, Follower] = {}

    def read(self) -> Iterator[Line]:
        """What has happened since the last call."""
        for run in self._runs():
            if run.path.name not in self._seen:
                for other in list(self._open):
                    yield from self._advance(other, superseded=not (_reviews(run) and _reviews(other)))
                request = run.read_request()
                self._seen.add(run.path.name)
                self._open[run] = Follower(run, request.agent)
                about = (request.agent, request.stage, f"in {request.place or request.cwd}")
                yield Line(run.path.name, "starts", ", ".join(filter(None, about)))
        for run in list(self._open):
            yield from self._advance(run, superseded=False)

    def _runs(self) -> list[RunDir]:
        # A run's name begins with the time at which it started.
        return [run for run in map(RunDir, sorted(self._directory.glob("*"))) if run.request.exists()]

    def _advance(self, run: RunDir, superseded: bool) -> Iterator[Line]:
        # The result is written last, so output read after it is whole.
        result, name = run.read_result(), run.path.name
        over = superseded or result is not None
        yield from (Line(name, step.kind, step.text) for step in self._open[run].read(to_the_end=over))
        if over:
            del self._open[run]
            if not (result and result.status == "succeeded") and (errors := tail(run.stderr).strip()):
                yield Line(name, "fails", errors)
            yield Line(name, "ends", f"{result.status} after {result.duration_seconds:.0f} s" if result else "died")


def _reviews(run: RunDir) -> bool:
    return run.read_request().stage == "review"
