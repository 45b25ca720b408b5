"""The event log and its projections, in SQLite."""

from order_taker.store.damage import Damaged
from order_taker.store.log import Standing, Store, StoreError, Turn, turn_of
from order_taker.store.search import Search

__all__ = ["Damaged", "Search", "Standing", "Store", "StoreError", "Turn", "turn_of"]
