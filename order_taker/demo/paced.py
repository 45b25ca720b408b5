"""The scripted ``claude``, slowed down to be watched. Its arguments are ``DIRECTORY ARGUMENT...``.

Each line of a rule's ``shell`` is a step of its own: one that begins with ``#`` is said, and any other is run.
"""

import sys
import time
from pathlib import Path
from typing import Any

from order_taker.demo.agent_program import Claude, Files

PAUSE_SECONDS = 1.0


class Paced(Claude):
    def succeed(self, behaviour: dict[str, Any]) -> None:
        for step in self._steps:
            time.sleep(PAUSE_SECONDS)
            if step.startswith("#"):
                self.message("assistant", {"type": "text", "text": step.lstrip("# ")})
            else:
                self.tool_started(step)
                self.tool_ended(step, *self.shell(step))
        super().succeed(behaviour)

    def perform(self, behaviour: dict[str, Any]) -> int:
        self._steps = behaviour.pop("shell", "").splitlines()
        return super().perform(behaviour)


if __name__ == "__main__":
    sys.exit(Paced(Files(Path(sys.argv[1])), sys.argv[2:]).main())
