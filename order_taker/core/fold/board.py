"""The thread's cards."""

from order_taker.core import events as e
from order_taker.core.thread import Card, Thread
from order_taker.core.values import Move


def apply(thread: Thread, event: e.Event, at: float) -> None:
    match event:
        case e.CardSeen():
            thread.cards[event.number] = Card(event.column, event.evidence, event.deep)
        case e.WriteQueued(Move(number, column)):
            thread.cards.setdefault(number, Card()).column = column
