"""The launchd agent."""

import os
import plistlib
import shlex
import time
from pathlib import Path

from order_taker.errors import Problem
from order_taker.service.manager import Manager, template

LABEL = "local.order_taker"
RUBY_LABEL = "co.searls.order_taker"
# launchd kills a job that has not stopped after 20 seconds.
UNLOAD_SECONDS = 30


def plist_of(label: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(label: str) -> str:
    return f"{_domain()}/{label}"


class Launchd(Manager):
    control = ("launchctl",)
    remedy = "Log in at the Mac's own screen as this user, and try again without sudo."

    @property
    def file(self) -> Path:
        return plist_of(LABEL)

    @property
    def errors_command(self) -> str:
        return shlex.join(["tail", str(self._output)])

    @property
    def _output(self) -> Path:
        return self.paths.log.with_name("service.log")

    def is_running(self) -> bool:
        return "state = running" in self._ask("print", _target(LABEL)).stdout

    def has_ruby_agent(self) -> bool:
        return plist_of(RUBY_LABEL).exists() or self._is_loaded(RUBY_LABEL)

    def retire_ruby_agent(self) -> Path | None:
        """Its file is renamed, or the next login would load it again. Returns where that now is."""
        self._unload(RUBY_LABEL)
        file = plist_of(RUBY_LABEL)
        return file.replace(file.with_suffix(".plist.disabled")) if file.exists() else None

    def _render(self, command: list[str], environment: dict[str, str]) -> str:
        own = {
            "Label": LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": environment,
            "WorkingDirectory": str(Path.home()),
            "StandardOutPath": str(self._output),
            "StandardErrorPath": str(self._output),
        }
        return plistlib.dumps(plistlib.loads(template("order_taker.plist").encode()) | own).decode()

    def _load(self) -> None:
        self._unload(LABEL)
        self._tell("enable", _target(LABEL))
        self._tell("bootstrap", _domain(), str(self.file))

    def _remove(self) -> None:
        self._unload(LABEL)
        self.file.unlink()

    def _restart(self) -> None:
        if self._is_loaded(LABEL):
            self._tell("kickstart", "-k", _target(LABEL))
        else:
            self._load()

    def _is_loaded(self, label: str) -> bool:
        return self._ask("print", _target(label)).returncode == 0

    def _unload(self, label: str) -> None:
        if not self._is_loaded(label):
            return
        self._tell("bootout", _target(label))
        # bootout returns before the job is gone, and until then the label cannot be loaded again.
        deadline = time.monotonic() + UNLOAD_SECONDS
        while self._is_loaded(label):
            if time.monotonic() > deadline:
                raise Problem(f"{label} would not stop. Run `launchctl bootout {_target(label)}`, and try again.")
            time.sleep(0.1)
