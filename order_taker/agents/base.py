"""What the two programs have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from order_taker.core.values import RunStatus, Usage

Json = dict[str, Any]


class Screenshot(Struct, frozen=True):
    """An image in a message: the file that holds it, or else why there is none."""

    address: str
    path: Path | None = None
    problem: str = ""


class Turn(Struct, frozen=True, kw_only=True):
    prompt: str
    cwd: Path
    session: str = ""
    # The program's environment, which says where it keeps its own settings.
    env: dict[str, str] = {}
    read_only: bool = True
    args: list[str] = []
    schema: Json | None = None
    # The suffix of each is its media subtype.
    images: list[Path] = []


class Step(NamedTuple):
    """One thing that an agent did, for people to read."""

    kind: Literal["says", "does", "gets", "fails"]
    text: str


class Stream(ABC):
    """Follows a program's events, one JSON line at a time."""

    def __init__(self) -> None:
        self.session = ""
        self.model = ""
        self.heard = False
        self.finished = False
        self.succeeded = False
        self.text = ""
        self.structured: object = None
        self.error = ""
        self.tools: set[str] = set()
        self.resets_at = 0.0
        self.totals: Usage | None = None

    def feed(self, line: bytes) -> list[Step]:
        # The programs add and reshape events between versions. What is not understood is passed over.
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return [Step(step.kind, whole(step.text)) for step in self._read(json.loads(line))]
        return []

    @abstractmethod
    def _read(self, event: Json) -> Iterator[Step]: ...

    @abstractmethod
    def failure(self, stderr: str) -> RunStatus:
        """Why a run that did not succeed failed."""

    @abstractmethod
    def share(self, before: Usage) -> Usage:
        """This run's own use, given the session's totals before it."""


class Cli(ABC):
    install: str
    minimum_version: tuple[int, ...]
    login_status: tuple[str, ...]
    # The variable that names its directory, where that is by default, and the file there that a sign-in writes.
    login_file: tuple[str, str, str]

    @abstractmethod
    def argv(self, turn: Turn, directory: Path) -> list[str]:
        """The command line. It may leave files that it names in the run's directory."""

    @abstractmethod
    def stdin(self, turn: Turn) -> bytes: ...

    @abstractmethod
    def interactive(self, session: str, cwd: Path, args: list[str]) -> list[str]: ...

    @abstractmethod
    def stream(self) -> Stream: ...


MANY = -1


def partition(args: list[str], flags: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """Split arguments into the given flags with their values, and the rest. `flags` says how many values each takes."""
    chosen: list[str] = []
    rest: list[str] = []
    owed = 0
    for arg in args:
        if owed and not arg.startswith("-"):
            chosen.append(arg)
            owed -= 1
            continue
        name = arg.partition("=")[0] if arg.startswith("--") else arg[:2]
        (chosen if name in flags else rest).append(arg)
        owed = flags.get(arg, 0)
    return chosen, rest


def whole(text: str) -> str:
    """JavaScript cuts strings between the halves of an emoji, and half of one cannot be stored."""
    return text.encode(errors="replace").decode()


def since(totals: float, before: float) -> float:
    """Totals that fell have started again, as they do when a transcript is compacted."""
    return totals - before if totals >= before else totals


class PlainStream(Stream):
    """The output of a shell command, which may be silent for as long as it likes."""

    def __init__(self) -> None:
        super().__init__()
        self.tools = {"command"}

    def feed(self, line: bytes) -> list[Step]:
        return [Step("gets", line.decode(errors="replace").rstrip("\n"))]

    def _read(self, event: Json) -> Iterator[Step]:
        return iter(())

    def failure(self, stderr: str) -> RunStatus:
        return "failed"

    def share(self, before: Usage) -> Usage:
        return Usage()
