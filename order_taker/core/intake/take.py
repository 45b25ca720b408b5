"""What `order_taker take` means: an issue, or a pull request's open review threads, approved for work at once."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from order_taker.config import Agent
from order_taker.core import events as e
from order_taker.core.branches import is_within_reach
from order_taker.core.fold import after, apply
from order_taker.core.intake import hearing, vouching
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.intake.hearing import Backstory
from order_taker.core.text.words import chosen_agent
from order_taker.core.thread import Thread
from order_taker.core.values import Key, Message, Place
from order_taker.errors import Problem

ASK = "Please carry out this issue now."


class Request(Struct, frozen=True):
    taken: e.Taken
    agent: Agent | None = None
    findings: tuple[str, ...] = ()


class Finding(NamedTuple):
    """A review thread."""

    node_id: str
    first_comment: int
    resolved: bool
    outdated: bool


class Reading(Struct, frozen=True):
    """What GitHub holds now. The backstory is of another subject when a pull request came from an issue's thread."""

    subject: Subject
    notes: list[Note]
    findings: list[Finding]
    backstory: Backstory


class Batch(NamedTuple):
    events: list[e.Event]
    # The note that they account for, which the poller then passes over.
    source: str | None = None


class Taking(NamedTuple):
    batches: list[Batch]
    # What the agent is not given, and why.
    left_out: list[str]


def take(thread: Thread, request: Request, reading: Reading, door: Door, unheard: set[str]) -> Taking:
    """`unheard` names the notes that are neither history nor in the log yet."""
    subject, taken = reading.subject, request.taken
    _check(thread, request, subject, door)
    opening = _open(thread, request, reading, door, unheard)
    new = [note for note in reading.notes if note.key in unheard and note.kind in ("comment", "review")]
    said = [batch for note in new for batch in _unpolled(note, door, taken)]
    left_out: list[str] = []
    if subject.pull:
        asked, left_out = _review_threads(request, reading, door)
    else:
        message = Message(f"take:{thread.version}", "terminal", Place(subject.number), ASK, taken.by)
        asked = [Batch([e.MessageAccepted(message)], subject.opening.key)]
    # Last, because a message ends a dry run's silence.
    approval = Batch([taken, e.WorkApproved(taken.by, "take")])
    batches = [Batch(opening), *said, *asked, approval]
    taken_thread = after(thread, *(event for batch in batches for event in batch.events))
    histories = [event for event in opening if isinstance(event, e.HistoryRead)]
    chosen = [event for history in histories for event in hearing.choices_in(history, taken_thread, door)]
    # `--agent` wins.
    chosen = [one for one in chosen if not (request.agent and isinstance(one, e.AgentRequested | e.ModelChosen))]
    if histories and not subject.pull:
        left_out.append(vouching.about_the_opening(thread, subject.opening, door, needs_go=False))
    left_out.append(vouching.about_the_history(reading.notes if histories else new, door))
    return Taking([*batches, Batch(chosen)], list(filter(None, left_out)))


def _check(thread: Thread, request: Request, subject: Subject, door: Door) -> None:
    pull, delivery, workspace = subject.pull, request.taken.delivery, thread.workspace
    # What was only just ordered from this machine goes with it.
    is_only_ordered = thread.activity == "queued" and {message.kind for message in thread.inbox} == {"terminal"}
    if thread.ending or thread.outbox.waiting or (thread.busy and not (thread.needs_you or is_only_ordered)):
        raise Problem(
            f"It is busy: {thread.activity}. Wait for it, or drop its work with `order_taker cleanup`. "
            "If no daemon is running, `order_taker run` carries it on."
        )
    if subject.closed_at:
        raise Problem("It is closed. Reopen it first.")
    if thread.epic and not request.taken.publish:
        raise Problem("It is an epic, whose parts a dry run cannot hold back. Take one of its parts, or add --publish.")
    if pull and not is_within_reach(pull, thread, door.settings):
        raise Problem(
            "Its branch is in a fork that push_repo does not name, so nothing can be pushed. Take an issue instead."
        )
    if request.findings and not pull:
        raise Problem("--finding names a review thread, and an issue has none. Name the pull request.")
    if request.agent and thread.session.id and request.agent != thread.agent:
        raise Problem(
            f"Its session belongs to {thread.agent}. Leave out --agent, or say `/agent {request.agent}` first."
        )
    begun = "commit" if pull and workspace and workspace.branch == pull.head else "follow_up"
    if pull and workspace and thread.is_pull and delivery not in (None, begun):
        raise Problem(f"Its work was begun with delivery {begun}. Run `order_taker cleanup` on it to start again.")


def _open(thread: Thread, request: Request, reading: Reading, door: Door, unheard: set[str]) -> list[e.Event]:
    subject, woken = reading.subject, thread
    events: list[e.Event] = []
    if not thread.live:
        events.append(e.Revived(subject.updated) if thread.enrolled else e.Enrolled(subject.updated, subject.pull))
        woken = after(thread, events[0])
    # The review threads that are taken arrive as messages, and the others are not this work's concern.
    earlier = [
        note
        for note in reading.backstory.notes
        if note.kind in ("issue", "pull") or (note.kind != "inline" and note.key not in unheard)
    ]
    caught_up = hearing.catch_up(woken, Backstory(reading.backstory.subject, earlier), door)
    # What is left out is told in the terminal, since a dry run posts nothing.
    events += [event for event in caught_up if not isinstance(event, e.WriteQueued)]
    events += hearing.notice(woken, subject)
    agent, body = request.agent, reading.backstory.subject.opening.body
    for history in (event.messages for event in events if isinstance(event, e.HistoryRead)):
        if history and history[0].kind in ("issue", "pull"):
            named = history[0].trusted and not thread.agent and chosen_agent(history[0].title, body, history[0].text)
            agent = agent or named or None
        elif not subject.pull:
            raise Problem("Its text was edited by someone who is not authorized, or cannot be read. File it anew.")
    return [*events, *([e.AgentChosen(agent)] if agent else [])]


def _hear(note: Note, door: Door, summary: Note | None = None) -> Message | e.Event:
    """Intake's own judgement of a note: its message, or else the first thing that it would lead to."""
    thread = apply(Thread(Key(0, note.place.number)), e.Enrolled(0), 0)
    # A run follows at once, so what was said to another person goes with it like the rest.
    events = hearing.hear(thread, note, replace(door, is_addressed=True), None, [summary] if summary else [])
    return next((event.message for event in events if isinstance(event, e.MessageAccepted)), events[0])


def _unpolled(note: Note, door: Door, taken: e.Taken) -> Iterator[Batch]:
    match _hear(note, door):
        case Message() as message:
            # A dry run answers no one, so the daemon must still find the comment and reply to it.
            yield Batch([e.MessageAccepted(message)], note.key if taken.publish else None)
        case e.MessageDeclined():
            pass
        case _:
            # An old `/publish` or cleanup word was not about the work that is to come.
            yield Batch([e.MessageDeclined(note.author.login, note.url, "`take` came after it")], note.key)


def _review_threads(request: Request, reading: Reading, door: Door) -> tuple[list[Batch], list[str]]:
    named = [_named(name, reading.findings) for name in request.findings]
    summaries = {note.id: note for note in reading.notes if note.kind == "review"}
    batches, left_out = list[Batch](), list[str]()
    for finding in dict.fromkeys(named or reading.findings):
        if finding.resolved:
            continue
        notes = [note for note in reading.notes if note.place.review_thread == finding.first_comment]
        heard = [_hear(note, door, summaries.get(note.review)) for note in notes]
        messages = [one for one in heard if isinstance(one, Message)]
        if not messages:
            reason = next((one.reason for one in heard if isinstance(one, e.MessageDeclined)), "it is not submitted")
            left_out.append(f"Review thread {finding.first_comment} is not given to the agent: {reason}.")
        elif finding.outdated and not named:
            left_out.append(f"Review thread {finding.first_comment} is outdated. Name it with --finding to take it.")
        else:
            batches += [Batch([e.MessageAccepted(message)], message.id) for message in messages]
    if not batches or (named and left_out):
        raise Problem(" ".join(["Nothing was taken.", *(left_out or ["It has no unresolved review thread."])]))
    return batches, left_out


def _named(name: str, findings: list[Finding]) -> Finding:
    finding = next((one for one in findings if name in (one.node_id, str(one.first_comment))), None)
    if finding and not finding.resolved:
        return finding
    others = ", ".join(str(one.first_comment) for one in findings if not one.resolved) or "none"
    cause = f"Review thread {name} is resolved." if finding else f"It has no review thread {name}."
    raise Problem(f"{cause} Its unresolved ones are: {others}.")


def went_well(thread: Thread, events: list[e.Event]) -> bool:
    """Whether the work came through every gate, judged by what happened since the order was given."""
    for event in reversed(events):
        match event:
            case e.Pushed() | e.NothingCommitted():
                return True
            case e.CandidateHeld():
                return not (thread.gates and thread.gates.policy and thread.gates.policy.holds)
            case (
                e.RunEnded()
                | e.WorkWithheld()
                | e.StopRequested()
                | e.StruckOut()
                | e.StepFailed()
                | e.WriteAbandoned()
            ):
                return False
    return False
