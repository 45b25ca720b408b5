"""A run's directory: what was asked, what was printed, and how it ended."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from order_taker.agents import CLIS, Stream
from order_taker.agents.base import PlainStream, whole
from order_taker.config import Agent
from order_taker.core.values import Key, RunStatus, Stage, Usage, Verdict
from order_taker.host import steering
from order_taker.prompts.verdicts import read_verdict
from order_taker.system.files import tail

# Each run's supervisor loads this module, and should not wait for platformdirs.
if TYPE_CHECKING:
    from order_taker.paths import Paths

SESSION_OVER = ("session_lost", "session_full")


class Request(Struct, frozen=True, kw_only=True):
    stage: Stage
    agent: Agent | None
    argv: list[str] = []
    cwd: str = ""
    # Where it works. A sandbox starts elsewhere, and goes there once it is up.
    place: str = ""
    timeout: float
    stall_timeout: float = 0
    session: str = ""
    # Then `session` is another thread's, and never this run's.
    forks: bool = False
    totals: Usage = Usage()
    wants_verdict: bool = False
    # Whether its input stays open, for comments that come while it works.
    is_steered: bool = False
    repo: str = ""
    number: int = 0


class Result(Struct, frozen=True, kw_only=True):
    """`run.json`. People's scripts read it: add fields, and change none."""

    session_id: str | None
    agent: Agent | None
    model: str | None
    stage: Stage
    status: RunStatus
    started_at: str
    duration_seconds: float
    exit_status: int | None
    timed_out: bool
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    text: str
    verdict: Verdict | None
    error: str
    prompt_heard: bool
    session_totals: Usage | None
    resets_at: float | None
    steered: tuple[str, ...] = ()
    # As the Ruby tool named them. A result from before they were added has none.
    repo: str = ""
    number: int = 0
    phase: str = ""
    elapsed_seconds: float = 0
    finished_at: str = ""
    stdout: str = ""
    stderr: str = ""


class RunDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.request = path / "request.json"
        self.stdin = path / "stdin"
        self.stdout = path / "stdout.log"
        self.stderr = path / "stderr.log"
        self.result = path / "run.json"
        # Locked for as long as the supervisor lives.
        self.alive = path / "alive"
        self.stop = path / "stop"
        self.steering = path / "steering"
        self.family = path / "processes"
        self.copies = path / "copies"

    @classmethod
    def of(cls, paths: "Paths", key: Key, run: str) -> "RunDir":
        return cls(paths.runs / key.slug / run)

    def read_request(self) -> Request:
        return msgspec.json.decode(self.request.read_bytes(), type=Request)

    def read_result(self) -> Result | None:
        return msgspec.json.decode(self.result.read_bytes(), type=Result) if self.result.exists() else None


def replay(run: RunDir, agent: Agent | None) -> Stream:
    """What its log tells of a run whose supervisor left no result."""
    if not agent:
        return PlainStream()
    stream = CLIS[agent].stream()
    with suppress(FileNotFoundError), run.stdout.open("rb") as file:
        for line in file:
            stream.feed(line)
    return stream


def judge(run: RunDir, stream: Stream, cut: RunStatus | None, exit_status: int | None, seconds: float) -> Result:
    """`cut` is why the run was ended from outside, if it was. A result that was already printed outranks it."""
    request, stderr = run.read_request(), tail(run.stderr)
    if not request.agent:
        stream.succeeded, stream.text = exit_status == 0 and not cut, (tail(run.stdout) + stderr).strip()
    status: RunStatus = "succeeded"
    if not stream.succeeded:
        status = cut if cut and not stream.finished else stream.failure(stderr)
    # A new session cannot mend a run that had a new one.
    if status in SESSION_OVER and not request.session:
        status = "failed"
    error = "" if stream.succeeded else "\n".join(filter(None, (stderr.strip(), whole(stream.error))))
    if status == "failed" and request.agent and not error:
        error = f"{request.agent} exited with status {exit_status} and gave no result."
    share, started = stream.share(request.totals), run.request.stat().st_mtime
    return Result(
        session_id=stream.session or (None if request.forks else request.session) or None,
        agent=request.agent,
        model=stream.model or None,
        stage=request.stage,
        status=status,
        started_at=_timestamp(started),
        duration_seconds=round(seconds, 3),
        exit_status=exit_status,
        timed_out=status == "timed_out",
        input_tokens=share.input_tokens,
        output_tokens=share.output_tokens,
        cost_usd=share.cost_usd,
        text=whole(stream.text),
        verdict=read_verdict(stream.structured, request.stage) if request.wants_verdict and stream.succeeded else None,
        error=error,
        prompt_heard=(stream.heard and status not in SESSION_OVER) or (status == "stopped" and bool(stream.session)),
        session_totals=stream.totals,
        resets_at=stream.resets_at or None,
        steered=steering.answered(run.steering, stream.answered),
        repo=request.repo,
        number=request.number,
        phase="plan" if request.stage in ("triage", "plan") else "work",
        elapsed_seconds=round(seconds, 3),
        finished_at=_timestamp(min(time.time(), started + seconds) if cut == "died" else time.time()),
        stdout=str(run.stdout),
        stderr=str(run.stderr),
    )


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
