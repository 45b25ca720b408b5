"""Follows what a thread's agent and its commands print, from one run into the next."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from order_taker.core.values import Key
from order_taker.host import api


class Line(Struct):
    """As `logs --json` gives it. Scripts read this: add fields, and change none."""

    run: str
    kind: Literal["starts", "says", "does", "gets", "fails", "ends"]
    text: str


class OutputFollower:
    """A deep review's reviewers run side by side. Any other run begins only when the last is over."""

    def __init__(self, host: api.Host, key: Key, everything: bool) -> None:
        """It starts at the thread's latest run, or with `everything` at the first."""
        self.host, self._key = host, key
        self._seen: set[str] = set()
        self._has_begun = everything
        # How far each run that has not ended has been read.
        self._offsets: dict[str, int] = {}
        # A worker that does not answer is asked again by `read`.
        with suppress(api.Failed):
            self._begin()

    def _begin(self) -> None:
        if not self._has_begun:
            runs = self.host.ask(api.ListRuns(self._key))
            reviewers = list(takewhile(self._reviews, reversed(runs)))
            self._seen, self._has_begun = {run for run in runs[:-1] if run not in reviewers}, True

    def read(self) -> Iterator[Line]:
        """What has happened since the last call. If it fails, the next call goes on from there."""
        self._begin()
        for run in self.host.ask(api.ListRuns(self._key)):
            if run not in self._seen and (info := self.host.ask(api.DescribeRun(self._key, run))):
                for other in list(self._offsets):
                    yield from self._advance(other, superseded=not (self._reviews(run) and self._reviews(other)))
                self._seen.add(run)
                self._offsets[run] = 0
                yield Line(run, "starts", ", ".join(filter(None, (info.agent, info.stage, f"in {info.place}"))))
        for run in list(self._offsets):
            yield from self._advance(run, superseded=False)

    def _advance(self, run: str, superseded: bool) -> Iterator[Line]:
        while output := self.host.ask(api.ReadOutput(self._key, run, self._offsets[run])):
            self._offsets[run] = output.offset
            yield from (Line(run, step.kind, step.text) for step in output.steps)
            if output.is_end:
                break
        status = output.info.status if output else None
        if status or superseded:
            del self._offsets[run]
            if output and output.errors.strip() and status != "succeeded":
                yield Line(run, "fails", output.errors.strip())
            yield Line(run, "ends", f"{status} after {output.info.seconds:.0f} s" if output and status else "died")

    def _reviews(self, run: str) -> bool:
        info = self.host.ask(api.DescribeRun(self._key, run))
        return info is not None and info.stage == "review"
