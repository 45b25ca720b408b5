"""Where a thread stands, and the one table of what moves it."""

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from order_taker.core import events as e

if TYPE_CHECKING:
    from order_taker.core.thread import Thread


class Phase(StrEnum):
    UNKNOWN = "unknown"
    PLANNING = "planning"
    # Moved to Ready, and waiting for a spec or triage to say whether work may start.
    TRIAGE = "triage"
    WORKING = "working"
    ARCHIVED = "archived"


class Cleanup(StrEnum):
    """A thread can be revived before its last round is cleaned up, so this is apart from its phase."""

    CLEAN = "clean"
    OWED = "cleanup owed"
    FAILED = "cleanup failed"


class Pace(StrEnum):
    GOING = "going"
    # No run or gate starts until a person speaks.
    HALTED = "halted"


class Voice(StrEnum):
    ALOUD = "aloud"
    # A dry run: what would be said on GitHub stays in the log.
    MUTED = "muted"


State = Phase | Cleanup | Pace | Voice
UNKNOWN, PLANNING, TRIAGE, WORKING, ARCHIVED = Phase
CLEAN, OWED, FAILED = Cleanup
GOING, HALTED = Pace
ALOUD, MUTED = Voice


class When(NamedTuple):
    words: str = ""
    # Of the thread as it was before the event.
    holds: Callable[["Thread", Any], object] = lambda thread, event: True


class Row(NamedTuple):
    event: type[e.Event]
    moves: dict[State, State]
    when: When = When()


def closes_thread(thread: "Thread", event: e.Closed) -> bool:
    """A closing from before the comment that last woke the thread is history."""
    return thread.live and event.number in thread.numbers and event.at >= thread.life.since


def closes_round(thread: "Thread", event: e.Closed) -> bool:
    is_pull = thread.pull is not None and event.number == thread.pull.number
    return is_pull and bool(thread.workspace or (event.how == "merged" and thread.work.retired))


def ends_round(thread: "Thread", event: e.Event) -> bool:
    if isinstance(event, e.Closed):
        return closes_thread(thread, event) or closes_round(thread, event)
    return isinstance(event, e.CleanupRequested | e.NothingNeeded) or (
        isinstance(event, e.EpicEnded) and thread.epic is not None
    )


def is_persons_word(thread: "Thread", event: e.Event) -> bool:
    """It gives every automatic retry its full count again."""
    if isinstance(event, e.MessageAccepted):
        return event.message.trusted
    return isinstance(event, e.PublishRequested | e.CandidateRequested | e.PartStarted) or ends_round(thread, event)


def holds_up_work(thread: "Thread", event: e.CommandRefused) -> bool:
    """Work would begin with a base, agent or model that the person did not want."""
    is_due = thread.stage != "plan" and thread.inbox and not (thread.workspace or thread.runs or thread.halted)
    return bool(is_due) and event.command in ("base", "agent", "model")


BY_BOARD, BY_LABEL = "the board", "the approved label"
TO_CORRECT = "a command needs correcting"
GO: dict[State, State] = {PLANNING: WORKING, TRIAGE: WORKING}
NO_GO: dict[State, State] = {WORKING: PLANNING, TRIAGE: PLANNING}
CARRY_ON: dict[State, State] = {HALTED: GOING, FAILED: OWED}
END_ROUND: dict[State, State] = {CLEAN: OWED, **CARRY_ON}
END: dict[State, State] = {PLANNING: ARCHIVED, TRIAGE: ARCHIVED, WORKING: ARCHIVED, **END_ROUND}

# For each state that a thread is in, the first row that moves it wins.
TABLE = (
    # It begins.
    Row(e.Enrolled, {UNKNOWN: PLANNING}),
    Row(e.Imported, {UNKNOWN: WORKING}, When("at work", lambda _, event: event.live and event.approved)),
    Row(e.Imported, {UNKNOWN: PLANNING}, When("open", lambda _, event: event.live)),
    Row(e.Imported, {UNKNOWN: ARCHIVED}),
    Row(e.PartAssigned, {UNKNOWN: ARCHIVED}),
    Row(e.Revived, {ARCHIVED: PLANNING}),
    # The go is given, or taken back.
    Row(e.WorkApproved, GO),
    Row(e.MovedToReady, GO, When("it is an epic", lambda thread, _: thread.epic)),
    Row(e.MovedToReady, {PLANNING: TRIAGE}),
    Row(e.EpicPlanned, GO),
    Row(e.PartStarted, {ARCHIVED: WORKING, MUTED: ALOUD, **GO, **CARRY_ON}),
    Row(e.PlanningResumed, NO_GO),
    Row(e.Withdrawn, NO_GO, When("work has not begun", lambda thread, _: not (thread.work_has_begun or thread.epic))),
    Row(e.PartDeferred, NO_GO, When("the board gave the go", lambda thread, _: thread.life.go == BY_BOARD)),
    Row(e.TriageAsked, {TRIAGE: PLANNING}),
    Row(e.BranchDoubted, NO_GO),
    Row(e.WorkRefused, NO_GO),
    # It halts.
    Row(
        e.StopRequested, {GOING: HALTED}, When("it is live, or a comment waits", lambda one, _: one.live or one.queued)
    ),
    Row(e.ChoiceNeeded, {GOING: HALTED}),
    Row(e.TextRequested, {GOING: HALTED}),
    Row(e.CommandRefused, {GOING: HALTED}, When("a choice, when work is about to begin", holds_up_work)),
    Row(e.StepFailed, {GOING: HALTED, OWED: FAILED}, When("at cleanup", lambda _, event: event.step == "cleanup")),
    Row(e.StepFailed, {GOING: HALTED}, When("before a run", lambda _, event: event.step in ("workspace", "setup"))),
    # A person speaks.
    Row(e.MessageAccepted, CARRY_ON, When("a person's", lambda _, event: event.message.trusted)),
    Row(
        e.MessageAccepted,
        {MUTED: ALOUD},
        When("a person's, on the forge", lambda _, event: event.message.trusted and event.message.kind != "terminal"),
    ),
    Row(e.CommandGiven, {MUTED: ALOUD}),
    Row(e.CommandCorrected, CARRY_ON, When("that halted it", lambda thread, _: thread.life.trouble == TO_CORRECT)),
    Row(e.UndoRequested, CARRY_ON),
    Row(e.SyncRequested, CARRY_ON),
    Row(e.ReviewRequested, CARRY_ON),
    Row(e.PublishRequested, {MUTED: ALOUD, **CARRY_ON}),
    Row(e.CandidateRequested, CARRY_ON),
    Row(e.CandidateMade, {MUTED: ALOUD}, When("for `/publish`", lambda thread, _: thread.unpublished.requested)),
    Row(e.Taken, {MUTED: ALOUD}, When("to publish", lambda _, event: event.publish)),
    Row(e.Taken, {ALOUD: MUTED}, When("as a dry run", lambda _, event: not event.publish)),
    # It ends.
    Row(e.CleanupRequested, END),
    Row(e.NothingNeeded, END),
    Row(e.EpicEnded, END, When("it is an epic", lambda thread, _: thread.epic)),
    Row(e.Closed, END, When("its issue or pull request, since it was woken", closes_thread)),
    Row(e.Closed, {**NO_GO, **END_ROUND}, When("its pull request, at any time", closes_round)),
    Row(e.CleanedUp, {OWED: CLEAN, FAILED: CLEAN}),
)
ROWS = {kind: [row for row in TABLE if row.event is kind] for kind in e.KINDS}


def moves(thread: "Thread", event: e.Event) -> dict[State, State]:
    found: dict[State, State] = {}
    for row in ROWS[type(event)]:
        found = row.moves | found if row.when.holds(thread, event) else found
    return found
