"""The systemd user unit."""

from pathlib import Path
from string import Template

from platformdirs.unix import Unix

from order_taker.service.manager import Manager, template

UNIT = "order_taker.service"


class Systemd(Manager):
    control = ("systemctl", "--user")
    remedy = "Run this in a login of your own, not through su or sudo. On a server, run `loginctl enable-linger` first."

    @property
    def file(self) -> Path:
        return Unix("systemd").user_config_path / "user" / UNIT

    @property
    def errors_command(self) -> str:
        return f"journalctl --user -u {UNIT} -n 20"

    def is_running(self) -> bool:
        return self._ask("is-active", UNIT).returncode == 0

    def _render(self, command: list[str], environment: dict[str, str]) -> str:
        # systemd refuses these in a program's path however they are quoted, but not in an argument.
        if set(command[0]) & set("'\"\\"):
            command = ["/usr/bin/env", *command]
        return Template(template(UNIT)).substitute(
            command=" ".join(map(_quoted, command)),
            environment="\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
        )

    def _load(self) -> None:
        self._tell("daemon-reload")
        self._tell("enable", UNIT)
        self._restart()

    def _remove(self) -> None:
        self._tell("disable", "--now", UNIT)
        self.file.unlink()
        self._tell("daemon-reload")

    def _restart(self) -> None:
        self._tell("restart", UNIT)


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
