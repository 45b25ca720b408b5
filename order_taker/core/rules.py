"""What a thread is still owed. Recovery after a crash is this same call."""

from datetime import UTC, datetime

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.fold import HOUR
from order_taker.core.outcomes import conclude
from order_taker.core.speech import release_draft, say
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Message, PullRequest, Stage

# Characters of users' text in one prompt. Codex refuses 1,048,576, and a model's context holds fewer.
MAX_PROMPT = 400_000


def decide(thread: Thread, settings: Repo, now: float) -> list[a.Action]:
    step = next_step(thread, settings, now)
    return [*next_writes(thread, now), *([step] if step else [])]


def next_step(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    """The order of a thread's life: finish what runs, end if told to, listen to people, and only then publish."""
    if thread.run:
        return a.AttendRun(thread.run.id)
    if thread.halted:
        return None
    if thread.ending:
        return _end(thread)
    if thread.inbox:
        return _converse(thread, settings, now)
    if thread.draft:
        return _publish(thread)
    return None


def _end(thread: Thread) -> a.Action:
    if thread.draft:
        return a.Record(release_draft(thread))
    if workspace := thread.workspace or thread.retired:
        return a.CleanUp(thread.ending, workspace, thread.merged)
    return a.Record([e.CleanedUp()])


def _converse(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    if thread.draft and thread.queued:
        return a.Record(release_draft(thread, messages.NOT_PUSHED_YET))
    if not thread.has_history and (thread.approved or not thread.session):
        return None  # The poller is reading it.
    if held := _throttle(thread, settings, now):
        return held
    if thread.approved and not thread.workspace_fresh:
        return _open_workspace(thread, settings)
    stage: Stage = "work" if thread.approved else "plan"
    agent = thread.agent or settings.default_agent
    given = tuple(message.id for message in _batch(thread.unheard + thread.inbox))
    return a.StartRun(thread.waiting_since, [e.RunStarted(run_id(thread, now), stage, agent, given)])


def run_id(thread: Thread, now: float) -> str:
    return f"{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}-{thread.version + 1:04}"


def _batch(waiting: list[Message]) -> list[Message]:
    """As many messages as fit one prompt. The rest wait for the next run."""
    size = 0
    for count, message in enumerate(waiting):
        size += message.size
        if count and size > MAX_PROMPT:
            return waiting[:count]
    return waiting


def _throttle(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    limit = settings.max_runs_per_hour
    recent = [start for start in thread.run_starts if start > now - HOUR]
    if len(recent) < limit:
        return None
    until = recent[-limit] + HOUR
    if thread.throttled_at is None or thread.throttled_at <= now - HOUR:
        return a.Record([e.Throttled(limit), *say(thread.place, messages.throttled(limit, until - now))])
    return a.Wait(until)


def _open_workspace(thread: Thread, settings: Repo) -> a.Action:
    pull = thread.open_pull
    if pull and pull.fork:
        return a.Record(conclude(thread, settings, e.WorkRefused(messages.FORK)))
    return a.OpenWorkspace(thread.workspace or (thread.retired if pull else None), pull, thread.rounds + 1)


def _publish(thread: Thread) -> a.Action | None:
    if not thread.workspace:
        return a.Record(release_draft(thread))
    if any(isinstance(item.write, PullRequest) for item in thread.outbox):
        return None
    if not thread.candidate:
        return a.MakeCandidate(thread.workspace, needs_pull=thread.pull is None)
    return a.Push(thread.workspace, thread.candidate, thread.pull)


def next_writes(thread: Thread, now: float) -> list[a.Action]:
    """Writes go in order, except that one which GitHub is refusing holds back only its own later parts."""
    waits: list[a.Action] = []
    for item in thread.outbox:
        due = item.refused_at + 2 ** (item.refusals - 1) if item.refusals else now
        if due > now:
            waits.append(a.Wait(due))
        elif not (waits and isinstance(item.write, Comment) and item.write.continues):
            return [*waits, a.Send(item)]
    return waits
