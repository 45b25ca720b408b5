"""Clears a thread off the machine that it has moved from. Each step finds what an earlier try did."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.records import Departure
from order_taker.core.steps.work import command
from order_taker.core.thread import Thread
from order_taker.core.wording.messages import transcript_of
from order_taker.host import api


def leave(context: Context, thread: Thread, settings: Repo, left: Departure) -> e.MachineLeft:
    host, key = context.host.on(left.machine), thread.key
    # Named as any run is, but by the move, so that a repeat finds it.
    moved_at = context.store.entries(key)[left.move - 1].at
    teardown = replace(thread, version=left.move - 1).run_id(moved_at)
    scope = replace(context.scope(thread, settings), workspace=left.workspace)
    scope = scope.on(left.machine, settings, (*left.runs, teardown))
    for run in left.runs:
        host.ask(api.StopRun(key, run))
    for run in left.runs:
        if host.ask(api.IsLaunched(key, run)):
            host.ask(api.CollectRun(scope, run))
    failure = ""
    if left.owes_teardown and (line := command(thread, settings, "teardown")):
        host.ask(api.LaunchCommand(scope, teardown, "teardown", line))
        ended = host.ask(api.CollectRun(scope, teardown, line))
        failure = transcript_of(ended) if isinstance(ended, e.CommandEnded) and ended.status != "succeeded" else ""
    # Its branch there goes too, once it is saved. Otherwise the thread would find that again if it came back.
    return e.MachineLeft(left.move, host.ask(api.CleanUp(scope, left.move, merged=True)).rescued, teardown=failure)
