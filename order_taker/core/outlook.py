"""What the rules may know beyond the thread itself."""

from typing import Literal

from msgspec import Struct, field

from order_taker.config import AGENTS, LOCAL, Agent, Repo
from order_taker.core.events import AgentHeld
from order_taker.core.thread import Thread


class Presence(Struct, frozen=True):
    """What the daemon last learnt of a machine."""

    # It is unknown for the first few seconds.
    state: Literal["unknown", "up", "away"] = "unknown"
    since: float = 0
    slots: int = 0
    agents: tuple[Agent, ...] = ()
    # Those that it has a clone of.
    repos: frozenset[str] = frozenset()
    version: str = ""
    # Those whose runs its own config confines.
    sandboxed: frozenset[str] = frozenset()
    # Why it is away, with the next step.
    cause: str = ""


# By name, with the daemon's own. One that is left out is unknown.
Machines = dict[str, Presence]


def is_unplaced(thread: Thread, settings: Repo) -> bool:
    return not thread.work.placement.machine and settings.run_on != [LOCAL]


def agents_for(thread: Thread, settings: Repo, machines: Machines) -> tuple[Agent, ...]:
    """Those on its machine. While that is not known, none is ruled out."""
    here = machines.get(thread.machine, Presence())
    return AGENTS if is_unplaced(thread, settings) or here.state != "up" else here.agents


class Outlook(Struct, frozen=True, kw_only=True):
    now: float
    paused: bool = False
    # Those of the daemon's own machine, until `seen_from` makes them the thread's.
    holds: dict[Agent, AgentHeld] = {}
    # On every thread, since the local midnight. It is counted only when there is a cap.
    spent_today: float = 0
    max_cost_per_day: float | None = None
    tomorrow: float = 0
    has_board: bool = False
    has_review_column: bool = False
    default_branch: str = ""
    # The threads of an epic's parts, by number.
    parts: dict[int, Thread] = {}
    # What the epic that it is, or is a part of, has cost with all its parts. It is counted only when there is a cap.
    spent_on_epic: float = 0
    # The thread that was first forked, and all its forks, by number.
    family: dict[int, Thread] = {}
    machines: Machines = field(default_factory=lambda: {LOCAL: Presence("up", slots=1, agents=AGENTS)})
    # By machine.
    all_holds: dict[str, dict[Agent, AgentHeld]] = {}
