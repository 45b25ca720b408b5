"""The parts of a thread. Each is written by the one module of `fold/` that has its field's name in `Thread`."""

from itertools import takewhile
from typing import Literal

from msgspec import Struct

from order_taker.config import Agent
from order_taker.core.events import (
    BaseRequested,
    CommandEnded,
    ForkAssigned,
    ForkRequested,
    ImagesMissed,
    PolicyChecked,
    ReferencesMissed,
    ReviewConcluded,
    ReviewOpened,
    ReviewRequested,
    Scouted,
    Taken,
    WaitReason,
    WorkHandedIn,
)
from order_taker.core.states import Cleanup, Pace, Phase, Voice
from order_taker.core.values import (
    AnyWrite,
    Candidate,
    Column,
    Deed,
    FailedCheck,
    FirstRead,
    Inventory,
    Message,
    Names,
    Objection,
    Orders,
    Part,
    PartState,
    Place,
    Project,
    Pull,
    PullText,
    Stage,
    ThreadOutcome,
    Usage,
    Verdict,
    Workspace,
)


class Record(Struct, frozen=True, omit_defaults=True):
    """Never changed in place, nor are its lists."""


class Life(Record, frozen=True):
    phase: Phase = Phase.UNKNOWN
    cleanup: Cleanup = Cleanup.CLEAN
    pace: Pace = Pace.GOING
    voice: Voice = Voice.ALOUD
    # GitHub's time of the comment that last woke it, and of each closing that stands.
    since: int = 0
    closed: dict[int, int] = {}
    # The position of the event that ended the round, while its cleanup is not done.
    ended_at: int = 0
    has_ended: bool = False
    cleanup_asked: bool = False
    # What went wrong last, in a few words.
    trouble: str = ""
    # How the go that stands was given, and whether the thread was taken back with no word since.
    go: str = ""
    withdrawn: bool = False


class Conversation(Record, frozen=True):
    title: str = ""
    url: str = ""
    has_history: bool = False
    # Why its opening text is not to be worked from, until a person says what is wanted.
    unusable: str = ""
    # Its opening text, if that was read untouched and started nothing.
    first_read: FirstRead | None = None
    inbox: list[Message] = []
    waiting_since: float = 0
    # These go with the next run, but do not start one.
    unheard: list[Message] = []
    # For each text that is watched for edits, by its origin: the digest of its last state that was judged.
    digests: dict[str, str] = {}
    # The ids of the waiting messages that gave a go.
    go_messages: list[str] = []
    latest_place: Place | None = None
    # Where the reply in hand was asked for, the most recent last.
    asked: list[Place] = []
    # The agent's reply, held until it is known what became of its work.
    draft: Verdict | None = None
    # Since a person last spoke: the host's prompts, which bound every retry, and the runs that answered a review bot.
    nudges: list[str] = []
    bot_rounds: int = 0
    # The comment that holds the latest plan: zero without one, and -1 until it is posted. Then GitHub's time of it.
    plan_id: int = 0
    planned_at: int = 0
    # How many plans it has had since the last go.
    plans: int = 0
    # Who last asked for something on GitHub.
    asker: str = ""
    # The time of the latest comment that a run was given, and of the latest answer that only GitHub has.
    given_at: int = 0
    answered_at: int = 0
    # The agent that the comments now being answered named with a tag.
    asks_for: Agent | None = None


class Commands(Record, frozen=True):
    # What waits for a command that is under way.
    held: Orders | None = None
    # What waits for these commands to be corrected, or else goes along with the next comment.
    refused: Orders | None = None
    to_correct: list[str] = []


class Choices(Record, frozen=True):
    base: str = ""
    base_asked: BaseRequested | None = None
    # Until it takes over.
    agent: Agent | None = None
    model: str = ""
    # Whether the session may remember a model that is no longer chosen.
    had_model: bool = False


class Terminal(Record, frozen=True):
    by: str
    recalled_by: str = ""


class Run(Record, frozen=True):
    id: str
    stage: Stage
    started: float
    # An agent's turn has the first two, and a shell command the third.
    agent: Agent | None = None
    messages: list[Message] = []
    command: str = ""
    stopping: bool = False
    # The ids of the comments that were passed to it since it started.
    passed: list[str] = []
    # The thread's own choice when it started.
    model: str = ""
    # What a reviewer is to judge.
    facet: str = ""


class Session(Record, frozen=True):
    agent: Agent | None = None
    id: str = ""
    totals: Usage = Usage()
    # The stages whose instruction files it has been given.
    briefed: list[Stage] = []
    run: Run | None = None
    last_stage: Stage = "plan"
    run_starts: list[float] = []
    throttled_at: float | None = None
    # The reasons for waiting that have been announced since an agent last ran.
    waits: list[WaitReason] = []
    spent: float = 0
    # Of the runs that reported no cost.
    tokens: int = 0
    # The position of the latest run or terminal that may have added to it.
    used_at: int = 0
    # What the answer now in hand has taken, over all its runs.
    seconds: float = 0
    cost: float | None = None
    # The last answer that came without a verdict.
    prose: str = ""
    # The agent's last turn left the next word to a person, or gave up.
    asking: bool = False
    gave_up: bool = False
    # Its last planning answer held a question.
    questioned: bool = False
    # Why the last turn may have read old code.
    offline: str = ""


class Scouting(Record, frozen=True):
    found: Scouted | None = None
    # The stranger's commit on the linked branch that people have been told of.
    doubted: str = ""
    plan_owed: bool = False


class Card(Record, frozen=True):
    """An issue or pull request on the board."""

    # Where it was last seen, or where the outbox is about to put it.
    column: Column | None = None
    evidence: bool = False
    deep: bool = False


class Epic(Record, frozen=True):
    parts: list[Part]
    states: list[PartState]
    stopped: bool = False
    # What a person has asked of it, until that is done.
    order: Literal["", "stop", "go"] = ""
    # The parts that it has said are waiting for a person, since they last started.
    awaited: list[int] = []
    # The part that was just found to be nobody else's.
    cleared: int | None = None

    @property
    def is_paused(self) -> bool:
        return self.stopped or "closed" in self.states


class Epics(Record, frozen=True):
    """The epic that the thread is, and the one that it is a part of."""

    own: Epic | None = None
    parent: int = 0
    parents_card: Card | None = None
    # Its work is done: by its pull request, an epic's last, someone else's, or with no commit.
    landed: bool = False
    is_chore: bool = False
    # The epic that is to start it, since its card was moved to Ready.
    deferred_to: int = 0
    # The turn in hand answers a comment, so its `done` says nothing of the part.
    is_asked: bool = False


class Fork(Record, frozen=True):
    """One that has not begun yet."""

    asked: ForkRequested
    number: int = 0
    created: int = 0


class Forks(Record, frozen=True):
    origin: ForkAssigned | None = None
    pending: dict[int, Fork] = {}
    made: list[int] = []
    # The family's merged pull requests that it need not be told of.
    merged: list[int] = []


class Departure(Record, frozen=True):
    """What a thread left on a machine, until that is saved."""

    # The position of its `Moved`.
    move: int
    machine: str
    workspace: Workspace | None = None
    # Those that may still be going there.
    runs: tuple[str, ...] = ()
    owes_teardown: bool = False
    # It is tried again only when the thread needs that machine.
    has_failed: bool = False


class Placement(Record, frozen=True):
    # Empty until the thread has been given one, or has used the daemon's own.
    machine: str = ""
    moving_to: str = ""
    # The runs that the move has ended.
    cut: tuple[str, ...] = ()
    # Whether one of them was a turn.
    cut_a_turn: bool = False
    left: list[Departure] = []
    # The branch that is, or may be, on the origin, until the new machine has made a workspace of it.
    carried: str = ""
    has_moved: bool = False


class Work(Record, frozen=True):
    placement: Placement = Placement()
    workspace: Workspace | None = None
    # Whether it has been brought up to date since the last run.
    is_fresh: bool = False
    # A removed workspace whose branch is still in the clone.
    retired: Workspace | None = None
    rounds: int = 0
    project: Project = Project()
    hooks_owed: list[Stage] = []
    syncing: bool = False
    taken: Taken | None = None
    # The command that is to show the change, and whether one has.
    evidence: str = ""
    has_evidence: bool = False


class Request(Record, frozen=True):
    """What a person asked for. The host's retries, and the answer to the agent's question, continue it."""

    runs: list[str] = []
    # False for one of the host's own, such as a conflict after a sync.
    is_persons: bool = False
    committed: bool = False
    # It took back an uncommitted change that an unfinished request had left.
    reverted: bool = False
    over: bool = False
    # It was stopped, timed out or failed.
    unfinished: bool = False
    handed_in: bool = False


class Unpublished(Record, frozen=True):
    """What the workspace holds that the origin lacks, and the requests that it came of."""

    # Of finished work of which no candidate could be made. It still describes that work.
    verdict: Verdict | None = None
    inventory: Inventory = Inventory()
    # Whether the inventory was taken since the last run or order.
    is_current: bool = False
    requests: list[Request] = []
    # The runs whose leftovers the agent has been asked about, and whether its answer is still to come.
    handed_back: list[str] = []
    tidying: bool = False
    # Whether a `/publish` waits for its candidate.
    requested: bool = False
    handed_in: WorkHandedIn | None = None
    # Where in the stream the last working run ended, and the id of the comment that said so.
    notice: int = 0
    notice_id: int = 0
    reported: tuple[Deed, ...] = ()
    reported_empty: Names = Names()
    # A pushed commit that has no pull request yet.
    unproposed: str = ""
    # Commits of a request that was cut short have been handed in with a later one's.
    carries_unfinished: bool = False

    @property
    def has_unfinished_commits(self) -> bool:
        made = any(request.committed or request.handed_in for request in self.requests if request.unfinished)
        return made and self.inventory.has_commits

    @property
    def is_carried_on(self) -> bool:
        """Whether a request changed something after the last one that was cut short."""
        authors = {author for group in self.inventory.uncommitted for author in group.by}
        later = takewhile(lambda request: not request.unfinished, reversed(self.requests))
        return any(
            one.is_persons and (one.committed or one.reverted or authors.intersection(one.runs)) for one in later
        )

    @property
    def finished(self) -> list[Request]:
        """The requests whose work a `done` hands in."""
        carried_on = self.is_carried_on
        return [request for request in self.requests if carried_on or not request.unfinished]


class Turn(Record, frozen=True):
    """A working turn with the host's retries of it, and what the work was called before it."""

    # Those that changed something.
    runs: list[str] = []
    is_pushed: bool = False
    verdict_before: Verdict | None = None
    text_before: PullText | None = None


class Undo(Record, frozen=True):
    turns: list[Turn] = []
    asked: bool = False
    # Its commit is on the way through the gates.
    is_publishing: bool = False

    @property
    def last(self) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.runs), None)


class Gates(Record, frozen=True):
    """How far a candidate has come. A new head starts again from nothing."""

    candidate: Candidate
    verdict: Verdict | None
    state: Literal["checking", "held", "failed", "lost", "dropped", "published"] = "checking"
    # The workspace or the origin may have moved on, so the candidate must be made again.
    stale: bool = False
    policy: PolicyChecked | None = None
    # The verify command that it passed.
    verified: str = ""
    failed_verify: bool = False
    # The evidence command's runs: on the base, then on the head.
    evidence: list[CommandEnded] = []
    # The objections that it passed review with, or None before a review.
    objections: tuple[Objection, ...] | None = None
    released: bool = False
    # Where in the stream it was first held, and the id of the comment that said so.
    notice: int = 0
    notice_id: int = 0
    # A person asked for it with `/publish`, which releases all but the policy's holds.
    requested: bool = False
    carries_unfinished: bool = False
    push: Literal["", "begun", "unknown", "done"] = ""
    # `/undo` made it, so no agent is run for it.
    is_undo: bool = False


class Pulls(Record, frozen=True):
    # The pull request that the thread itself is, and the one that its work goes to.
    subject: Pull | None = None
    current: Pull | None = None
    merged: bool = False
    # A merge has ended this round, and its issue has not been closed for it.
    closing_owed: bool = False
    numbers: list[int] = []
    # The branch of the last one that we proposed, what we last wrote in it, and the same with the work's name now.
    proposed: str = ""
    written: PullText | None = None
    wanted: PullText | None = None


class Feedback(Record, frozen=True):
    """A review thread that an agent was given, and that is still owed its reply."""

    place: Place
    outcome: ThreadOutcome | None = None


class FollowUp(Record, frozen=True):
    """Our pull request onto another author's branch."""

    # The author's review threads that it fixes.
    fixes: list[Place] = []
    # It was merged, and the author's branch has yet to be verified. Then that branch's tip.
    is_merged: bool = False
    head: str = ""


class RedChecks(Record, frozen=True):
    head: str
    failures: tuple[FailedCheck, ...]
    fixes: int = 0
    given_up: bool = False


class Review(Record, frozen=True):
    opened: ReviewOpened
    since: float
    verdicts: dict[str, Verdict] = {}
    tries: list[str] = []


class Reviews(Record, frozen=True):
    asked: ReviewRequested | None = None
    current: Review | None = None
    reviewers: list[Run] = []
    last: ReviewConcluded | None = None
    was_asked: bool = False
    # The latest heads that are ours or were reviewed, and whether someone has pushed another since.
    heads: list[str] = []
    is_behind: bool = False


class Progress(Record, frozen=True):
    """The one comment that follows a long run."""

    run: str
    at: float
    write: int
    comment: int = 0


class Showing(Record, frozen=True):
    progress: Progress | None = None
    status_asked: Place | None = None
    # The latest two reports of missed images, the newest last.
    missed: list[ImagesMissed] = []
    # The same for links and files.
    unread: list[ReferencesMissed] = []


class Labels(Record, frozen=True):
    # Each issue's number and label that should now be on, and GitHub's time of our last change to one.
    on: list[tuple[int, str]] = []
    changed_at: int = 0
    # GitHub's time at which we last added each label, by issue and by its name in lower case.
    added: dict[int, dict[str, int]] = {}
    # As `TriggerSeen` names them.
    triggers: list[str] = []


class Outgoing(Record, frozen=True):
    id: int
    queued: float
    write: AnyWrite
    # An attempt whose result is unknown, so GitHub may have it.
    in_doubt: bool = False
    refusals: int = 0
    refused_at: float = 0
    delayed: bool = False
    # It is no longer wanted, so it is only looked for.
    withdrawn: bool = False
    # Why it is delayed, or was last refused.
    reason: str = ""
    # Whose turn it is, if it says "Your turn".
    asker: str = ""


class Outbox(Record, frozen=True):
    waiting: list[Outgoing] = []
    abandoned: list[Outgoing] = []
