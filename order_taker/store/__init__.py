"""The event log and its projections, in SQLite."""

from order_taker.store.log import Standing, Store, StoreError

__all__ = ["Standing", "Store", "StoreError"]
