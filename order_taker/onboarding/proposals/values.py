"""What the rule for each tool is given, and what it returns."""

import tomllib
from collections.abc import Callable, Set
from typing import Any, NamedTuple


class Files(NamedTuple):
    """What one commit tracks."""

    names: Set[str]
    read: Callable[[str], bytes]
    is_ignored: Callable[[str], bool]

    def text(self, name: str) -> str:
        """Empty when there is no such file."""
        content = self.read(name) if name in self.names else b""
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def toml(self, name: str) -> dict[str, Any] | None:
        """None when it is broken."""
        try:
            return tomllib.loads(self.text(name))
        except (ValueError, RecursionError):
            return None


class Recipe(NamedTuple):
    program: str
    install: str = ""
    test: str = ""
    # Goes before another command, to give it what was installed.
    runner: str = ""
    # What the install leaves that git would commit.
    litters: str = ""
    # Why there is no test command, when the user would expect one.
    note: str = ""
    # The files or globs that decide what the install does.
    inputs: tuple[str, ...] = ()


def lookup(value: object, *keys: str) -> object:
    """None unless each step is there, since a project's file may have any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
