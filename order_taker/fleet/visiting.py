"""Opens a worker's session in this machine's terminal, through ssh."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping

from order_taker.fleet.requests import PrepareVisit
from order_taker.host import api
from order_taker.host.terminal import PLAIN_SCREEN

SSH_FAILED = 255


class Terminal:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._ssh: subprocess.Popen[bytes] | None = None
        self._is_ended = False

    def open(self, worker: api.Host, asked: api.OpenSession) -> int:
        """What the person typed goes in the sealed request. The shell there reads only the worker's own paths."""
        machine = asked.scope.machine
        if not shutil.which("ssh", path=self._environ.get("PATH")):
            raise api.Failed(f"This thread is on {machine}, and ssh is not on PATH. Install it.")
        command = shlex.join(worker.ask(PrepareVisit(asked)))
        # Twice, so that there is always a terminal whose loss ends the agent.
        with subprocess.Popen(["ssh", "-t", "-t", "--", machine, command], env=self._environ) as self._ssh:
            status = self._ssh.wait()
        if self._is_ended and os.isatty(0):
            print(PLAIN_SCREEN, end="", file=sys.stderr, flush=True)
        if status == SSH_FAILED and not self._is_ended:
            raise api.Failed(
                f"ssh could not reach {machine}, or lost it. Make `ssh {machine}` sign in as the worker's user, "
                f"with a `Host {machine}` entry in ~/.ssh/config."
            )
        return status if status >= 0 else 128 - status

    def end(self) -> None:
        if self._ssh:
            self._is_ended = True
            self._ssh.terminate()
