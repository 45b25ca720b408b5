"""What the rules may know beyond the thread itself."""

from typing import Literal

from msgspec import Struct

from order_taker.config import AGENTS, Agent
from order_taker.core.events import AgentHeld
from order_taker.core.thread import Thread


class Presence(Struct, frozen=True):
    """What the daemon last learnt of a worker."""

    # It is unknown for the first few seconds.
    state: Literal["unknown", "up", "away"] = "unknown"
    since: float = 0
    slots: int = 0
    agents: tuple[Agent, ...] = ()
    # Those that it has a clone of.
    repos: frozenset[str] = frozenset()
    version: str = ""
    # Why it is away, with the next step.
    cause: str = ""


class Outlook(Struct, frozen=True, kw_only=True):
    now: float
    paused: bool = False
    # These and `installed` are the daemon's own machine's, until `seen_from` makes them the thread's.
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
    installed: tuple[Agent, ...] = AGENTS
    # How many agents may run at once on the daemon's own machine.
    slots: int = 1
    workers: dict[str, Presence] = {}
    # By machine.
    all_holds: dict[str, dict[Agent, AgentHeld]] = {}
