"""Notices that someone has signed an agent in again, so that what waited for it need not wait for the next retry."""

from contextlib import suppress

from order_taker.agents import CLIS
from order_taker.config import LOCAL, Agent
from order_taker.config.machines import workers
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.machine import MACHINE
from order_taker.core.wording.messages import logged_out
from order_taker.host import api

INTERVAL = 10
# For a worker's answer. One that comes later is taken at the next step.
PATIENCE = 2


class Logins:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._seen: dict[tuple[str, Agent], str] = {}

    def step(self) -> float:
        all_holds = self._context.store.machine().all_holds
        in_use = {LOCAL, *workers(self._context.config), *self._context.host.presence}
        for machine in dict.fromkeys((LOCAL, *all_holds)):
            for agent in CLIS:
                hold = all_holds.get(machine, {}).get(agent)
                if hold and machine not in in_use:
                    # It is retired, so nobody will sign in there.
                    self._context.store.append(MACHINE, [e.HoldLifted(agent, machine=machine)])
                    hold = None
                with suppress(api.Away, api.Pending):
                    self._look(machine, agent, out=bool(hold and hold.reason == "logged_out"))
        return INTERVAL

    def _look(self, machine: str, agent: Agent, out: bool) -> None:
        context, subject = self._context, f"{agent}_login" if machine == LOCAL else f"{machine} {agent}_login"
        context.report(subject, logged_out(agent, machine).removeprefix("⚠️ ") if out else "")
        if not out:
            self._seen.pop((machine, agent), None)
            return
        state = context.host.at_a_glance(machine, PATIENCE).ask(api.ReadLogin(agent))
        if state != self._seen.setdefault((machine, agent), state):
            self._seen[machine, agent] = state
            context.store.append(MACHINE, [e.HoldLifted(agent, tentatively=True, machine=machine)])
