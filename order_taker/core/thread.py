"""What is known about a thread: the result of folding its events."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, field

from order_taker.config import LOCAL, Agent
from order_taker.core.events import RunStarted, Steered
from order_taker.core.records import (
    Card,
    Choices,
    Commands,
    Conversation,
    Epic,
    Epics,
    Feedback,
    FollowUp,
    Forks,
    Gates,
    Labels,
    Life,
    Outbox,
    Outgoing,
    Pulls,
    RedChecks,
    Reviews,
    Run,
    Scouting,
    Session,
    Showing,
    Terminal,
    Undo,
    Unpublished,
    Work,
)
from order_taker.core.states import Cleanup, Pace, Phase, Voice
from order_taker.core.values import Key, Message, Place, Pull, PullRequest, Stage, Verdict, Workspace

HOUR = 3600
# As people and `--json` are told it.
ShownPhase = Literal["unknown", "planning", "working", "closing", "archived"]
SHOWN: dict[Phase, ShownPhase] = {Phase.UNKNOWN: "unknown", Phase.WORKING: "working", Phase.ARCHIVED: "archived"}


class Thread(Struct, frozen=True, omit_defaults=True):
    key: Key
    version: int = 0
    updated: float = 0

    life: Life = field(default_factory=Life)
    conversation: Conversation = field(default_factory=Conversation)
    commands: Commands = field(default_factory=Commands)
    choices: Choices = field(default_factory=Choices)
    session: Session = field(default_factory=Session)
    terminal: Terminal | None = None
    scouting: Scouting = field(default_factory=Scouting)
    epics: Epics = field(default_factory=Epics)
    forks: Forks = field(default_factory=Forks)
    work: Work = field(default_factory=Work)
    undo: Undo = field(default_factory=Undo)
    unpublished: Unpublished = field(default_factory=Unpublished)
    gates: Gates | None = None
    pulls: Pulls = field(default_factory=Pulls)
    feedback: dict[int, Feedback] = {}
    follow_up: FollowUp = field(default_factory=FollowUp)
    checks: RedChecks | None = None
    reviews: Reviews = field(default_factory=Reviews)
    showing: Showing = field(default_factory=Showing)
    labels: Labels = field(default_factory=Labels)
    board: dict[int, Card] = {}
    outbox: Outbox = field(default_factory=Outbox)

    # Short names for what nearly every rule reads.

    @property
    def number(self) -> int:
        return self.key.number

    @property
    def title(self) -> str:
        return self.conversation.title

    @property
    def inbox(self) -> list[Message]:
        return self.conversation.inbox

    @property
    def draft(self) -> Verdict | None:
        return self.conversation.draft

    @property
    def agent(self) -> Agent | None:
        return self.session.agent

    @property
    def run(self) -> Run | None:
        return self.session.run

    @property
    def workspace(self) -> Workspace | None:
        return self.work.workspace

    @property
    def machine(self) -> str:
        return self.work.placement.machine or LOCAL

    @property
    def moving(self) -> bool:
        return bool(self.work.placement.moving_to)

    @property
    def pull(self) -> Pull | None:
        return self.pulls.current

    @property
    def epic(self) -> Epic | None:
        return self.epics.own

    # Where it stands.

    @property
    def enrolled(self) -> bool:
        return self.life.phase != Phase.UNKNOWN

    @property
    def live(self) -> bool:
        return self.life.phase not in (Phase.UNKNOWN, Phase.ARCHIVED)

    @property
    def approved(self) -> bool:
        return self.life.phase == Phase.WORKING

    @property
    def in_triage(self) -> bool:
        return self.life.phase == Phase.TRIAGE

    @property
    def ending(self) -> bool:
        return self.life.cleanup != Cleanup.CLEAN

    @property
    def halted(self) -> bool:
        return self.life.pace == Pace.HALTED

    @property
    def muted(self) -> bool:
        return self.life.voice == Voice.MUTED

    @property
    def phase(self) -> ShownPhase:
        return "closing" if self.ending and self.enrolled else SHOWN.get(self.life.phase, "planning")

    # What follows from several records.

    @property
    def numbers(self) -> tuple[int, ...]:
        """Its own, and its pull request's."""
        return (self.number, self.pull.number) if self.pull else (self.number,)

    @property
    def is_pull(self) -> bool:
        return self.pulls.subject is not None

    @property
    def stage(self) -> Stage:
        """Of its session's next run."""
        return "work" if self.approved and not self.epic else "triage" if self.in_triage else "plan"

    @property
    def next_agent(self) -> Agent | None:
        return self.choices.agent or self.agent

    @property
    def uses_workspace(self) -> bool:
        """Whether its next run is there. After `/plan`, that is where the work so far can be read."""
        return self.stage == "work" or (self.workspace is not None and not self.epic)

    @property
    def work_has_begun(self) -> bool:
        """Whether an agent has been given this round's workspace."""
        return self.workspace is not None and self.session.last_stage == "work"

    @property
    def is_finished(self) -> bool:
        """Its work has landed, and no new go was given."""
        return (self.pulls.merged or (self.epics.landed and not self.open_pull)) and not self.life.go

    @property
    def undoing(self) -> bool:
        return self.undo.asked or self.undo.is_publishing

    @property
    def may_send_back(self) -> bool:
        """Whether a gate or a conflict may start a working run by itself."""
        return self.stage == "work" and not (self.ending or self.halted or self.undoing)

    @property
    def own_pull(self) -> Pull | None:
        """The open pull request whose title and description we wrote."""
        return self.open_pull if self.open_pull and self.open_pull.head == self.pulls.proposed else None

    @property
    def wants_evidence(self) -> bool:
        return not self.scouting.plan_owed and any(card.evidence for card in self._all_cards)

    @property
    def wants_deep_review(self) -> bool:
        return any(card.deep for card in self._all_cards)

    @property
    def _all_cards(self) -> list[Card]:
        return [*self.board.values(), *filter(None, [self.epics.parents_card])]

    @property
    def delegating(self) -> bool:
        return self.epic is not None and (bool(self.epic.order) or not self.epic.is_paused)

    @property
    def has_parts_to_stop(self) -> bool:
        """A part can be running in an epic that another part has paused."""
        return self.delegating or (self.epic is not None and "started" in self.epic.states)

    @property
    def has_held_order(self) -> bool:
        """Whether a go or a command waits below another command."""
        return any(one and (one.go or one.lines) for one in (self.commands.held, self.commands.refused))

    @property
    def can_stop(self) -> bool:
        owed = self._owes_more_than_cleanup or (self.proposal and not self.proposal.withdrawn)
        return bool(self.runs) or self.has_parts_to_stop or bool(owed and not self.halted) or self.has_held_order

    @property
    def proposal(self) -> Outgoing | None:
        """The pull request that is waiting to be opened."""
        return next((item for item in self.outbox.waiting if isinstance(item.write, PullRequest)), None)

    @property
    def runs(self) -> list[Run]:
        return [*([self.run] if self.run else []), *self.reviews.reviewers]

    @property
    def owes_work(self) -> bool:
        return self.ending or self._owes_more_than_cleanup

    @property
    def _owes_more_than_cleanup(self) -> bool:
        ordered = self.undoing or self.commands.held or self.reviews.asked
        return bool(self.inbox or self.publishing or self.reviews.current or ordered)

    @property
    def publishing(self) -> bool:
        checking = self.gates and self.gates.state in ("checking", "lost")
        return bool(
            self.draft or self.work.syncing or self.unpublished.requested or self.undo.is_publishing or checking
        )

    @property
    def pushing(self) -> bool:
        return self.gates is not None and self.gates.push == "begun"

    @property
    def open_pull(self) -> Pull | None:
        return self.pull if self.pull and self.pull.number not in self.life.closed else None

    @property
    def place(self) -> Place:
        """Where the people are listening."""
        return self.conversation.latest_place or Place(self.number)

    @property
    def queued(self) -> list[Message]:
        """What people said that no run has been given yet."""
        return [message for message in self.inbox if message.kind != "host"]

    @property
    def busy(self) -> bool:
        """Whether it is the daemon's turn."""
        under_way = self.runs or self.outbox.waiting or self.pushing or self.life.cleanup == Cleanup.OWED
        ordered = self.choices.base_asked or self.forks.pending or self.moving
        return bool(under_way or ordered) or (not self.halted and self.owes_work)

    @property
    def at_rest(self) -> bool:
        """Whether the rules can owe it nothing until its next event."""
        return not (
            self.busy
            or self.showing.progress
            or self.showing.status_asked
            or self.is_leaving
            or (self.checks and self.checks.failures and self.live)
        )

    @property
    def is_leaving(self) -> bool:
        """Whether a machine that it moved from has yet to save what it had."""
        return any(not one.has_failed for one in self.work.placement.left)

    @property
    def needs_you(self) -> bool:
        if self.owes_work and not self.runs and {"logged_out", "thread_cost", "day_cost"} & set(self.session.waits):
            return True
        if self.terminal and self.live and not self.runs:
            return True
        if self.runs or self.life.cleanup == Cleanup.OWED:
            return False
        return self.halted or (self.live and not (self.owes_work or self.delegating or self.epics.deferred_to))

    @property
    def activity(self) -> str:
        if self.moving:
            return f"moving to {self.work.placement.moving_to}"
        if "machine" in self.session.waits and self.busy:
            return f"waiting for {self.work.placement.machine or 'a machine'}"
        if self.runs:
            return f"running ({self.runs[0].stage})"
        if self.terminal and self.needs_you:
            return "waiting for you: it is open in a terminal"
        if self.needs_you:
            why = self.life.trouble or (
                self.session.waits[-1].replace("_", " ") if self.inbox and self.session.waits else ""
            )
            why = why or ("the epic is paused" if self.epic else "")
            why = why or ("to publish" if self.gates and self.gates.state == "held" else "")
            return f"waiting for you: {why}" if why else "waiting for you"
        steps = (
            (self.ending, "cleaning up"),
            (self.undoing, "undoing"),
            (self.inbox or self.reviews.current or self.reviews.asked or self.commands.held, "queued"),
            (self.publishing, "publishing"),
            (self.outbox.waiting, "posting"),
            (self.delegating, "waiting for a part"),
            (self.epics.deferred_to, "waiting for its epic"),
            (self.is_leaving, "waiting for its old machine"),
        )
        return next((word for owed, word in steps if owed), "")

    def run_id(self, now: float) -> str:
        return f"{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}-{self.version + 1:04}"

    def outgoing(self, write: int) -> Outgoing | None:
        return next((item for item in self.outbox.waiting if item.id == write), None)

    def given(self, started: RunStarted | Steered) -> list[Message]:
        """The waiting messages that a run is about to take."""
        ids = set(started.messages)
        return [message for message in self.conversation.unheard + self.inbox if message.id in ids]

    def reviewer(self, run: str) -> Run | None:
        return next((one for one in self.reviews.reviewers if one.id == run), None)
