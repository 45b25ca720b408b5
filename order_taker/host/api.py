"""The host's one door. Requests and replies are plain data, and every request is safe to repeat.

A host owns its locks, and redacts its own files' values from what it returns.
"""

from typing import Any, Generic, Literal, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from order_taker.config import LOCAL, Agent, Repo
from order_taker.config.settings import InstructionFile
from order_taker.core import events as e
from order_taker.core.steps.policy import Patch
from order_taker.core.values import (
    AgentFile,
    Candidate,
    Hooks,
    Key,
    Picture,
    Project,
    Pull,
    Reading,
    RunStatus,
    Stage,
    Usage,
    Workspace,
)
from order_taker.errors import Problem

Reply = TypeVar("Reply")


class Failed(Problem):
    """The request could not be carried out. Its text is for people."""


class NoBase(Failed):
    """The origin has no such base branch."""


class PushInDoubt(Failed):
    """A push failed, and the origin could not be asked whether it had arrived."""


class CommitLost(Failed):
    """A candidate's commit is in no clone any more."""


class Cancelled(Exception):
    """The request was called off while it waited, and is as good as never made."""


class Away(Exception):
    """A worker did not answer. It may or may not have carried the request out, and it is nobody's failure."""


class Busy(Away):
    """It answered that it cannot do this yet."""


class Pending(Failed):
    """The answer has not come yet, and the asker would not wait."""


class Request(Struct, Generic[Reply], frozen=True, tag=True):
    pass


class Host(Protocol):
    def ask(self, request: Request[Reply]) -> Reply: ...


class Terms(Struct, frozen=True):
    """The settings of a repo that the daemon's config decides on a worker. Its clone and its files are its own."""

    branch_prefix: str
    push_repo: str
    copy_agent_files: bool
    instructions: list[str | InstructionFile] | None
    plan_access: str
    plan_in: str
    resume_access: str
    run_timeout_seconds: float
    stall_timeout_seconds: float
    verify_timeout_seconds: float
    hook_timeout_seconds: float
    sandbox: bool
    sandbox_allow: list[str]

    @classmethod
    def of(cls, settings: Repo) -> "Terms":
        return cls(*(getattr(settings, name) for name in cls.__struct_fields__))

    def over(self, own: Repo) -> Repo:
        """The daemon can neither switch a worker's own sandbox off nor widen it."""
        allowed = own.sandbox_allow if own.sandbox else [*own.sandbox_allow, *self.sandbox_allow]
        both = {
            "sandbox": self.sandbox or own.sandbox,
            "copy_agent_files": self.copy_agent_files and own.copy_agent_files,
        }
        return replace(own, **asdict(self) | both | {"sandbox_allow": allowed})


class Scope(Struct, frozen=True):
    """The thread that a request is for."""

    key: Key
    # The repo's name in the config; the forge's scheme and host, and its name there.
    repo: str
    server: str
    full_name: str
    # The one that it has, or else the last that it had.
    workspace: Workspace | None
    machine: str = LOCAL
    # For a worker alone: the daemon's settings, and the runs that may hold the thread's lock there.
    terms: Terms | None = None
    runs: tuple[str, ...] = ()

    def on(self, machine: str, settings: Repo, runs: tuple[str, ...]) -> "Scope":
        return replace(self, machine=machine, terms=None if machine == LOCAL else Terms.of(settings), runs=runs)


# The machine.


class CheckClone(Request[str], frozen=True):
    """What is wrong with a repo's clone or its remote, or nothing."""

    repo: str


class ReadLogin(Request[str], frozen=True):
    """Something that changes when the agent is signed in again."""

    agent: Agent


class ListAgents(Request[tuple[Agent, ...]], frozen=True):
    """Those that are installed."""


class Redact(Request[str], frozen=True):
    text: str


class PruneRuns(Request[None], frozen=True):
    before: float
    keep: list[tuple[Key, str]]


# A thread's lock, held by whatever is using its session or workspace.


class Lock(Request[bool], frozen=True):
    """Whether it is ours now. One of these runs that is already launched holds it for us."""

    key: Key
    runs: tuple[str, ...] = ()
    wait: bool = False


class Unlock(Request[None], frozen=True):
    """A run that was launched under the lock keeps it until it ends."""

    key: Key


class Cancel(Request[None], frozen=True):
    """Have the thread's requests give up waiting for a remote or a clone. Nothing is left half done."""

    key: Key


# Runs.


class IsLaunched(Request[bool], frozen=True):
    key: Key
    run: str


class IsAlive(Request[bool], frozen=True):
    key: Key
    run: str


class LaunchTurn(Request[None], frozen=True):
    scope: Scope
    run: str
    stage: Stage
    agent: Agent
    prompt: str
    read_only: bool
    args: list[str]
    schema: dict[str, Any] | None = None
    session: str = ""
    totals: Usage = Usage()
    images: tuple[Picture, ...] = ()
    reading: Reading = Reading()
    files: tuple[AgentFile, ...] = ()
    # It runs in a copy of `session`.
    forks: bool = False
    # The session may remember a model that is no longer wanted.
    forgets_model: bool = False


class SteerTurn(Request[None], frozen=True):
    """Leave a prompt for the turn's supervisor to pass on. A turn that is over never reads it."""

    scope: Scope
    run: str
    agent: Agent
    # The ids that a receipt for it stands for.
    messages: tuple[str, ...]
    prompt: str
    images: tuple[Picture, ...] = ()
    files: tuple[AgentFile, ...] = ()


class LaunchCommand(Request[None], frozen=True):
    """A hook in the workspace, or with a candidate, a command between the hooks on a clean checkout."""

    scope: Scope
    run: str
    stage: Stage
    command: str
    candidate: Candidate | None = None
    hooks: Hooks = Hooks()


class SetUpAhead(Request[None], frozen=True):
    """Begin to set up `verify`'s checkout, unless that was done."""

    scope: Scope
    hooks: Hooks


class CollectRun(Request[list[e.InventoryTaken | e.Steered | e.RunEnded | e.CommandEnded]], frozen=True):
    """Wait for its end."""

    scope: Scope
    run: str
    command: str = ""


class StopRun(Request[None], frozen=True):
    key: Key
    run: str


class RunInfo(Struct, frozen=True):
    stage: Stage
    agent: Agent | None
    place: str
    # It changes whenever the output may have.
    stamp: str
    # None until it has ended.
    status: RunStatus | None
    seconds: float


class Step(Struct, frozen=True):
    """One thing that an agent did, or one line that a command printed."""

    kind: Literal["says", "does", "gets", "fails"]
    text: str


class Output(Struct, frozen=True):
    info: RunInfo
    steps: list[Step]
    # Whether earlier output was passed over, where to read on from, and whether that is the end for now.
    skipped: bool
    offset: int
    is_end: bool
    # The end of its standard error.
    errors: str


class ListLiveRuns(Request[list[tuple[Key, str]]], frozen=True):
    pass


class ListRuns(Request[list[str]], frozen=True):
    """Oldest first."""

    key: Key


class DescribeRun(Request[RunInfo | None], frozen=True):
    """None for a run that is not launched yet, or that has been pruned."""

    key: Key
    run: str


class ReadOutput(Request[Output | None], frozen=True):
    """A bounded piece: from `offset`, or else the last."""

    key: Key
    run: str
    offset: int | None = None


# What a prompt is made of.


class Background(Struct, frozen=True):
    commits: str
    diff: str


class ChooseReading(Request[Reading], frozen=True):
    """Fetch what planning is to read: the pull request's head, or else the base."""

    scope: Scope
    base: str
    pull: Pull | None


class ReadBackground(Request[Background], frozen=True):
    scope: Scope
    pull: Pull | None
    # Whose history to list, if not the clone's own.
    commit: str = ""


class ReadInstructions(Request[dict[str, str]], frozen=True):
    """Each file's text. With `base`, the repo's own list is read afresh from that branch."""

    scope: Scope
    project: Project
    stages: tuple[str | None, ...]
    base: str = ""


class ReadTemplates(Request[dict[str, str]], frozen=True):
    """The pull request templates on a branch, by their paths: of the watched repo, or else of `repo`."""

    scope: Scope
    branch: str
    repo: str = ""


class ListAdded(Request[list[str]], frozen=True):
    """The files that one of the origin's branches adds to the base."""

    scope: Scope
    branch: str
    base: str


# The workspace.


class OpenWorkspace(Request[list[e.WorkspaceOpened | e.InventoryTaken]], frozen=True):
    """Bring `existing` up to date, or make one: on the pull request's head, or else on a branch from `base`."""

    scope: Scope
    # The branch that the repo's own settings are read from, and the verify command if that is not left to them.
    project_base: str
    verify: str | None
    existing: Workspace | None = None
    pull: Pull | None = None
    base: str = ""
    round: int = 0
    linked_branch: str = ""
    # The fork that its branch is to be in. An existing one moves there, unless the name is taken.
    push_repo: str = ""


class TryPush(Request[None], frozen=True):
    """Fails if the fork, or with none the watched repo, denies us pushes. It sends nothing."""

    scope: Scope
    push_repo: str


class TakeInventory(Request[e.InventoryTaken], frozen=True):
    scope: Scope
    # Who has the workspace from now on.
    holder: str


class MakeCandidate(Request[list[e.InventoryTaken | e.CandidateMade | e.NothingCommitted | e.Conflicted]], frozen=True):
    scope: Scope
    needs_pull: bool
    sync: bool
    authors: tuple[str, ...]
    message: str


class Undo(Request[list[e.InventoryTaken | e.Undone | e.UndoFailed]], frozen=True):
    """Take out what these runs changed: by a new commit if it is pushed."""

    scope: Scope
    runs: tuple[str, ...]
    is_pushed: bool


class Continues(Request[bool], frozen=True):
    """Whether one of the origin's branches has all that another had when it was last seen."""

    scope: Scope
    branch: str
    old: str


class CleanUp(Request[e.CleanedUp], frozen=True):
    scope: Scope
    id: int
    merged: bool


# A candidate.


class Inspect(Request[Patch], frozen=True):
    scope: Scope
    candidate: Candidate
    # Also leave out the commits that any other branch of the origin has.
    ask_origin: bool = False


class Diff(Struct, frozen=True):
    patch: str
    cut: bool
    # Git's `--numstat`, which is never cut.
    counts: str


class ReadDiff(Request[Diff], frozen=True):
    repo: str
    candidate: Candidate
    max_bytes: int


class OpenReview(Request[e.ReviewOpened], frozen=True):
    """Of the candidate, or else of the pull request, whose base stood at `pull_base` when it was last seen."""

    scope: Scope
    facets: tuple[str, ...]
    since: str
    standards_base: str
    candidate: Candidate | None = None
    pull: Pull | None = None
    pull_base: str = ""


class ReviewMaterial(Struct, frozen=True):
    standards: dict[str, str]
    diff: str
    # The file that holds the diff, when it was cut.
    whole_diff: str


class ReadReviewMaterial(Request[ReviewMaterial], frozen=True):
    scope: Scope
    standards: str


class Push(Request[bool], frozen=True):
    """False when the branch is no longer where the candidate was built on."""

    scope: Scope
    candidate: Candidate


class HasPushed(Request[bool], frozen=True):
    scope: Scope
    head: str


class ReadTip(Request[str], frozen=True):
    """Of the workspace's own branch, or else of the watched repo's. It takes no lock, and changes nothing."""

    scope: Scope
    branch: str


# A terminal.


class FindSession(Request[tuple[str, str]], frozen=True):
    """The session that this uncollected run began, if it did, and in words where a terminal would open."""

    scope: Scope
    run: str
    in_workspace: bool


class OpenSession(Request[int], frozen=True):
    """In the host's own terminal, under the thread's lock, until it exits or is cancelled. Returns its exit status."""

    scope: Scope
    agent: Agent
    session: str
    args: list[str]
    in_workspace: bool
    # What the person added on the command line.
    typed: tuple[str, ...] = ()
