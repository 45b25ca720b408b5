"""Which of a thread's writes may go next."""

from order_taker.core import actions as a
from order_taker.core.thread import Thread
from order_taker.core.values import AnyWrite, Attachment, Comment, Label, Move, NewIssue, Resolution, Revision
from order_taker.pacing import backoff

MAX_BACKOFF = 30


def next_writes(thread: Thread, now: float) -> list[a.Action]:
    """Replies go first, and in order. One that is refused or delayed holds back only what makes no sense before it."""
    owed: list[a.Action] = []
    passed: list[AnyWrite] = []
    for item in sorted(thread.outbox.waiting, key=lambda item: not item.write.urgent):
        # A refusal in the future means that the clock was set back.
        if item.refusals and item.refused_at <= now < (due := item.refused_at + backoff(item.refusals, MAX_BACKOFF)):
            owed.append(a.Wait(due))
        elif not any(_must_follow(item.write, earlier) for earlier in passed):
            owed.append(a.Send(item))
            if not item.delayed:
                break
        passed.append(item.write)
    return owed


def _must_follow(write: AnyWrite, earlier: AnyWrite) -> bool:
    match write, earlier:
        case ((Comment(place, continues=True) | Resolution(place)), Comment()):
            return place == earlier.place
        case Label(number, name), Label():
            return (number, name) == (earlier.number, earlier.name)
    return type(write) is type(earlier) and isinstance(write, Move | NewIssue | Attachment | Revision)
