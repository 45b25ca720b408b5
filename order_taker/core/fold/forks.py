"""The thread that this one was forked from, and its own forks."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import Fork, Forks
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Forks:
    forks = thread.forks
    match event:
        case e.ForkRequested():
            return replace(forks, pending=forks.pending | {thread.version + 1: Fork(event)})
        case e.ForkCreated() if fork := forks.pending.get(event.fork):
            pending = forks.pending | {event.fork: Fork(fork.asked, event.number, event.at)}
            return replace(forks, pending=pending, made=[*forks.made, event.number])
        case e.ForkSettled():
            return replace(forks, pending={key: fork for key, fork in forks.pending.items() if key != event.fork})
        case e.ForkAssigned():
            return replace(forks, origin=event, merged=list(event.merged))
        case e.SessionLost() | e.RunEnded(heard=True) if forks.origin:
            # Only its first session can be a copy.
            return replace(forks, origin=replace(forks.origin, session=""))
        case e.SiblingMerged(pull):
            return replace(forks, merged=[*forks.merged, pull])
    return forks
