"""What became of an order, read from its thread's stream."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from order_taker.core import events as e
from order_taker.core.fold import apply, fold
from order_taker.core.machine import OrderRecord
from order_taker.core.thread import Thread
from order_taker.core.values import Key, PullRequest
from order_taker.core.wording import writes

OrderState = Literal["waiting", "under way", "done", "failed", "refused", "withdrawn"]
# A thread can seem to rest between the events of one step, which are stored together.
ONE_STEP = 1
BEGINNINGS = (e.MessageAccepted, e.CommandGiven, e.Taken, e.PublishRequested, e.CleanupRequested, e.Closed)
RESULTS = (e.Pushed, e.PullJoined, e.NothingNeeded)


class Outcome(NamedTuple):
    state: OrderState
    text: str = ""

    @property
    def is_final(self) -> bool:
        return self.state not in ("waiting", "under way")


def before_its_thread(order: OrderRecord) -> Outcome | None:
    """None once it has reached its thread."""
    if not order.answer:
        return Outcome("withdrawn" if order.withdrawn else "waiting")
    if order.answer.refusal:
        return Outcome("refused", order.answer.refusal)
    return Outcome("under way", "Its issue is being opened.") if order.is_opening else None


def in_its_thread(order: OrderRecord, key: Key, entries: Sequence[e.Entry], position: int, forge: str) -> Outcome:
    """It is over when its thread first has nothing more to do. `position` is where its own events end."""
    thread, kind = fold(key, entries[:position]), order.given.kind
    last = Outcome("done", "Done.")
    cause: e.Event | None = None
    if kind == "publish":
        last = Outcome("failed", "Not published: it was set aside.")
    for entry in entries[position:]:
        event = entry.event
        if not _is_at_it(thread) and (entry.at - thread.updated >= ONE_STEP or isinstance(event, BEGINNINGS)):
            break
        if kind == "take" and isinstance(event, e.Taken):
            return Outcome("done", "A later take replaced it.")
        if isinstance(event, e.CleanedUp) and kind not in ("stop", "cleanup"):
            if isinstance(cause, RESULTS) or (kind == "say" and isinstance(cause, e.RunEnded)):
                return last
            return Outcome("failed", "Its thread was cleaned up before it was done.")
        before, thread = thread, apply(thread, event, entry.at)
        if (found := _of(event, before, thread, forge)) and (found := _for(kind, found, event)):
            last, cause = found, event
        if kind in ("stop", "cleanup") and _has_ended(kind, thread):
            break
    if kind in ("stop", "cleanup") and _has_ended(kind, thread):
        return Outcome("done", "Stopped.") if kind == "stop" else last
    return Outcome("under way", _doing(kind, thread, forge)) if _is_at_it(thread) else last


def _is_at_it(thread: Thread) -> bool:
    asked = thread.showing.status_asked or (thread.terminal and thread.terminal.recalled_by)
    return thread.busy or bool(asked or (thread.epic and thread.epic.order))


def _has_ended(kind: e.OrderKind, thread: Thread) -> bool:
    going = thread.runs or thread.pushing or thread.terminal or (thread.epic and thread.epic.order)
    return not going if kind == "stop" else not thread.ending


def _for(kind: e.OrderKind, found: Outcome, event: e.Event) -> Outcome | None:
    if kind == "say" and isinstance(event, e.StopRequested):
        return Outcome("failed", f"{found.text} What was said is kept, and goes with the next comment.")
    if kind != "publish" or isinstance(event, e.Pushed | e.PullJoined | e.WriteAbandoned):
        return found
    return None if isinstance(event, e.RunEnded) else Outcome("failed", f"Not published. {found.text}")


def _of(event: e.Event, before: Thread, thread: Thread, forge: str) -> Outcome | None:
    match event:
        case e.RunEnded(status="succeeded", verdict=verdict) if before.run and before.run.id == event.run:
            status = verdict.status if verdict else "done"
            said = {
                "done": "The agent answered.",
                "needs_input": "The agent has a question.",
                "failed": "The agent gave up.",
            }
            return Outcome("failed" if status == "failed" else "done", said[status])
        case e.RunEnded() if before.run and before.run.id == event.run:
            return Outcome("failed", f"The run ended: {event.status.replace('_', ' ')}. {event.error}".strip())
        case e.Pushed():
            return Outcome("done", f"Pushed {event.head[:7]}{f' to #{thread.pull.number}' if thread.pull else ''}.")
        case e.PullJoined():
            return Outcome("done", f"Opened pull request #{event.pull.number}.")
        case e.CandidateHeld():
            return Outcome("done", f"{event.head[:7]} waits to be published.")
        case e.NothingCommitted():
            return Outcome(
                "done", "The agent answered, and nothing was committed." if before.draft else "Nothing is new."
            )
        case e.CleanedUp():
            return Outcome("done", " ".join(["Cleaned up.", *(f"Work is saved as {ref}." for ref in event.rescued)]))
        case e.NothingNeeded():
            return Outcome("done", "There was nothing to change.")
        case e.EpicPlanned() if thread.approved:
            return Outcome("done", f"It is split into {len(event.parts)} parts, which go on in their own threads.")
        case e.Undone():
            return Outcome("done", "The last turn was taken back.")
    return Outcome("failed", text) if (text := _failure(event, before, forge)) else None


def _failure(event: e.Event, before: Thread, forge: str) -> str:
    match event:
        case e.StepFailed():
            return f"The {event.step} step failed: {event.cause}"
        case e.StruckOut():
            return "The work failed its checks."
        case e.WorkWithheld():
            return "The work stays in the workspace."
        case e.StopRequested():
            return f"{event.by} stopped it."
        case e.WorkRefused() | e.CommandRefused():
            return event.reason
        case e.WriteAbandoned() if item := before.outgoing(event.write):
            pushed = "The work is pushed. " * isinstance(item.write, PullRequest)
            return f"{pushed}{forge} refused {writes.name(item.write)}: {event.reason}"
    return ""


def _doing(kind: e.OrderKind, thread: Thread, forge: str) -> str:
    if kind == "cleanup" and thread.runs:
        return "The cleanup waits for the run to end."
    if troubled := next((one for one in thread.outbox.waiting if one.refusals or one.delayed), None):
        return f"{forge} has not taken {writes.name(troubled.write)} yet. {troubled.reason}".strip()
    doing = "stopping" if kind == "stop" else thread.activity or "finishing"
    return f"Not published yet: it is {doing}." if kind == "publish" and not thread.proposal else f"It is {doing}."
