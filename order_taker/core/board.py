"""Apart from Ready, a card's Status is a view of its thread."""

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outlook import Outlook
from order_taker.core.thread import Card, Thread
from order_taker.core.values import Column, Move


def reconcile_cards(thread: Thread, outlook: Outlook) -> list[a.Action]:
    # One move at a time, so that an outage leaves no backlog of stale ones.
    if not outlook.has_board or thread.muted or any(isinstance(item.write, Move) for item in thread.outbox):
        return []
    cards = ({thread.number: Card()} if thread.live else {}) | thread.cards
    moves = [Move(number, to) for number, card in cards.items() if (to := column(thread, card)) != card.column and to]
    return [a.Aside([e.WriteQueued(move) for move in moves])] if moves else []


def column(thread: Thread, card: Card) -> Column | None:
    """None for a thread that never began."""
    if not thread.live:
        return (
            None
            if not thread.updated or not thread.enrolled
            else "done"
            if thread.merged or thread.open_pull
            else "failed"
        )
    if not thread.needs_you:
        # It keeps its place in the queue until a run has it.
        return "ready" if card.column == "ready" and not thread.runs else "running"
    held = thread.gates and thread.gates.state == "held"
    if thread.open_pull and not (thread.trouble or thread.owes_work or held or (thread.approved and thread.asking)):
        return "done"
    return "failed" if thread.gave_up and not thread.open_pull else "blocked"
