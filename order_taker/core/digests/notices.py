"""What in a thread's stream is worth a push notification."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from order_taker.core import events as e
from order_taker.core.thread import Thread
from order_taker.core.values import PullRequest

Kind = Literal["needs_you", "pull_request_opened", "trouble"]
# After one of these it can be a person's turn. The answer to `/status` or `/help` is not among them.
TURNING_POINTS = (
    e.RunEnded,
    e.CommandEnded,
    e.StopRequested,
    e.WaitAnnounced,
    e.StepFailed,
    e.WorkRefused,
    e.PolicyChecked,
    e.CandidateHeld,
    e.NothingCommitted,
    e.WorkWithheld,
    e.Pushed,
    e.ChecksGivenUp,
    e.ChoiceNeeded,
    e.BranchDoubted,
    e.TextRequested,
)


class Notice(Struct, frozen=True):
    # Of its cause, in the thread's stream, counting from one.
    position: int
    kind: Kind
    message: str
    url: str


def notices(thread: Thread, entries: list[e.Entry]) -> list[Notice]:
    """Oldest first, from the last entries of its stream. Of a person's turns, only the one that they still have."""
    events = dict(enumerate((entry.event for entry in entries), thread.version - len(entries) + 1))
    found = list(_of_writes(thread, events))
    # That a pull request has opened already says whose turn it is.
    opened = max((one.position for one in found if one.kind == "pull_request_opened"), default=0)
    if (turn := _turn(thread, events)) and turn.position > opened:
        found.append(turn)
    return sorted(found, key=lambda one: one.position)


def _of_writes(thread: Thread, events: dict[int, e.Event]) -> Iterator[Notice]:
    for position, event in events.items():
        if isinstance(event, e.WriteAbandoned):
            yield Notice(position, "trouble", f"A write was abandoned. {event.reason}", thread.conversation.url)
        elif isinstance(event, e.WriteDone):
            queued = events.get(event.write)
            if isinstance(queued, e.WriteQueued) and isinstance(queued.write, PullRequest):
                yield Notice(position, "pull_request_opened", f"Opened a pull request: {queued.write.title}", event.url)


def _turn(thread: Thread, events: dict[int, e.Event]) -> Notice | None:
    if not thread.needs_you or thread.muted or any(item.write.urgent for item in thread.outbox.waiting):
        return None
    position = max((n for n, event in events.items() if _is_turning_point(event)), default=0)
    if not position or _is_known(events[position]):
        return None
    posted = [event.url for n, event in events.items() if n > position and isinstance(event, e.WriteDone) and event.url]
    return Notice(
        position,
        "needs_you",
        f"{thread.activity[:1].upper()}{thread.activity[1:]}.",
        [thread.conversation.url, *posted][-1],
    )


def _is_turning_point(event: e.Event) -> bool:
    """A stopped run is not, but what stopped it is: a person, or the failure of another reviewer."""
    if isinstance(event, e.PartChanged):
        return event.state == "closed"
    stopped = isinstance(event, e.RunEnded | e.CommandEnded) and event.status == "stopped"
    return isinstance(event, TURNING_POINTS) and not stopped


def _is_known(cause: e.Event) -> bool:
    """The person stopped it themselves, or it is a lost login, which is told once for the whole daemon."""
    match cause:
        case e.RunEnded():
            return cause.status == "logged_out"
        case e.WaitAnnounced():
            return cause.reason == "logged_out"
    return isinstance(cause, e.StopRequested)
