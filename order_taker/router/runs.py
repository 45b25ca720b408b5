"""Sees a run through: launches it unless that was done, and waits for its result."""

from contextlib import suppress

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.records import Run
from order_taker.core.steps.placement import stopped_early
from order_taker.core.steps.work import hooks_of, sets_up_ahead
from order_taker.core.thread import Thread
from order_taker.core.values import Candidate
from order_taker.host import api
from order_taker.router.turns import Material, gather, prepare_turn


def await_run(context: Context, thread: Thread, settings: Repo, run: Run, material: Material | None) -> list[e.Event]:
    ask, scope = context.host.ask, context.scope(thread, settings)
    # Only the first try at a run is given what was gathered for it, which saves a worker one round trip.
    if material or not context.host.on(thread.machine).ask(api.IsLaunched(thread.key, run.id)):
        if run.stopping:
            return [stopped_early(run)]
        _launch(context, thread, settings, run, material)
    return [*ask(api.CollectRun(scope, run.id, run.command))]


def _launch(context: Context, thread: Thread, settings: Repo, run: Run, material: Material | None) -> None:
    scope, hooks = context.scope(thread, settings), hooks_of(thread, settings)
    if run.agent:
        material = material or gather(context, thread, settings, run)
        launch, left_out = prepare_turn(context, thread, settings, run, material)
        # Stored first, since once the run is launched nothing would come back to this.
        context.conclude(thread.key, settings, *left_out)
        context.host.ask(launch)
        if sets_up_ahead(thread, settings, run.stage):
            # `verify` would meet the same failure, and say so.
            with suppress(api.Failed, api.Cancelled, OSError):
                context.host.ask(api.SetUpAhead(scope, hooks))
        return
    context.host.ask(api.LaunchCommand(scope, run.id, run.stage, run.command, _checked(thread, run), hooks))


def _checked(thread: Thread, run: Run) -> Candidate | None:
    """What a command is given a clean checkout of."""
    if run.stage == "recheck":
        head = thread.follow_up.head
        return Candidate(head, head, head, head)
    return thread.gates.candidate if thread.gates and run.stage in ("verify", "before", "after") else None
