"""What is said of a thread's machine."""

from collections.abc import Sequence

from order_taker.config import LOCAL, Agent, Repo
from order_taker.core import events as e
from order_taker.core.records import Departure
from order_taker.core.thread import Thread
from order_taker.core.wording.messages import NAMES, RETRY, block, code, paragraphs, saved_as

IN_A_TERMINAL = "Its session is open in a terminal, so it stays. Exit there, or `/stop` takes it back."
NOTHING_TO_MOVE = "No thread has started here, so there is nothing to move."
AFTER_THE_PUSH = "A push is under way. My turn: I move this once that push has arrived, or no longer can."


def _choices(machines: Sequence[str]) -> str:
    return " or ".join(code(f"/move {name}") for name in machines)


def waiting_for(thread: Thread, settings: Repo) -> str:
    others = [name for name in settings.run_on if name != thread.machine]
    said = f"⏳ This waits for {code(thread.machine)}, which is away. My turn: I carry on when it is back."
    return said + (f" {_choices(others[:3])} goes on without what was not pushed." if others else "")


def stop_waits(thread: Thread) -> str:
    away = f"⏳ {code(thread.machine)} is away"
    if thread.pushing:
        return f"{away}, and its push had begun. My turn: I say what became of the push when that is back."
    return f"{away}, so its run may still be going. My turn: I stop it as soon as that is back."


def no_machine(settings: Repo, up: Sequence[str]) -> str:
    lacking = f" {', '.join(map(code, up))} answered, with no clone of this repo." if up else ""
    listed = ", ".join(map(code, settings.run_on))
    return f"⏳ This waits for one of its machines: {listed}.{lacking} My turn: I start when one is ready."


def not_listed(wanted: str, others: Sequence[str]) -> str:
    fault = f"`run_on` does not list {code(wanted[:60])}" if wanted else "No machine was named"
    advice = f"Write {_choices(others)}." if others else "It has no other machine to go to."
    return f"{fault}, so nothing changed. {advice}"


def is_away(machine: str) -> str:
    return f"{code(machine)} is away, so nothing changed. Say this again when it is back."


def has_no_clone(machine: str) -> str:
    return f"{code(machine)} has no clone of this repo, so nothing changed. Clone it there, and add it to that config."


def has_no_agent(machine: str, agent: Agent) -> str:
    return f"{code(machine)} has no {NAMES[agent]}, so nothing changed. Install it there, or add `/agent NAME` below."


def already_there(machine: str) -> str:
    return f"This is already on {code(machine)}."


def already_moving(machine: str) -> str:
    return f"This is on its way to {code(machine)}, so nothing changed. Wait until it is there."


def moved(before: Thread, thread: Thread, is_away: bool) -> str:
    said = [f"Moved to {code(thread.machine)}."]
    if before.work.placement.machine and not thread.ending:
        branch = thread.work.placement.carried
        start = f", and from what was pushed to {code(branch)}" if branch else ""
        said.append(f"A new session carries on from this thread's history{start}.")
    if before.workspace:
        old = code(before.machine)
        said.append(f"Whatever was not pushed stays on {old}, which saves it{' when it is back' * is_away}.")
    if before.pushing and before.gates:
        said.append(f"I do not know whether the push of {before.gates.candidate.head[:7]} arrived.")
    orders = {"/sync": before.work.syncing, "/publish": before.unpublished.requested, "/undo": before.undoing}
    said += [f"{code(name)} was not carried out." for name, is_dropped in orders.items() if is_dropped]
    is_mine = not thread.halted and (thread.inbox or thread.reviews.asked)
    return " ".join([*said, *(["My turn." if is_mine else "Your turn."] if thread.live else [])])


def left_behind(left: Departure, found: e.MachineLeft) -> str:
    where = "on the daemon's machine" if left.machine == LOCAL else f"on {code(left.machine)}"
    failed = f"⚠️ The `teardown` command failed {where}. I cleaned up all the same."
    return paragraphs(
        found.teardown and paragraphs(failed, block(found.teardown)),
        saved_as(found.rescued, f"the clone {where}", can_ask=False) if found.rescued else "",
    )


def not_saved(left: Departure, cause: str, is_needed: bool) -> str:
    opening = f"⚠️ I could not clean up on {code(left.machine)}, so what this thread had there was left as it is."
    return paragraphs(opening, block(cause), RETRY * is_needed)


def gone(left: Departure) -> str:
    if not left.workspace:
        return ""
    return (
        f"{code(left.machine)} is away and no longer in `run_on`, so I have stopped waiting for it. "
        f"Whatever was not pushed is still there, in {code(left.workspace.path)}."
    )
