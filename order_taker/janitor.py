"""Ends runs that nobody waits for, and prunes old runs' output. Events, receipts and rescue refs are kept for good."""

import math
from contextlib import suppress

from order_taker.config import LOCAL
from order_taker.context import Context
from order_taker.host import api

DAY = 86_400
# How often each machine is tidied, and how often a worker that was away for that is looked for.
INTERVAL, RETRY = 6 * 3600, 15


class Janitor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._due: dict[str, float] = {}

    def step(self) -> float:
        context = self._context
        up = [name for name, presence in context.host.presence.items() if presence.state == "up"]
        for machine in (LOCAL, *up):
            if self._due.get(machine, -math.inf) <= context.steady():
                with suppress(api.Away):
                    stop_unlogged_runs(context, machine)
                    prune_runs(context, machine)
                    self._due[machine] = context.steady() + INTERVAL
        return RETRY if context.config.file.temporal else max(1, self._due[LOCAL] - context.steady())


def stop_unlogged_runs(context: Context, machine: str = LOCAL) -> None:
    """A log from a backup lacks the runs that began since. Nothing would collect one, and `/stop` would miss it."""
    host = context.host.on(machine)
    # Listed first, since a run is in the log before it is launched.
    for key, run in host.ask(api.ListLiveRuns()):
        thread = context.store.thread(key)
        # A machine that the thread has left is seen to by the router, which may be running `teardown` there.
        is_left = any(one.machine == machine for one in thread.work.placement.left)
        if not is_left and run not in [one.id for one in thread.runs]:
            host.ask(api.StopRun(key, run))


def prune_runs(context: Context, machine: str = LOCAL) -> None:
    store = context.store
    running = store.in_turn([repo.id for repo in store.machine().repos.values()], "running", limit=-1)
    uncollected = [(thread.key, run.id) for thread in running for run in thread.runs]
    before = context.now() - context.config.file.keep_runs_days * DAY
    context.host.on(machine).ask(api.PruneRuns(before, uncollected))
