"""What is known about a thread: the result of folding its events."""

from typing import Literal

from msgspec import Struct

from order_taker.config import Agent
from order_taker.core.values import (
    AnyWrite,
    Candidate,
    Key,
    Message,
    Place,
    Pull,
    Stage,
    Usage,
    Verdict,
    Workspace,
)

Phase = Literal["unknown", "planning", "working", "closing", "archived"]


class Run(Struct):
    id: str
    stage: Stage
    agent: Agent
    started: float
    messages: list[Message]


class Outgoing(Struct):
    id: int
    queued: float
    write: AnyWrite
    # An attempt whose result is unknown, so GitHub may have it.
    in_doubt: bool = False
    refusals: int = 0
    refused_at: float = 0
    reason: str = ""


class Thread(Struct, omit_defaults=True):
    key: Key
    version: int = 0
    updated: float = 0

    title: str = ""
    url: str = ""
    enrolled: bool = False
    is_pull: bool = False
    has_history: bool = False

    live: bool = False
    # GitHub's time of the comment that last woke it. Closings before that are history.
    since: int = 0
    approved: bool = False
    # The position of the event that ended it, while the janitor still owes its work.
    ending: int = 0
    closed: dict[int, int] = {}
    # A step failed, and nothing more is tried until someone replies.
    halted: bool = False
    trouble: str = ""

    agent: Agent | None = None
    session: str = ""
    totals: Usage = Usage()

    inbox: list[Message] = []
    waiting_since: float = 0
    # Given to a run that failed before hearing them. They go with the next run, but do not start one.
    unheard: list[Message] = []
    latest_place: Place | None = None
    asked: list[Place] = []

    run: Run | None = None
    run_starts: list[float] = []
    throttled_at: float | None = None
    # The host's prompts since a person last spoke, which bound every automatic retry.
    nudges: list[str] = []
    # The last answer that came without a verdict.
    prose: str = ""

    workspace: Workspace | None = None
    workspace_fresh: bool = False
    # A removed workspace whose branch is still in the clone.
    retired: Workspace | None = None
    rounds: int = 0
    draft: Verdict | None = None
    candidate: Candidate | None = None
    pull: Pull | None = None
    merged: bool = False
    pulls: list[int] = []

    outbox: list[Outgoing] = []
    abandoned: list[Outgoing] = []

    @property
    def number(self) -> int:
        return self.key.number

    @property
    def phase(self) -> Phase:
        if not self.enrolled:
            return "unknown"
        if self.ending:
            return "closing"
        if not self.live:
            return "archived"
        return "working" if self.approved else "planning"

    @property
    def open_pull(self) -> Pull | None:
        return self.pull if self.pull and self.pull.number not in self.closed else None

    @property
    def place(self) -> Place:
        """Where the people are listening."""
        return self.latest_place or Place(self.number)

    @property
    def queued(self) -> list[Message]:
        """What people said that no run has been given yet."""
        return [message for message in self.inbox if message.kind != "host"]

    @property
    def busy(self) -> bool:
        """Whether it is the daemon's turn."""
        return bool(self.run or self.outbox) or (not self.halted and bool(self.inbox or self.draft or self.ending))

    @property
    def needs_you(self) -> bool:
        return self.halted or (self.live and not (self.run or self.inbox or self.draft or self.ending))

    @property
    def activity(self) -> str:
        if self.run:
            return f"running ({self.run.stage})"
        if self.needs_you:
            return f"waiting for you: {self.trouble}" if self.trouble else "waiting for you"
        steps = (
            (self.ending, "cleaning up"),
            (self.inbox, "queued"),
            (self.draft, "publishing"),
            (self.outbox, "posting"),
        )
        return next((word for owed, word in steps if owed), "")

    def outgoing(self, write: int) -> Outgoing | None:
        return next((item for item in self.outbox if item.id == write), None)
