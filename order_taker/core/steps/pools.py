"""How many runs and how much git work may go on at once, and who goes next."""

import math
from collections import Counter
from typing import NamedTuple

from order_taker.config import LOCAL, Repo
from order_taker.config.settings import ConfigFile
from order_taker.core.values import Key, Stage

COMMANDS = ("setup", "teardown", "verify", "before", "after", "recheck")
# Git work on one clone mostly waits for that clone's lock, so a repo gains nothing by more.
GIT_WORK, GIT_WORK_PER_REPO = 16, 4


class Pool(NamedTuple):
    # An agent's stage, or nothing for the commands.
    stage: Stage | None
    repo: str = ""
    size: float = math.inf
    machine: str = LOCAL

    @property
    def is_agents(self) -> bool:
        return self.stage is not None


def pool_of(stage: Stage, settings: Repo, file: ConfigFile, machine: str, slots: int) -> Pool:
    """The repos share each stage's pool on a machine, except one that gives it a size of its own."""
    if stage in COMMANDS:
        return Pool(None, settings.name, slots, machine)
    size = settings.stages.of(stage).max_concurrent
    repo = "" if size == file.stages.of(stage).max_concurrent else settings.name
    return Pool(stage, repo, size or math.inf, machine)


def has_room(running: Counter[Pool], pool: Pool, max_runs: int) -> bool:
    """There may be twice as many commands as agents, since one repo may hold only half of them."""
    kind = pool.machine, pool.is_agents
    alike = sum(count for other, count in running.items() if (other.machine, other.is_agents) == kind)
    return alike < max_runs * (1 if pool.is_agents else 2) and running[pool] < pool.size


def has_room_for_git(working: Counter[int], repo: int) -> bool:
    return working.total() < GIT_WORK and working[repo] < GIT_WORK_PER_REPO


def queue_order(since: dict[Key, float], ready: list[Key]) -> list[Key]:
    """The oldest first. Cards that wait in Ready trade places, so that the top one goes before the others."""
    cards = dict.fromkeys(key for key in ready if key in since)
    from_the_top = iter(cards)
    return [next(from_the_top) if key in cards else key for key in sorted(since, key=lambda key: (since[key], key))]
