"""Reads what a thread's agent and its verify command print, from one run into the next."""

from collections.abc import Iterator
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
    def __init__(self, directory: Path, everything: bool) -> None:
        """`directory` holds a thread's runs. Reading starts at the latest, or with `everything` at the first."""
        self._directory = directory
        self._seen = set() if everything else {run.path.name for run in self._runs()[:-1]}
        self._current: tuple[RunDir, Follower] | None = None

    def read(self) -> Iterator[Line]:
        """What has happened since the last call."""
        for run in self._runs():
            if run.path.name not in self._seen:
                yield from self._advance(superseded=True)
                request = run.read_request()
                self._seen.add(run.path.name)
                self._current = run, Follower(run, request.agent)
                about = (request.agent, request.stage, f"in {request.place or request.cwd}")
                yield Line(run.path.name, "starts", ", ".join(filter(None, about)))
        yield from self._advance(superseded=False)

    def _runs(self) -> list[RunDir]:
        # A run's name begins with the time at which it started.
        return [run for run in map(RunDir, sorted(self._directory.glob("*"))) if run.request.exists()]

    def _advance(self, superseded: bool) -> Iterator[Line]:
        if not self._current:
            return
        run, follower = self._current
        # The result is written last, so output read after it is whole.
        result, name = run.read_result(), run.path.name
        over = superseded or result is not None
        yield from (Line(name, step.kind, step.text) for step in follower.read(to_the_end=over))
        if over:
            self._current = None
            if not (result and result.status == "succeeded") and (errors := tail(run.stderr).strip()):
                yield Line(name, "fails", errors)
            yield Line(name, "ends", f"{result.status} after {result.duration_seconds:.0f} s" if result else "died")
