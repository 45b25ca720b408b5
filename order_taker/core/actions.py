"""What the rules ask of the world. Each is safe to perform twice, and its outcome comes back as an event."""

from collections.abc import Sequence

from msgspec import Struct

from order_taker.core.events import Event
from order_taker.core.records import Departure, Outgoing, Run
from order_taker.core.thread import Thread
from order_taker.core.values import Candidate, Message, Pull, Stage, Workspace


class Action(Struct, frozen=True):
    pass


class Record(Action, frozen=True):
    """Append these events, which follow from the thread's state alone."""

    events: list[Event]


class Conclude(Action, frozen=True):
    """Append this outcome, which needs nothing of the world, and its consequences."""

    outcome: Event


class RecordAnyTime(Action, frozen=True):
    """Append these events, whatever else the thread is doing. Any for another thread go in with them, or none do."""

    events: list[Event]
    other: Thread | None = None
    others_events: Sequence[Event] = ()


class RecordAtRest(Action, frozen=True):
    """Append these events once nothing is under way on the thread's machine, so that no outcome comes after them."""

    events: list[Event]


class ChooseMachine(Action, frozen=True):
    """Count each one's load, and hand both to `placement.place`."""

    slots: dict[str, int]


class ShowStatus(Action, frozen=True):
    """Look at what the run is doing and at the queue, and hand both to `showing.show`."""


class Interrupt(Action, frozen=True):
    run: str


class Wait(Action, frozen=True):
    """Ask the rules again at this time."""

    until: float


class StartRun(Action, frozen=True):
    """Append these events once its pool has room. The oldest request goes first."""

    since: float
    stage: Stage
    events: list[Event]


class Send(Action, frozen=True):
    outgoing: Outgoing


class HostAction(Action, frozen=True):
    """Needs the thread's lock, so a thread has one at a time. Only reviewers and steering go beside a run."""


class AwaitRun(HostAction, frozen=True):
    """Launch the thread's run if it was never launched, and wait for its end."""

    run: Run


class Steer(HostAction, frozen=True):
    """Pass these comments into the turn under way."""

    run: str
    messages: list[Message]


class AwaitTerminal(HostAction, frozen=True):
    """Getting the lock shows that the terminal is gone."""


class Lookup(HostAction, frozen=True):
    """It touches neither the session nor the workspace, so it needs no lock and waits for no run."""


class ScoutPart(Lookup, frozen=True):
    """Ask whom an epic's next part is assigned to."""

    part: int
    number: int


class FindBase(Lookup, frozen=True):
    """Ask the origin whether it has the branch."""

    branch: str


class Leave(Lookup, frozen=True):
    """Have the machine that the thread moved from end its runs, save its work and clean up."""

    departure: Departure


class Undo(HostAction, frozen=True):
    runs: tuple[str, ...]
    is_pushed: bool


class Scout(HostAction, frozen=True):
    # Comments that may name one of several branches or specs.
    said: tuple[str, ...]


class OpenWorkspace(HostAction, frozen=True):
    """Bring `existing` up to date, or else make a workspace: on the pull request's branch if there is one."""

    existing: Workspace | None
    pull: Pull | None
    round: int
    # Start from another author's branch, in place of committing to it.
    follow_up: bool = False
    linked_branch: str = ""


class TakeInventory(HostAction, frozen=True):
    pass


class MakeCandidate(HostAction, frozen=True):
    # Commits that are pushed but have no pull request are still owed one.
    needs_pull: bool
    sync: bool
    # Whose uncommitted files to commit first, and with what message.
    authors: tuple[str, ...]
    message: str


class CheckPolicy(HostAction, frozen=True):
    candidate: Candidate


class OpenReview(HostAction, frozen=True):
    """Of the candidate, or else of a pull request as it stands."""

    facets: tuple[str, ...]
    since: str
    candidate: Candidate | None = None
    pull: int = 0
    focus: str = ""


class Push(HostAction, frozen=True):
    workspace: Workspace
    candidate: Candidate
    pull: Pull | None
    # Wait until the pull request shows the commit, because replies are about to name it.
    confirm: bool = False


class FindPush(HostAction, frozen=True):
    """Ask the origin whether a push that was interrupted had arrived."""

    candidate: Candidate


class FindMerge(HostAction, frozen=True):
    """Ask the origin for the tip of the branch that a follow-up was merged into."""

    branch: str


class CleanUp(HostAction, frozen=True):
    id: int
    merged: bool
