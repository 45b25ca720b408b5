"""Keeps a board's ledger among the cursors."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from order_taker.config.settings import Board
from order_taker.core.ledger import Ledger
from order_taker.store.log import Store


@contextmanager
def amending(store: Store, board: Board) -> Iterator[Ledger]:
    """One transaction, so that the ledger is stored together with the events that it accounts for."""
    name = f"board:{board.owner.casefold()}/{board.number}"
    with store.transaction():
        ledger = store.cursor(name, Ledger) or Ledger()
        before = msgspec.json.encode(ledger)
        yield ledger
        if msgspec.json.encode(ledger) != before:
            store.save_cursor(name, ledger)
