"""Notices that someone has signed an agent in again, so that what waited for it need not wait for the next retry."""

import subprocess
from contextlib import suppress
from pathlib import Path

from order_taker.agents import CLIS
from order_taker.config import Agent
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.machine import MACHINE
from order_taker.core.wording.messages import logged_out
from order_taker.host.environment import without_tokens

INTERVAL = 10


class Logins:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._seen: dict[Agent, object] = {}

    def step(self) -> float:
        holds = self._context.store.machine().holds
        for agent in CLIS:
            out = agent in holds and holds[agent].reason == "logged_out"
            self._context.report(f"{agent}_login", logged_out(agent).removeprefix("⚠️ ") if out else "")
            if not out:
                self._seen.pop(agent, None)
            elif (state := self._state(agent)) != self._seen.setdefault(agent, state):
                self._seen[agent] = state
                self._context.store.append(MACHINE, [e.AgentReleased(agent, tentatively=True)])
        return INTERVAL

    def _state(self, agent: Agent) -> object:
        """An expired login still calls itself signed in, so any change is taken as reason to try."""
        cli, context = CLIS[agent], self._context
        env = without_tokens(context.environ, context.client.credentials.secrets())
        status = changed = None
        with suppress(OSError, subprocess.TimeoutExpired):
            status = subprocess.run(cli.login_status, env=env, input=b"", capture_output=True, timeout=30).returncode
            variable, default, name = cli.login_file
            changed = Path(env.get(variable) or Path(env.get("HOME", ""), default), name).stat().st_mtime_ns
        return status, changed
