"""The end of one run's output. It costs the same however long the output, or any one line of it, has grown."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from order_taker.agents import CLIS
from order_taker.config import Agent
from order_taker.core.values import Key
from order_taker.core.wording.messages import duration
from order_taker.host.files import tail
from order_taker.host.rundir import RunDir
from order_taker.paths import Paths
from order_taker.views.secrets import Scrub

WINDOW_BYTES = 1_000_000
MAX_STEPS = 200
MAX_PLAIN_LINES = 500
# Lines and characters. What a tool returned is the least worth reading.
LIMITS = {"says": (200, 8000), "does": (6, 600), "gets": (8, 800), "fails": (40, 4000), "prints": (1, 1000)}
# Redaction reads this far past a cut, so that it knows a secret which the cut would halve.
MARGIN = 8000
COLOURS = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")


class Shown(NamedTuple):
    # One of LIMITS: `prints` is a line from a shell command, and the others are an agent's steps.
    kind: str
    text: str


class Tail(NamedTuple):
    run: str
    stage: str
    agent: Agent | None
    steps: list[Shown]
    # Whether earlier output is left out.
    cut: bool
    # Empty until it has ended.
    ending: str
    succeeded: bool


def runs_of(paths: Paths, key: Key) -> list[str]:
    """Oldest first, since a run's name begins with the time at which it started."""
    return sorted(path.parent.name for path in (paths.runs / key.slug).glob("*/request.json"))


def stamp(run: RunDir) -> object:
    """It changes whenever the tail may have."""
    return [_size(path) for path in (run.request, run.stdout, run.stderr, run.result)]


def read_tail(run: RunDir, scrub: Scrub) -> Tail | None:
    """None for a run that is not launched yet, or that has been pruned."""
    try:
        # The result is written last, so output read after it is whole.
        request, result = run.read_request(), run.read_result()
    except (OSError, msgspec.DecodeError):
        return None
    skipped, lines = _last_lines(run.stdout, whole_only=bool(request.agent) and not result)
    steps = _steps(request.agent, lines, scrub) if request.agent else _printed(lines, scrub)
    most = MAX_STEPS if request.agent else MAX_PLAIN_LINES
    cut = skipped or len(steps) > most
    steps, succeeded = steps[-most:], bool(result and result.status == "succeeded")
    # A test runner may print everything there, while an agent's is noise unless it failed.
    if (not request.agent or (result and not succeeded)) and (errors := _plain(tail(run.stderr), scrub).strip("\n")):
        steps.append(Shown("fails" if request.agent else "prints", errors))
    ending = f"{result.status.replace('_', ' ')} after {duration(result.duration_seconds)}" if result else ""
    return Tail(run.path.name, request.stage, request.agent, steps, cut, ending, succeeded)


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _last_lines(path: Path, whole_only: bool) -> tuple[bool, list[bytes]]:
    """Whether any are left out, and the lines without their ends."""
    start, content = max(0, _size(path) - WINDOW_BYTES), b""
    with suppress(OSError), path.open("rb") as file:
        file.seek(start)
        content = file.read(WINDOW_BYTES)
    lines = content.split(b"\n")
    if whole_only or not lines[-1]:
        lines.pop()
    dropped = max(start > 0, len(lines) - 2 * MAX_PLAIN_LINES)
    return dropped > 0, lines[dropped:]


def _steps(agent: Agent, lines: list[bytes], scrub: Scrub) -> list[Shown]:
    stream = CLIS[agent].stream()
    found = [Shown(step.kind, step.text) for line in lines for step in stream.feed(line) if step.text.strip()]
    return [
        step._replace(text=_shorten(_plain(step.text[: LIMITS[step.kind][1] + MARGIN], scrub), step.kind))
        for step in found[-MAX_STEPS - 1 :]
    ]


def _printed(lines: list[bytes], scrub: Scrub) -> list[Shown]:
    # A progress bar rewrites its line, and only the last state is of use.
    text = b"\n".join(line.rstrip(b"\r").rpartition(b"\r")[2][:MARGIN] for line in lines).decode(errors="replace")
    # All together, since a private key takes many lines.
    scrubbed = _plain(text, scrub).split("\n") if lines else []
    return [Shown("prints", _shorten(line, "prints")) for line in scrubbed]


def _shorten(text: str, kind: str) -> str:
    most_lines, most = LIMITS[kind]
    text = text.strip("\n").rstrip()
    short = "\n".join(text[:most].split("\n")[:most_lines])
    return short if short == text else f"{short} …"


def _plain(text: str, scrub: Scrub) -> str:
    return scrub(COLOURS.sub("", text))
