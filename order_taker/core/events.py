"""The facts in the log. A tag is stored for good: add fields with defaults, or a new tag."""

from typing import Literal

from msgspec import Struct, field

from order_taker.config import Agent
from order_taker.core.values import (
    AnyWrite,
    Candidate,
    Column,
    FailedCheck,
    Message,
    Objection,
    Part,
    PartState,
    Place,
    Project,
    Pull,
    RubyRepo,
    RunStatus,
    Stage,
    Usage,
    Value,
    Verdict,
    Workspace,
)


class Event(Value, frozen=True):
    pass


class Entry(Struct, frozen=True):
    """An event as the log holds it. `at` is this machine's clock; times inside events are GitHub's."""

    at: float
    event: Event


# What people did.


class Enrolled(Event, frozen=True, tag="enrolled"):
    since: int
    pull: Pull | None = None


class Imported(Event, frozen=True, tag="imported"):
    """The thread was the Ruby tool's."""

    agent: Agent | None
    session: str
    live: bool
    approved: bool
    workspace: Workspace | None
    rounds: int


class HistoryRead(Event, frozen=True, tag="history_read"):
    messages: tuple[Message, ...] = ()
    title: str = ""
    url: str = ""


class AgentChosen(Event, frozen=True, tag="agent_chosen"):
    agent: Agent


class MessageAccepted(Event, frozen=True, tag="message_accepted"):
    message: Message


class MessageDeclined(Event, frozen=True, tag="message_declined"):
    author: str
    url: str
    reason: str


class WorkApproved(Event, frozen=True, tag="work_approved"):
    by: str
    how: str = "the go word"


class CommandGiven(Event, frozen=True, tag="command_given"):
    by: str
    command: str
    place: Place


class PublishRequested(Event, frozen=True, tag="publish_requested"):
    by: str
    head: str


class StopRequested(Event, frozen=True, tag="stop_requested"):
    by: str


class SyncRequested(Event, frozen=True, tag="sync_requested"):
    by: str


class StatusRequested(Event, frozen=True, tag="status_requested"):
    place: Place


class Taken(Event, frozen=True, tag="taken"):
    """`order_taker take`. Its choices stand until the work is pushed or the thread ends."""

    by: str
    publish: bool
    verify: str | None = None
    delivery: Literal["commit", "follow_up"] | None = None


class CleanupRequested(Event, frozen=True, tag="cleanup_requested"):
    by: str


class Closed(Event, frozen=True, tag="closed"):
    number: int
    at: int
    how: Literal["closed", "merged", "deleted", "transferred"] = "closed"


class Reopened(Event, frozen=True, tag="reopened"):
    number: int


class Revived(Event, frozen=True, tag="revived"):
    since: int


# Runs.


class RunStarted(Event, frozen=True, tag="run_started"):
    run: str
    stage: Stage
    agent: Agent
    messages: tuple[str, ...] = ()


class RunEnded(Event, frozen=True, tag="run_ended"):
    run: str
    status: RunStatus
    session: str = ""
    # Whether the prompt is known to be in the session; if not, it is given again.
    heard: bool = True
    text: str = ""
    verdict: Verdict | None = None
    error: str = ""
    seconds: float = 0
    model: str = ""
    usage: Usage = Usage()
    # Agents report totals for the session, from which the next run's share is worked out.
    totals: Usage | None = None
    resets_at: float = 0


class CommandStarted(Event, frozen=True, tag="command_started"):
    run: str
    stage: Stage
    command: str


class CommandEnded(Event, frozen=True, tag="command_ended"):
    run: str
    stage: Stage
    command: str
    status: RunStatus
    exit_status: int | None = None
    output: str = ""
    seconds: float = 0

    @property
    def ran(self) -> bool:
        """Whether its output says anything about the work."""
        return self.status == "timed_out" or (self.status in ("succeeded", "failed") and self.exit_status is not None)


class AgentPrompted(Event, frozen=True, tag="agent_prompted"):
    prompt: str
    detail: str = ""
    # Set when this begins a new exchange, whose answer goes here.
    place: Place | None = None


class RetryCancelled(Event, frozen=True, tag="retry_cancelled"):
    pass


class SessionLost(Event, frozen=True, tag="session_lost"):
    pass


class Throttled(Event, frozen=True, tag="throttled"):
    limit: int


WaitReason = Literal["queue", "paused", "usage_limit", "logged_out", "thread_cost", "day_cost"]


class WaitAnnounced(Event, frozen=True, tag="wait_announced"):
    reason: WaitReason


class StatusReported(Event, frozen=True, tag="status_reported"):
    pass


class ProgressReported(Event, frozen=True, tag="progress_reported"):
    # Empty for the last report, made when the run is over.
    run: str


class ReplyDrafted(Event, frozen=True, tag="reply_drafted"):
    """The agent says that it is done. Its reply is held until the work is published, or cannot be."""

    verdict: Verdict


class ReplyReleased(Event, frozen=True, tag="reply_released"):
    pass


# The workspace.


class WorkspaceOpened(Event, frozen=True, tag="workspace_opened"):
    workspace: Workspace
    made: bool = False
    project: Project | None = None


class WorkRefused(Event, frozen=True, tag="work_refused"):
    reason: str


class CandidateMade(Event, frozen=True, tag="candidate_made"):
    candidate: Candidate
    synced: bool = False


class PolicyChecked(Event, frozen=True, tag="policy_checked"):
    head: str
    changed: tuple[str, ...]
    stat: str
    holds: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()


class CandidateHeld(Event, frozen=True, tag="candidate_held"):
    head: str


class StruckOut(Event, frozen=True, tag="struck_out"):
    strikes: int


class FeedbackAnswered(Event, frozen=True, tag="feedback_answered"):
    pass


class NothingCommitted(Event, frozen=True, tag="nothing_committed"):
    synced: bool = False


class Conflicted(Event, frozen=True, tag="conflicted"):
    files: tuple[str, ...]


class BranchMoved(Event, frozen=True, tag="branch_moved"):
    pass


class Pushed(Event, frozen=True, tag="pushed"):
    head: str


class PullJoined(Event, frozen=True, tag="pull_joined"):
    pull: Pull


class PullChanged(Event, frozen=True, tag="pull_changed"):
    pull: Pull


class ChecksChanged(Event, frozen=True, tag="checks_changed"):
    """The failures that count, on the pull request's head. There may be none."""

    head: str
    failures: tuple[FailedCheck, ...] = ()


class ChecksGivenUp(Event, frozen=True, tag="checks_given_up"):
    head: str


class StepFailed(Event, frozen=True, tag="step_failed"):
    step: Literal["workspace", "setup", "review", "publish", "cleanup"]
    cause: str


class CleanedUp(Event, frozen=True, tag="cleaned_up"):
    rescued: tuple[str, ...] = ()
    branch_deleted: bool = False


# Reviews.


class ReviewRequested(Event, frozen=True, tag="review_requested"):
    by: str
    pull: int
    deep: bool = False


class ReviewOpened(Event, frozen=True, tag="review_opened"):
    head: str
    # The commit that was last reviewed, when only the change since is to be.
    since: str
    facets: tuple[str, ...]
    # The commit of the base branch that the repo's standards are read from.
    standards: str
    # For a review on request: the pull request, whether it is our own account's, and the lines that its diff shows.
    pull: int = 0
    own: bool = False
    lines: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)


class ReviewerStarted(Event, frozen=True, tag="reviewer_started"):
    run: str
    agent: Agent
    facet: str


class ReviewConcluded(Event, frozen=True, tag="review_concluded"):
    review: ReviewOpened
    reply: str
    objections: tuple[Objection, ...] = ()


class LabelSeen(Event, frozen=True, tag="label_seen"):
    number: int
    name: str
    on: bool


# The board.


class Released(Event, frozen=True, tag="released"):
    """Moved to Ready with no plan to approve, so a spec or triage decides what follows."""

    by: str


class CardSeen(Event, frozen=True, tag="card_seen"):
    number: int
    # None in a column that is not one of ours, or off the board.
    column: Column | None
    evidence: bool = False
    deep: bool = False


# Between the go and the work.


class Scouted(Event, frozen=True, tag="scouted"):
    branch: str = ""
    spec: str = ""
    # Its open sub-issues: those by authorized authors, and the rest.
    parts: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()


class ChoiceNeeded(Event, frozen=True, tag="choice_needed"):
    of: Literal["linked branch", "spec"]
    options: tuple[str, ...]


class TriageAsked(Event, frozen=True, tag="triage_asked"):
    pass


class PlanWritten(Event, frozen=True, tag="plan_written"):
    pass


# Epics. In the parent's stream, a part is named by its position, from zero.


class EpicPlanned(Event, frozen=True, tag="epic_planned"):
    parts: tuple[Part, ...]


class PartCreated(Event, frozen=True, tag="part_created"):
    part: int
    number: int


class PartChanged(Event, frozen=True, tag="part_changed"):
    part: int
    state: PartState


class EpicPaused(Event, frozen=True, tag="epic_paused"):
    pass


class EpicResumed(Event, frozen=True, tag="epic_resumed"):
    pass


class EpicEnded(Event, frozen=True, tag="epic_ended"):
    pass


class PartAssigned(Event, frozen=True, tag="part_assigned"):
    parent: int


class PartStarted(Event, frozen=True, tag="part_started"):
    pass


# The outbox. A write's id is the position of its WriteQueued in the stream.


class WriteQueued(Event, frozen=True, tag="write_queued"):
    write: AnyWrite


class WriteAttempted(Event, frozen=True, tag="write_attempted"):
    write: int


class WriteDone(Event, frozen=True, tag="write_done"):
    write: int
    github_id: int = 0
    url: str = ""
    # GitHub's time, where something is later compared with it.
    at: int = 0


class WriteRefused(Event, frozen=True, tag="write_refused"):
    write: int
    reason: str


class WriteAbandoned(Event, frozen=True, tag="write_abandoned"):
    write: int
    reason: str


class WritesDropped(Event, frozen=True, tag="writes_dropped"):
    writes: tuple[int, ...]


WriteOutcome = WriteDone | WriteRefused | WriteAbandoned


# The machine's own stream.


class Baseline(Value, frozen=True):
    """For each kind of activity, the first second that is new."""

    issues: int
    comments: int
    review_comments: int
    reviews: int


class RepoWatched(Event, frozen=True, tag="repo_watched"):
    """Also appended when GitHub's name for a watched repo changes."""

    name: str
    id: int
    full_name: str
    baseline: Baseline
    default_branch: str = ""
    # False while only `take` has looked at it: the baseline is that of the first poll.
    polled: bool = True


class RubyStateRead(Event, frozen=True, tag="ruby_state_read"):
    repos: dict[str, RubyRepo]


class AuthorPinned(Event, frozen=True, tag="author_pinned"):
    handle: str
    id: int


class Paused(Event, frozen=True, tag="paused"):
    pass


class Unpaused(Event, frozen=True, tag="unpaused"):
    pass


class TakeRequested(Event, frozen=True, tag="take_requested"):
    """From a face that makes no request to GitHub. The repo has its name in the config."""

    repo: str
    number: int
    taken: Taken


class TakeAnswered(Event, frozen=True, tag="take_answered"):
    repo: str
    number: int
    refusal: str = ""
    left_out: tuple[str, ...] = ()


class AgentHeld(Event, frozen=True, tag="agent_held"):
    agent: Agent
    reason: Literal["usage_limit", "logged_out"]
    since: float
    until: float
    resets_at: float = 0


class AgentReleased(Event, frozen=True, tag="agent_released"):
    agent: Agent
    # Runs may try, but the trouble is not known to be over, so another failure raises no new alert.
    tentatively: bool = False


# Consequences of a thread's outcome that belong in the machine's stream.
SHARED = (AgentHeld, AgentReleased)
KINDS = tuple(Event.__subclasses__())
