"""How each event changes a thread. It reads no config and no clock, so history always means the same."""

from collections.abc import Iterable

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.thread import HOUR, Feedback, Gates, Outgoing, Progress, RedChecks, Run, Thread
from order_taker.core.values import Key, Message, Place, Usage, Workspace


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
    _gates(thread, event)
    _upkeep(thread, event)
    _showing(thread, event, at)
    _outbox(thread, event, at)


def _people(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.Enrolled():
            thread.enrolled, thread.live, thread.since = True, True, event.since
            thread.pull = thread.subject = event.pull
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
            thread.latest_place, thread.muted = event.message.place, False
            _hear_a_person(thread)
        case e.CommandGiven():
            thread.latest_place, thread.muted = event.place, False
            thread.nudges = thread.nudges if event.command in ("status", "help") else []
        case e.StopRequested():
            thread.halted, thread.syncing, thread.inbox, thread.trouble = True, False, thread.queued, "stopped"
            if thread.run:
                thread.run.stopping = True
        case e.SyncRequested():
            thread.syncing, thread.seconds, thread.cost = True, 0, None
            thread.halted, thread.trouble = False, ""
            if thread.pull and not thread.run:
                thread.asked = [Place(thread.pull.number)]
        case e.Taken():
            thread.taken, thread.muted = event, not event.publish
        case e.PublishRequested() if thread.gates:
            thread.gates.state, thread.gates.released, thread.muted = "checking", True, False
            _hear_a_person(thread)
        case e.WorkApproved():
            thread.approved = True
        case e.Revived():
            thread.live, thread.since, thread.cleanup_asked = True, event.since, False
        case e.CleanupRequested():
            thread.live, thread.inbox, thread.unheard, thread.cleanup_asked = False, [], [], True
            if thread.run:
                thread.run.messages = []
            _end_round(thread)
        case e.Closed():
            _close(thread, event)
        case e.Reopened():
            thread.closed.pop(event.number, None)


def _close(thread: Thread, event: e.Closed) -> None:
    thread.closed[event.number] = event.at
    thread.cleanup_asked = thread.cleanup_asked and bool(thread.ending)
    is_pull = thread.pull is not None and event.number == thread.pull.number
    merged = is_pull and event.how == "merged"
    thread.merged = thread.merged or merged
    if thread.live and (is_pull or event.number == thread.number) and event.at >= thread.since:
        thread.live = False
        _end_round(thread)
    elif is_pull and (thread.workspace or (merged and thread.retired)):
        _end_round(thread)


def _end_round(thread: Thread) -> None:
    thread.syncing, thread.approved, thread.ending = False, False, thread.ending or thread.version
    _hear_a_person(thread)


def _hear_a_person(thread: Thread) -> None:
    thread.halted, thread.trouble, thread.nudges = False, "", []


def _enqueue(thread: Thread, message: Message, at: float) -> None:
    if not thread.inbox:
        thread.waiting_since = at
    thread.inbox.append(message)


def _from_host(thread: Thread, prompt: str, detail: str) -> Message:
    return Message(f"host:{thread.version}", "host", thread.place, detail, title=prompt)


def _runs(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.RunStarted():
            _start_run(thread, event, at)
        case e.RunEnded() if thread.run:
            _end_run(thread, thread.run, event)
        case e.CommandStarted():
            thread.run = Run(event.run, event.stage, at, command=event.command)
        case e.CommandEnded():
            thread.run = None
            thread.nudges += ["died"] * (event.status == "died")
        case e.AgentPrompted():
            thread.nudges.append(event.prompt)
            _enqueue(thread, _from_host(thread, event.prompt, event.detail), at)
            if event.place:
                thread.asked, thread.latest_place, thread.seconds, thread.cost = [event.place], event.place, 0, None
        case e.WaitAnnounced():
            thread.waits.append(event.reason)
        case e.RetryCancelled():
            thread.inbox = thread.queued
        case e.SessionLost():
            thread.session, thread.totals, thread.briefed = "", Usage(), []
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
    thread.run = Run(event.run, event.stage, at, event.agent, messages)
    thread.run_starts = [start for start in thread.run_starts if start > at - HOUR] + [at]
    thread.agent, thread.last_stage, thread.trouble = event.agent, event.stage, ""
    places: list[Place] = [message.place for message in messages if message.kind != "host"]
    if places:
        thread.seconds, thread.cost = 0, None
    if event.stage == "work":
        thread.feedback |= {place.review_thread: Feedback(place) for place in places if place.review_thread}
    # Each place once, the most recent last.
    thread.asked = list(dict.fromkeys(reversed(places)))[::-1] or thread.asked


def _end_run(thread: Thread, run: Run, event: e.RunEnded) -> None:
    thread.run, thread.workspace_fresh = None, False
    thread.session, thread.totals = event.session or thread.session, event.totals or thread.totals
    if not event.heard:
        thread.unheard += run.messages
    elif run.stage not in thread.briefed:
        thread.briefed.append(run.stage)
    thread.seconds += event.seconds
    if (cost := event.usage.cost_usd) is not None:
        thread.spent, thread.cost = round(thread.spent + cost, 6), (thread.cost or 0) + cost
    if event.status in ("usage_limit", "logged_out"):
        thread.run_starts = thread.run_starts[:-1]
        return
    thread.waits, thread.asking = [], not (event.verdict and event.verdict.status == "done")
    thread.trouble = "" if event.status == "succeeded" else f"the last run ended: {event.status.replace('_', ' ')}"
    earlier = thread.prose if thread.nudges[-1:] == ["verdict"] else ""
    thread.prose = "" if event.verdict or run.stage != "work" else max(event.text, earlier, key=len)
    for outcome in event.verdict.threads if event.verdict else ():
        if outcome.id in thread.feedback:
            thread.feedback[outcome.id].outcome = outcome


def _workspace(thread: Thread, event: e.Event) -> None:
    match event:
        case e.WorkspaceOpened():
            if thread.pull and thread.pull.head != event.workspace.branch:
                own = thread.subject and thread.subject.head == event.workspace.branch
                thread.pull, thread.merged = thread.subject if own else None, False
            thread.workspace, thread.workspace_fresh, thread.retired = event.workspace, True, None
            thread.rounds = max(thread.rounds, event.workspace.round)
        case e.WorkRefused():
            thread.approved = False
        case e.FeedbackAnswered():
            thread.feedback = {}
        case e.BranchMoved():
            thread.nudges.append("branch_moved")
        case e.Pushed() if thread.workspace:
            thread.workspace = replace(thread.workspace, published=event.head)
            thread.taken = None
        case e.PullJoined() if event.pull.number not in thread.pulls:
            thread.pull, thread.merged = event.pull, False
            thread.pulls.append(event.pull.number)
            thread.subject = event.pull if event.pull.number == thread.number else thread.subject
        case e.PullChanged():
            thread.pull = event.pull
            if thread.workspace and thread.workspace.branch == event.pull.head:
                thread.workspace = replace(thread.workspace, base=event.pull.base)
        case e.StepFailed():
            thread.halted = event.step != "publish"
            thread.trouble = f"the {event.step} step failed"
        case e.CleanedUp():
            thread.retired = None if event.branch_deleted else thread.workspace or thread.retired
            thread.workspace, thread.workspace_fresh, thread.feedback, thread.taken = None, False, {}, None
            thread.ending = 0
            if event.rescued:
                thread.unheard.append(_from_host(thread, "rescued", "\n".join(event.rescued)))


def _gates(thread: Thread, event: e.Event) -> None:
    gates = thread.gates
    if isinstance(event, e.CandidateMade):
        if gates and gates.candidate.head == event.candidate.head and gates.state in ("checking", "held"):
            gates.candidate, gates.state, gates.stale = event.candidate, "checking", False
        else:
            thread.gates = Gates(event.candidate, thread.draft or (gates.verdict if gates else None))
    if not gates:
        return
    match event:
        case e.ReplyDrafted() | e.BranchMoved():
            gates.stale = True
        case e.Taken():
            gates.released = False
        case e.PolicyChecked():
            gates.policy, gates.state = event, "failed" if event.blocks else gates.state
        case e.CommandEnded(stage="verify", status="succeeded"):
            gates.verified = event.command
        case e.AgentPrompted(prompt="verify_failed"):
            gates.state = "failed"
        case e.StruckOut():
            gates.state, thread.trouble = "failed", "the work failed its checks"
        case e.CandidateHeld():
            gates.state, gates.notice = "held", gates.notice or thread.version
        case e.WriteDone() if 0 < gates.notice < event.write:
            gates.notice_id = gates.notice_id or event.github_id
        case e.RunStarted() | e.StepFailed() | e.Conflicted() if gates.state == "checking":
            # What a person released stays released through a turn that only answers a question.
            if not (gates.released and isinstance(event, e.RunStarted)):
                gates.state = "held" if gates.notice else "dropped"
        case e.StopRequested() if gates.state == "checking":
            gates.state, gates.released = "held" if gates.notice else "dropped", False
        case e.NothingCommitted() if gates.state != "published":
            gates.state = "dropped"
        case e.Pushed():
            gates.state = "published"
        case e.CleanedUp():
            thread.gates = None


def _upkeep(thread: Thread, event: e.Event) -> None:
    match event:
        case e.WorkspaceOpened():
            thread.project = event.project or thread.project
            thread.hooks_owed = ["setup", "teardown"] if event.made else thread.hooks_owed
        case e.Imported(workspace=Workspace()):
            thread.hooks_owed = ["teardown"]
        case e.RunStarted(stage="work") | e.CommandEnded(stage="setup", status="succeeded"):
            thread.hooks_owed = [stage for stage in thread.hooks_owed if stage != "setup"]
        case e.CommandEnded(stage="teardown") | e.CleanedUp():
            thread.hooks_owed = []
        case e.ChecksChanged() if thread.red and thread.red.head == event.head:
            thread.red.failures = event.failures
        case e.ChecksChanged():
            thread.red = RedChecks(event.head, event.failures)
        case e.AgentPrompted(prompt="checks") if thread.red:
            thread.red.fixes += 1
        case e.ChecksGivenUp() if thread.red:
            thread.red.given_up, thread.trouble = True, "checks are red"
        case e.Pushed() | e.PullJoined():
            thread.red = None
        case e.CandidateMade(synced=True) | e.NothingCommitted(synced=True) | e.Conflicted() | e.StepFailed():
            thread.syncing = False


def _showing(thread: Thread, event: e.Event, at: float) -> None:
    progress = thread.progress
    match event:
        case e.StatusRequested():
            thread.status_asked = event.place
        case e.StatusReported():
            thread.status_asked = None
        case e.ProgressReported(run=""):
            thread.progress = None
        case e.ProgressReported() if progress:
            progress.at = at
        case e.ProgressReported():
            thread.progress = Progress(event.run, at, write=thread.version + 1)
        case e.WriteDone() if progress and event.write == progress.write:
            progress.comment = event.github_id


def _outbox(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.WriteQueued() if not thread.muted:
            thread.outbox.append(Outgoing(thread.version, at, event.write))
        case e.WriteAttempted() if item := thread.outgoing(event.write):
            item.in_doubt = True
        case e.WriteRefused() if item := thread.outgoing(event.write):
            item.in_doubt, item.refusals, item.refused_at = False, item.refusals + 1, at
        case e.WriteDone() if item := thread.outgoing(event.write):
            thread.outbox.remove(item)
        case e.WritesDropped():
            dropped = set(event.writes)
            thread.outbox = [item for item in thread.outbox if item.id not in dropped]
        case e.WriteAbandoned() if item := thread.outgoing(event.write):
            item.reason = event.reason
            thread.outbox.remove(item)
            thread.abandoned.append(item)
