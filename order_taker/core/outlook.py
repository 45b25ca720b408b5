"""What the rules may know beyond the thread itself."""

from msgspec import Struct

from order_taker.config import AGENTS, Agent
from order_taker.core.events import AgentHeld
from order_taker.core.thread import Thread


class Outlook(Struct, frozen=True, kw_only=True):
    now: float
    paused: bool = False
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
