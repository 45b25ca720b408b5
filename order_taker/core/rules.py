"""What a thread is still owed. Recovery after a crash is this same call."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.fold import HOUR
from order_taker.core.gates import next_gate
from order_taker.core.outcomes import conclude
from order_taker.core.speech import release_draft, say
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Message, Stage

# Characters of users' text in one prompt. Codex refuses 1,048,576, and a model's context holds fewer.
MAX_PROMPT = 400_000


def decide(thread: Thread, settings: Repo, now: float) -> list[a.Action]:
    step = next_step(thread, settings, now)
    return [*next_writes(thread, now), *([step] if step else [])]


def next_step(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    """The order of a thread's life: finish what runs, end if told to, listen to people, and only then publish."""
    if thread.run:
        return a.AttendRun(thread.run)
    if thread.halted:
        return None
    if thread.ending:
        return _end(thread, settings)
    if thread.inbox:
        return _converse(thread, settings, now)
    if thread.publishing:
        return next_gate(thread, settings, now)
    return None


def _end(thread: Thread, settings: Repo) -> a.Action:
    if thread.draft:
        return a.Record(release_draft(thread, settings))
    if workspace := thread.workspace or thread.retired:
        return a.CleanUp(thread.ending, workspace, thread.merged)
    return a.Record(conclude(thread, settings, e.CleanedUp()))


def _converse(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    if thread.draft and thread.queued:
        return a.Record(release_draft(thread, settings, messages.NOT_PUSHED_YET))
    if not thread.has_history and (thread.approved or not thread.session):
        return None  # The poller is reading it.
    if held := _throttle(thread, settings, now):
        return held
    if thread.approved and not thread.workspace_fresh:
        return _open_workspace(thread, settings)
    stage: Stage = "work" if thread.approved else "plan"
    agent = thread.agent or settings.default_agent
    given = tuple(message.id for message in _batch(thread.unheard + thread.inbox))
    return a.StartRun(thread.waiting_since, [e.RunStarted(thread.run_id(now), stage, agent, given)])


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
    pull = next((pull for pull in (thread.pull, thread.subject) if pull and pull.number not in thread.closed), None)
    if pull and pull.fork:
        return a.Record(conclude(thread, settings, e.WorkRefused(messages.FORK)))
    kept = thread.retired if pull and thread.retired and thread.retired.branch == pull.head else None
    delivery = (thread.taken and thread.taken.delivery) or settings.delivery
    return a.OpenWorkspace(thread.workspace or kept, pull, thread.rounds + 1, follow_up=delivery == "follow_up")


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
