"""Each worker's state and load."""

from collections import Counter

from msgspec import Struct

from order_taker.config.machines import workers
from order_taker.errors import Problem
from order_taker.health import Health
from order_taker.views.backend import Backend


class WorkerStatus(Struct):
    """As `status --json` gives it. Scripts read this: add fields, and change none."""

    name: str
    # "up" or "away", and "unknown" while no daemon has asked.
    state: str
    # Its agents' runs, and how many it takes at once.
    running: int
    slots: int | None
    version: str | None

    @property
    def summary(self) -> str:
        if self.state == "up":
            return f"{self.name}: up, {self.running} of {self.slots} running"
        return f"{self.name}: {self.state}" + f", with {self.running} started" * bool(self.running)


def worker_statuses(backend: Backend, health: Health, is_alive: bool) -> list[WorkerStatus]:
    known = health.workers if is_alive else {}
    try:
        names = list(dict.fromkeys([*workers(backend.config), *known]))
    except Problem:
        names = list(known)
    repos = [repo.id for repo in backend.store.machine().repos.values()]
    threads = backend.store.in_turn(repos, "running", limit=-1) if names else []
    load = Counter(thread.machine for thread in threads for run in thread.runs if run.agent)
    return [
        WorkerStatus(name, one.state, load[name], one.slots or None, one.version or None)
        if (one := known.get(name))
        else WorkerStatus(name, "unknown", load[name], None, None)
        for name in names
    ]
