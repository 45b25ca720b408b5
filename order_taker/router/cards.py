"""Moves a card. A move that fails leaves the outbox, where it would keep its thread busy and other writes waiting.

The board's poller then finds the card in the wrong column, which asks for the move again.
"""

import structlog

from order_taker.config.settings import Board
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.ledger import LAG
from order_taker.core.values import Key, Move
from order_taker.forge.boards import explain
from order_taker.forge.errors import ForgeError, Limited, Outage
from order_taker.pacing import backoff
from order_taker.store.ledger import amending

MAX_BACKOFF = 300
# With many cards failing, each waits this much longer for every one of them.
BACKOFF_PER_CARD = 30
OUTAGE_SECONDS = 30
WRITES_KEPT = 5
log = structlog.get_logger()


def move(context: Context, key: Key, write: int, wanted: Move) -> list[e.Event]:
    board, card = context.config.file.board, Key(key.repo, wanted.number)
    if not board:
        return [e.WritesDropped((write,))]
    is_pull = wanted.number != key.number or context.store.thread(key).is_pull
    try:
        made = _move(context, board, card, is_pull, wanted)
    except Limited:
        raise
    except ForgeError as error:
        made = False
        _note_failure(context, board, card, error)
    return [e.WriteDone(write) if made else e.WritesDropped((write,))]


def _move(context: Context, board: Board, card: Key, is_pull: bool, wanted: Move) -> bool:
    with amending(context.store, board) as ledger:
        known = ledger.track(card).item
        if context.now() < ledger.down_until <= context.now() + OUTAGE_SECONDS:
            raise ForgeError(f"{context.forge.title} failed on it a moment ago")
    project = context.forge.project(board)
    layout = project.layout()
    if not (layout.status and (option := layout.options.get(wanted.column))):
        raise ForgeError(f"It {layout.fault}")
    if not (item := project.item(known, layout) if known else None):
        with amending(context.store, board) as ledger:
            ledger.track(card).added = project.time
        item, is_new = project.add(context.name(card.repo), card.number, is_pull, layout)
        if not is_new:
            with amending(context.store, board) as ledger:
                ledger.track(card).added = 0
    with amending(context.store, board) as ledger:
        track = ledger.track(card)
        track.follow(item.id)
        unread = item.has(layout.status, layout.options.get("ready")) and item.updated > track.taken
        if unread or item.archived_at:
            track.recover()
            return False
        # Recorded first: a person may yet move it to Ready, and the poller looks for that in the timeline.
        track.writes = [*track.writes, (project.time, option.name.raw)][-WRITES_KEPT:]
        if needed := not item.has(layout.status, option):
            track.audit = project.time + LAG
    if needed:
        item = project.choose(item, layout.status, option)
    with amending(context.store, board) as ledger:
        track = ledger.track(card)
        track.updated, track.taken = max(track.updated, item.updated), 0
        track.recover()
    return True


def _note_failure(context: Context, board: Board, card: Key, error: ForgeError) -> None:
    with amending(context.store, board) as ledger:
        track, now = ledger.track(card), context.now()
        ceiling = max(MAX_BACKOFF, BACKOFF_PER_CARD * sum(bool(other.trouble) for other in ledger.all().values()))
        track.trouble, track.failures = context.redact(explain(board, error, "written")), track.failures + 1
        if isinstance(error, Outage):
            ledger.down_until = now + OUTAGE_SECONDS
        track.retry = max(ledger.down_until, now + backoff(track.failures + 1, ceiling))
    log.warning("a card will be moved later", thread=f"{context.name(card.repo)}#{card.number}", error=str(error))
