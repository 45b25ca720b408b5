"""How each event changes a thread. It reads no config and no clock, so history always means the same."""

from collections.abc import Iterable

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.thread import Outgoing, Run, Thread
from order_taker.core.values import Key, Message, Place, Usage

HOUR = 3600


def fold(key: Key, entries: Iterable[e.Entry]) -> Thread:
    thread = Thread(key)
    for entry in entries:
        apply(thread, entry.event, entry.at)
    return thread


def apply(thread: Thread, event: e.Event, at: float) -> None:
    thread.version += 1
    if not isinstance(event, e.MessageDeclined):
        thread.updated = at
    _people(thread, event, at)
    _runs(thread, event, at)
    _workspace(thread, event)
    _outbox(thread, event, at)


def _people(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.Enrolled():
            thread.enrolled, thread.live, thread.since = True, True, event.since
            thread.pull, thread.is_pull = event.pull, event.pull is not None
        case e.Imported():
            thread.enrolled, thread.live, thread.approved = True, event.live, event.approved
            thread.agent, thread.session = event.agent, event.session
            thread.workspace, thread.rounds = event.workspace, event.rounds
        case e.HistoryRead():
            thread.has_history, thread.title, thread.url = True, event.title, event.url
        case e.AgentChosen():
            thread.agent = event.agent
        case e.MessageAccepted():
            _enqueue(thread, event.message, at)
            thread.latest_place = event.message.place
            _hear_a_person(thread)
        case e.WorkApproved():
            thread.approved = True
        case e.Revived():
            thread.live, thread.since = True, event.since
        case e.CleanupRequested():
            thread.live, thread.inbox, thread.unheard = False, [], []
            if thread.run:
                thread.run.messages = []
            _end_round(thread)
        case e.Closed():
            _close(thread, event)
        case e.Reopened():
            thread.closed.pop(event.number, None)


def _close(thread: Thread, event: e.Closed) -> None:
    thread.closed[event.number] = event.at
    is_pull = thread.pull is not None and event.number == thread.pull.number
    merged = is_pull and event.how == "merged"
    thread.merged = thread.merged or merged
    if thread.live and (is_pull or event.number == thread.number) and event.at >= thread.since:
        thread.live = False
        _end_round(thread)
    elif is_pull and (thread.workspace or (merged and thread.retired)):
        _end_round(thread)


def _end_round(thread: Thread) -> None:
    thread.approved, thread.ending = False, thread.ending or thread.version
    _hear_a_person(thread)


def _hear_a_person(thread: Thread) -> None:
    thread.halted, thread.trouble, thread.nudges = False, "", []


def _enqueue(thread: Thread, message: Message, at: float) -> None:
    if not thread.inbox:
        thread.waiting_since = at
    thread.inbox.append(message)


def _runs(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.RunStarted():
            _start_run(thread, event, at)
        case e.RunEnded() if thread.run:
            if not event.heard:
                thread.unheard += thread.run.messages
            thread.session = event.session or thread.session
            thread.totals = event.totals or thread.totals
            thread.prose = "" if event.verdict or thread.run.stage != "work" else event.text
            thread.trouble = (
                "" if event.status == "succeeded" else f"the last run ended: {event.status.replace('_', ' ')}"
            )
            thread.run, thread.workspace_fresh = None, False
        case e.AgentPrompted():
            thread.nudges.append(event.prompt)
            _enqueue(
                thread, Message(f"host:{thread.version}", "host", thread.place, event.detail, title=event.prompt), at
            )
        case e.SessionLost():
            thread.session, thread.totals = "", Usage()
            thread.inbox, thread.unheard = thread.unheard + thread.inbox, []
        case e.Throttled():
            thread.throttled_at = at
        case e.ReplyDrafted():
            thread.draft = event.verdict
        case e.ReplyReleased():
            thread.draft = None


def _start_run(thread: Thread, event: e.RunStarted, at: float) -> None:
    given = set(event.messages)
    messages = [message for message in thread.unheard + thread.inbox if message.id in given]
    thread.unheard = [message for message in thread.unheard if message.id not in given]
    thread.inbox = [message for message in thread.inbox if message.id not in given]
    thread.run = Run(event.run, event.stage, event.agent, at, messages)
    thread.run_starts = [start for start in thread.run_starts if start > at - HOUR] + [at]
    thread.agent, thread.candidate, thread.trouble = event.agent, None, ""
    places: list[Place] = [message.place for message in messages if message.kind != "host"]
    # Each place once, the most recent last.
    thread.asked = list(dict.fromkeys(reversed(places)))[::-1] or thread.asked


def _workspace(thread: Thread, event: e.Event) -> None:
    match event:
        case e.WorkspaceOpened():
            if thread.pull and thread.pull.head != event.workspace.branch:
                thread.pull, thread.merged = None, False
            thread.workspace, thread.workspace_fresh, thread.retired = event.workspace, True, None
            thread.rounds = max(thread.rounds, event.workspace.round)
        case e.WorkRefused():
            thread.approved = False
        case e.CandidateMade():
            thread.candidate = event.candidate
        case e.BranchMoved():
            thread.candidate = None
            thread.nudges.append("branch_moved")
        case e.Pushed() if thread.workspace:
            thread.workspace = replace(thread.workspace, published=event.head)
            thread.candidate = None
        case e.PullJoined() if event.pull.number not in thread.pulls:
            thread.pull, thread.merged = event.pull, False
            thread.pulls.append(event.pull.number)
            thread.is_pull = thread.is_pull or event.pull.number == thread.number
        case e.PullChanged():
            thread.pull = event.pull
            if thread.workspace and thread.workspace.branch == event.pull.head:
                thread.workspace = replace(thread.workspace, base=event.pull.base)
        case e.StepFailed():
            thread.halted = event.step != "publish"
            thread.candidate, thread.trouble = None, f"the {event.step} step failed"
        case e.CleanedUp():
            thread.retired = None if event.branch_deleted else thread.workspace or thread.retired
            thread.workspace, thread.workspace_fresh, thread.candidate = None, False, None
            thread.ending, thread.inbox = 0, thread.queued


def _outbox(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.WriteQueued():
            thread.outbox.append(Outgoing(thread.version, at, event.write))
        case e.WriteAttempted() if item := thread.outgoing(event.write):
            item.in_doubt = True
        case e.WriteRefused() if item := thread.outgoing(event.write):
            item.in_doubt, item.refusals, item.refused_at = False, item.refusals + 1, at
        case e.WriteDone() if item := thread.outgoing(event.write):
            thread.outbox.remove(item)
        case e.WriteAbandoned() if item := thread.outgoing(event.write):
            item.reason = event.reason
            thread.outbox.remove(item)
            thread.abandoned.append(item)
