"""Writes that are still to be made."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Outbox,
    Outgoing,
)
from order_taker.core.states import ends_round
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Outbox:
    outbox = thread.outbox
    match event:
        case e.WriteQueued() if not thread.muted:
            return replace(
                outbox,
                waiting=[
                    *outbox.waiting,
                    Outgoing(thread.version + 1, at, event.write, asker=thread.conversation.asker),
                ],
            )
        case e.WriteAttempted() if item := thread.outgoing(event.write):
            return _with(outbox, replace(item, in_doubt=True))
        case e.WriteRefused() if item := thread.outgoing(event.write):
            return _with(
                outbox, replace(item, in_doubt=False, refusals=item.refusals + 1, refused_at=at, reason=event.reason)
            )
        case e.WriteDelayed() if item := thread.outgoing(event.write):
            return _with(outbox, replace(item, delayed=True, reason=event.reason))
        case e.WriteDone():
            return _without(outbox, {event.write})
        case e.WritesDropped():
            return _without(outbox, set(event.writes))
        case e.WriteAbandoned() if item := thread.outgoing(event.write):
            return replace(
                _without(outbox, {item.id}), abandoned=[*outbox.abandoned, replace(item, reason=event.reason)]
            )
    if thread.proposal and (isinstance(event, e.StopRequested) or ends_round(thread, event)):
        return _with(outbox, replace(thread.proposal, withdrawn=True))
    return outbox


def _with(outbox: Outbox, changed: Outgoing) -> Outbox:
    return replace(outbox, waiting=[changed if item.id == changed.id else item for item in outbox.waiting])


def _without(outbox: Outbox, ids: set[int]) -> Outbox:
    return replace(outbox, waiting=[item for item in outbox.waiting if item.id not in ids])
