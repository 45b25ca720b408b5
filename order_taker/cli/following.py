"""What the commands that give an order share: signing in, live progress, and the receipt at the end."""

import math
import os
import signal
from contextlib import closing, suppress
from functools import cache
from typing import Any, NoReturn

import click
import structlog
from structlog.typing import EventDict

from order_taker.cli.output import paint, show
from order_taker.core import events as e
from order_taker.core.digests.receipts import Receipt
from order_taker.core.intake.take import went_well
from order_taker.core.text.redaction import redact
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.daemon import open_context
from order_taker.errors import Problem
from order_taker.poller.orders import answer_waiting
from order_taker.store.orders import waiting_on
from order_taker.system import presence
from order_taker.views import following, orders, receipt
from order_taker.views.backend import Backend
from order_taker.views.run_output import OutputFollower
from order_taker.views.text import one_line, printable
from order_taker.views.timeline import Moment, is_routine

LABEL_WIDTH = 13
INTERRUPTED = 130


class Follower:
    def __init__(self) -> None:
        self.backend = backend = Backend()
        self.connect = cache(lambda: open_context(backend.paths, dict(os.environ)))
        self._warned: set[str] = set()
        self._stopping = False
        earlier = structlog.get_config()
        structlog.configure(processors=[self._warn])
        click.get_current_context().call_on_close(lambda: structlog.configure(**earlier))

    def _warn(self, _: Any, level: str, record: EventDict) -> NoReturn:
        """Of what a daemon would log, only trouble is shown, and each kind once."""
        line = ": ".join(str(record[key]) for key in ("event", "error") if key in record)
        if level not in ("debug", "info") and line not in self._warned:
            self._warned.add(line)
            show(one_line(redact(line), 500), err=True, fg="yellow")
        raise structlog.DropEvent

    def give(self, ref: str, kind: e.OrderKind) -> Thread:
        """Returns the thread as it was before."""
        key = self.backend.find(ref).key
        if not presence.daemon_pid(self.backend.paths):
            # An order that this process could not carry out is not left in the log.
            self.connect()
        self.answer_earlier(key)
        before = self.backend.store.thread(key)
        orders.give(self.backend, orders.on_thread(self.backend, kind, key), now=True)
        return before

    def answer_earlier(self, key: Key | None) -> None:
        """Orders on a thread happen in the order given."""
        if waiting_on(self.backend.store, key) and answer_waiting(self.connect(), key) < math.inf:
            raise Problem(
                "An earlier order on it still waits. Let a daemon carry it out, or withdraw it in the console."
            )

    def stop_on_interrupt(self) -> None:
        """The first Ctrl-C is then `/stop`, and only the second leaves."""

        def interrupted(*_: object) -> None:
            self._stopping = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        earlier = signal.signal(signal.SIGINT, interrupted)
        click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGINT, earlier))

    def follow(self, before: Thread) -> list[e.Event]:
        """Show progress on stderr, and return the events that came."""
        backend, events, runs = self.backend, list[e.Event](), set[str]()
        output = OutputFollower(backend.host_of(before.key, 0), before.key, everything=False)
        try:
            with closing(following.follow(backend, before, self.connect)) as progress:
                for moments in progress:
                    if self._stopping:
                        self._stopping = False
                        with suppress(Problem):
                            orders.give(backend, orders.on_thread(backend, "stop", before.key), now=True)
                    if runs:
                        self._show_steps(output, before.key, runs)
                    for moment in moments:
                        _show_moment(moment, muted=backend.store.thread(before.key).muted)
                    events += [moment.event for moment in moments]
                    runs = {event.run for event in events if isinstance(event, e.RunStarted)}
        except KeyboardInterrupt:
            show("\nNo longer following. A daemon carries the work on, now or when one next runs.", err=True)
            raise SystemExit(INTERRUPTED) from None
        return events

    def _show_steps(self, output: OutputFollower, key: Key, runs: set[str]) -> None:
        output.host = self.backend.host_of(key, 0)
        # The timeline says so if a worker stays away.
        with suppress(Problem):
            for line in output.read():
                if line.kind == "does" and line.run in runs:
                    show(f"> {one_line(line.text, 120)}", indent=2, err=True, dim=True)

    def finish(self, before: Thread, events: list[e.Event], must_push: bool = False) -> NoReturn:
        """Print the receipt of the work that was followed, and exit with how it went."""
        thread, ref = self.backend.store.thread(before.key), self.backend.ref(before.key)
        made = any(isinstance(event, e.CandidateMade | e.PublishRequested) for event in events)
        needless = any(isinstance(event, e.NothingCommitted) for event in events)
        found = receipt.latest(self.backend, thread.key, self.connect) if made or needless else None
        if found and (made or found.reached == "no_commit"):
            show_receipt(found)
        elif not must_push:
            show("No commit came to the gates, so there is no receipt.")
        held = thread.gates.candidate.head if thread.gates and thread.gates.state == "held" else ""
        pushed = any(isinstance(event, e.Pushed) for event in events)
        if held:
            show(f"`order_taker publish {ref}` publishes {held[:7]}.", err=True)
        raise SystemExit(0 if went_well(thread, events) and (pushed or not must_push) else 1)


def _show_moment(moment: Moment, muted: bool) -> None:
    event = moment.event
    if is_routine(moment) or isinstance(event, e.MessageAccepted | e.WorkApproved):
        return
    unsent = muted and isinstance(event, e.WriteQueued)
    show("Not posted, since this is a dry run:" if unsent else one_line(moment.summary, 500), err=True)
    if moment.text and not isinstance(event, e.AgentPrompted):
        show(redact(moment.text), indent=4, err=True, dim=True)


def show_receipt(found: Receipt) -> None:
    for label, lines in receipt.rows(found):
        for index, line in enumerate(lines):
            click.echo(paint(("" if index else label).ljust(LABEL_WIDTH), bold=True) + printable(line))
