"""What the two programs have in common."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from order_taker.agents.options import flag, options
from order_taker.errors import Problem

Json = dict[str, Any]
RunStatus = Literal[
    "succeeded",
    "failed",
    "timed_out",
    "stalled",
    "died",
    "stopped",
    "session_lost",
    "session_full",
    "usage_limit",
    "logged_out",
]


class Usage(Struct, frozen=True, omit_defaults=True):
    """Events store this: add fields with defaults, and rename none."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class ModelAccess(NamedTuple):
    """What a program needs to reach its model from a sandbox."""

    env: dict[str, str]
    # Its name and port.
    host: str
    args: list[str]


class Turn(Struct, frozen=True, kw_only=True):
    prompt: str
    cwd: Path
    session: str = ""
    # It runs in a copy of that session, which has an id of its own.
    forks: bool = False
    # The session may remember a model that is no longer wanted.
    forgets_model: bool = False
    # The program's environment, which says where it keeps its own settings.
    env: dict[str, str] = {}
    read_only: bool = True
    args: list[str] = []
    schema: Json | None = None
    # The suffix of each is its media subtype.
    images: list[Path] = []
    # Directories outside `cwd` that it must be able to read.
    readable: list[Path] = []
    # Whether more may be said to it while it works.
    is_steered: bool = False


class Visit(Struct, frozen=True, kw_only=True):
    """A person opens a session at a terminal."""

    session: str
    cwd: Path
    # The config's arguments for a run, and those that the person typed, which win.
    args: list[str] = []
    typed: list[str] = []
    # Without this it asks before it acts.
    full_access: bool = False
    planning: bool = False
    # Whether it is in our sandbox, inside which its own cannot start.
    confined: bool = False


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
        # The receipts for what was said to it meanwhile, of which only those that an answer followed.
        self.answered: set[str] = set()

    @property
    def has_result(self) -> bool:
        return self.finished or self.succeeded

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
    """All that is known of one program. Nothing has a default that a new program could be unsafe with."""

    title: str
    install: str
    minimum_version: tuple[int, ...]
    reports_cost: bool
    works_as_root: bool
    is_steerable: bool
    model_flags: tuple[str, ...]
    # Those that lift every restriction. A run with full access is given the first.
    bypass_flags: tuple[str, ...]

    login_command: str
    login_status: tuple[str, ...]
    # The variable that names its directory, that directory's usual name, and the file there that a sign-in writes.
    home_variable: str
    home_default: str
    login_file: str
    # The variables that can hold its model's key.
    key_variables: tuple[str, ...]
    # What it sets for its children that must not reach another run.
    own_variables: tuple[str, ...]
    # How a line begins, on either pipe, that says only that the model is still sending.
    pulse: re.Pattern[bytes]
    # A command that fails if it could not read in a read-only run, and what to do then. Empty if it always can.
    read_only_probe: tuple[str, ...]
    read_only_fix: str

    # In a checkout: every file or directory that it loads as its own settings or instructions, in lower case.
    settings_names: tuple[str, ...]
    # Those that can make it run something, which the policy therefore holds.
    protected_paths: tuple[str, ...]
    instructions_file: str
    # In a sandbox's home: what holds its sessions, and the files that it needs before its first start.
    session_names: tuple[str, ...]
    first_files: Mapping[str, str]

    def home(self, environ: Mapping[str, str]) -> Path:
        return Path(environ.get(self.home_variable) or Path(environ.get("HOME", ""), self.home_default))

    @abstractmethod
    def run_env(self, environ: Mapping[str, str]) -> dict[str, str]:
        """What its runs are given."""

    @abstractmethod
    def key_in_place_of_login(self, environ: Mapping[str, str]) -> str | None:
        """The variable that it uses, which `login_status` ignores. Empty if it needs no key, and None for a login."""

    @abstractmethod
    def model_access(self, environ: Mapping[str, str]) -> ModelAccess:
        """Never a login's refresh token, whose use in the sandbox would log the user out."""

    @abstractmethod
    def passes(self, option: list[str], read_only: bool) -> bool:
        """Whether a run is given this option of the user's, which is a flag with its values."""

    def name_of(self, option: list[str]) -> str:
        """Enough to find it in the config, and nothing that could be secret."""
        return flag(option)

    def passed(self, turn: Turn) -> list[str]:
        return [word for option in options(turn.args) if self.passes(option, turn.read_only) for word in option]

    @abstractmethod
    def argv(self, turn: Turn, directory: Path) -> list[str]:
        """The command line. It may leave files that it names in the run's directory."""

    @abstractmethod
    def stdin(self, turn: Turn) -> bytes: ...

    def steering(self, prompt: str, images: list[Path], receipt: str) -> bytes:
        """More input for a turn under way, if it `is_steerable`. Its stream then names that receipt."""
        raise NotImplementedError

    @abstractmethod
    def interactive(self, visit: Visit) -> list[str]:
        """It states its permissions, so that none is left over from a run."""

    @abstractmethod
    def stream(self) -> Stream: ...


def host_of(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname:
            name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return f"{name}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    raise Problem("The model's base URL names no host. Mend it in the agent's settings.")


def no_key(program: str, variable: str) -> Problem:
    return Problem(
        f"In the sandbox, {program} cannot use its saved login. Set {variable} in the daemon's environment (for the "
        "service, in the config's `env_file`), and restart the daemon."
    )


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
