"""Which machine a thread works on, what it does while that is away, and how it moves to another."""

import math
from collections import Counter

from msgspec.structs import replace

from order_taker.config import LOCAL, Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.outlook import Outlook, Presence, is_unplaced
from order_taker.core.records import Run
from order_taker.core.steps.conversation import post_draft, remark
from order_taker.core.steps.session import PATIENCE, agent_for
from order_taker.core.thread import Thread
from order_taker.core.wording import placement as wording

# A worker breaks off a push this long after the daemon last heard it. A move waits longer, to be sure of that.
PUSH_LEASE, FENCE = 45, 60
SHUNNED = 3600


def seen_from(thread: Thread, settings: Repo, outlook: Outlook) -> Outlook:
    """With the holds of the thread's own machine."""
    if is_unplaced(thread, settings):
        return replace(outlook, holds={})
    return outlook if thread.machine == LOCAL else replace(outlook, holds=outlook.all_holds.get(thread.machine, {}))


def presence(machine: str, outlook: Outlook) -> Presence:
    return outlook.machines.get(machine, Presence())


def on_its_machine(thread: Thread, settings: Repo, outlook: Outlook, owed: list[a.Action]) -> list[a.Action]:
    """What is owed, less what needs a machine that cannot do it now."""
    owed = [*owed, *_leaving(thread, settings, outlook), *_moving(thread, settings, outlook)]
    rest = [action for action in owed if not _needs_machine(thread, action)]
    here, returned = presence(thread.machine, outlook), [a.RecordAnyTime([e.MachineReturned()])]
    if len(rest) < len(owed):
        if is_unplaced(thread, settings):
            return [*rest, _choosing(thread, settings, outlook)]
        if here.state != "up":
            return [*rest, _waiting(thread, here, wording.waiting_for(thread, settings), outlook.now)]
        if any(one.machine == thread.machine for one in thread.work.placement.left):
            # It has moved back, and must not find its old workspace there.
            return [*rest, a.Wait(math.inf)]
    return [*returned * ("machine" in thread.session.waits and here.state == "up"), *owed]


def _needs_machine(thread: Thread, action: a.Action) -> bool:
    if isinstance(action, a.CleanUp):
        return bool(thread.work.placement.machine)
    needs_none = a.AwaitTerminal | a.ScoutPart | a.Leave
    return isinstance(action, a.HostAction | a.StartRun | a.Interrupt) and not isinstance(action, needs_none)


def _choosing(thread: Thread, settings: Repo, outlook: Outlook) -> a.Action:
    listed, agent = {name: presence(name, outlook) for name in settings.run_on}, agent_for(thread, settings)
    if any(one.state == "unknown" for one in listed.values()):
        return a.Wait(math.inf)

    def fitness(name: str) -> tuple[bool, bool]:
        hold = outlook.all_holds.get(name, {}).get(agent)
        return agent in listed[name].agents, not (hold and _shunned_until(hold) > outlook.now)

    up = [name for name, one in listed.items() if one.state == "up"]
    if able := [name for name in up if name == LOCAL or settings.name in listed[name].repos]:
        best = max(map(fitness, able))
        return a.ChooseMachine({name: listed[name].slots for name in able if fitness(name) == best})
    last_to_go = Presence("away", max(one.since for one in listed.values()))
    return _waiting(thread, last_to_go, wording.no_machine(settings, up), outlook.now)


def _shunned_until(hold: e.AgentHeld) -> float:
    """A lost login outlasts its next retry. But only a run shows that it is back, so one is let through at last."""
    return hold.until + SHUNNED * (hold.reason == "logged_out" and hold.until > 0)


def load_of(thread: Thread, owed: list[a.Action]) -> int:
    """A thread counts before its run has started, or a burst of new ones would all go to one machine."""
    return max(len(thread.runs), int(any(_needs_machine(thread, action) for action in owed)))


def place(choice: a.ChooseMachine, load: Counter[str]) -> list[e.Event]:
    """Of those with as many free slots, the first that is listed."""
    return [e.Placed(max(choice.slots, key=lambda name: choice.slots[name] - load[name]))]


def _waiting(thread: Thread, machine: Presence, text: str, now: float) -> a.Action:
    # Nobody waits for the cleanup after a closing.
    is_unasked = not (thread.live or thread.life.cleanup_asked or any(run.stage != "teardown" for run in thread.runs))
    if machine.state == "unknown" or "machine" in thread.session.waits or thread.moving:
        return a.Wait(math.inf)
    if thread.halted and (thread.pushing or any(run.stopping for run in thread.runs)):
        return a.RecordAnyTime([e.WaitAnnounced("machine"), *remark(thread, wording.stop_waits(thread))])
    if now < (due := max(machine.since, thread.conversation.waiting_since) + PATIENCE):
        return a.Wait(due)
    return a.RecordAnyTime([e.WaitAnnounced("machine"), *([] if is_unasked else remark(thread, text))])


def _moving(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    """A machine that answers ends its runs and its push first. One that is away is left as it stands."""
    if not thread.moving or thread.terminal:
        return []
    old = presence(thread.machine, outlook)
    if old.state != "away" and (thread.runs or thread.pushing):
        return []
    if thread.pushing and outlook.now < old.since + FENCE:
        return [a.Wait(old.since + FENCE)]
    return [a.RecordAtRest(_move(thread, settings, is_away=old.state == "away"))]


def _move(thread: Thread, settings: Repo, is_away: bool) -> list[e.Event]:
    events = [stopped_early(run) for run in thread.runs]
    before = after(thread, *events)
    goes_on = not (before.halted or before.ending)
    if not goes_on:
        events += post_draft(before, settings)
    retrying = len(before.inbox) > len(before.queued)
    is_cut = goes_on and bool(before.work.placement.cut_a_turn or before.draft or retrying)
    events += [e.Moved(thread.work.placement.moving_to), *[e.AgentPrompted("moved")] * is_cut]
    return [*events, *remark(thread, wording.moved(before, after(thread, *events), is_away))]


def stopped_early(run: Run) -> e.Event:
    """The outcome of a run that was stopped before it was launched, or whose machine is out of reach."""
    if run.agent:
        return e.RunEnded(run.id, "stopped", heard=False)
    return e.CommandEnded(run.id, run.stage, run.command, "stopped")


def _leaving(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    owed: list[a.Action] = []
    for one in (one for one in thread.work.placement.left if not one.has_failed):
        old = presence(one.machine, outlook)
        if old.state == "up":
            return [a.Leave(one)]
        # A machine that is gone for good must not keep a closed thread open.
        is_dropped = old.state == "away" and not thread.live and one.machine not in (*settings.run_on, thread.machine)
        if is_dropped and outlook.now >= old.since + PATIENCE:
            return [a.RecordAnyTime([e.MachineLeft(one.move, is_gone=True), *remark(thread, wording.gone(one))])]
        owed.append(a.Wait(old.since + PATIENCE if is_dropped else math.inf))
    return owed


def after_leaving(thread: Thread, left: e.MachineLeft) -> list[e.Event]:
    """`thread` is as it was before."""
    if not (one := next((one for one in thread.work.placement.left if one.move == left.move), None)):
        return []
    if not left.cause:
        return [left, *remark(thread, wording.left_behind(one, left))]
    is_needed = one.machine == thread.machine
    halts = [e.StepFailed("cleanup" if thread.ending else "workspace", left.cause)] * is_needed
    return [left, *halts, *remark(thread, wording.not_saved(one, left.cause, is_needed))]
