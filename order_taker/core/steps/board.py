"""Apart from Ready, a card's Status is a view of its thread."""

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.outlook import Outlook
from order_taker.core.records import Card
from order_taker.core.thread import Thread
from order_taker.core.values import Column, Move


def reconcile_cards(thread: Thread, outlook: Outlook) -> list[a.Action]:
    # One round of moves at a time, so that an outage leaves no backlog of stale ones.
    if not (outlook.has_board and has_column(thread)) or moves_of(thread):
        return []
    cards = ({thread.number: Card()} if thread.live else {}) | thread.board
    moves = [
        Move(number, wanted)
        for number, card in cards.items()
        if _is_shown(thread, number, card) and (wanted := column(thread, card, outlook)) and wanted != card.column
    ]
    return [a.RecordAnyTime([e.WriteQueued(move) for move in moves])] if moves else []


def has_column(thread: Thread) -> bool:
    """An epic's part has none until it starts, and a card that was taken back stays where it was put."""
    is_unstarted = thread.epics.parent and not (thread.agent or thread.live or thread.epics.landed)
    is_put_away = thread.life.withdrawn and not thread.is_finished
    return thread.enrolled and not (thread.muted or is_put_away or is_unstarted)


def moves_of(thread: Thread) -> dict[int, int]:
    """The ids of the moves in its outbox, by their cards' numbers."""
    return {item.write.number: item.id for item in thread.outbox.waiting if isinstance(item.write, Move)}


def _is_shown(thread: Thread, number: int, card: Card) -> bool:
    """An issue's pull request follows it only if someone has put it in one of the columns."""
    return number == thread.number or bool(card.column and thread.pull and thread.pull.number == number)


def column(thread: Thread, card: Card, outlook: Outlook) -> Column | None:
    """Ready is never written, so a card that waits for a slot stays where it is."""
    proposed: Column = "review" if outlook.has_review_column else "done"
    if thread.is_finished:
        return "done"
    if not thread.live:
        # Only a person can have put it there, as for a duplicate.
        if card.column == "done" and not thread.pull:
            return "done"
        return proposed if thread.open_pull else "failed"
    if thread.epics.deferred_to:
        return card.column
    if not thread.needs_you or thread.proposal:
        return _while_owed(thread, card)
    held = thread.gates and thread.gates.state == "held"
    paused = thread.workspace and not thread.approved
    if thread.open_pull and not (
        thread.life.trouble or thread.owes_work or held or paused or (thread.approved and thread.session.asking)
    ):
        return proposed
    return "failed" if thread.session.gave_up and not thread.open_pull else "blocked"


def _while_owed(thread: Thread, card: Card) -> Column | None:
    # Until its work has a slot, the board's order must be able to say whose turn it is.
    if card.column == "ready" and thread.life.go and not thread.epic:
        is_working = any(run.stage not in ("plan", "triage", "setup") for run in thread.runs)
        return "running" if is_working or thread.publishing or thread.proposal else "ready"
    if thread.runs or thread.publishing or thread.proposal or thread.delegating:
        return "running"
    return "blocked" if card.column == "running" and thread.session.waits else card.column
