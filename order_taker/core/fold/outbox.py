"""Writes that are still to be made."""

from order_taker.core import events as e
from order_taker.core.thread import Outgoing, Thread


def apply(thread: Thread, event: e.Event, at: float) -> None:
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
