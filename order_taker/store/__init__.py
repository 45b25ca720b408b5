"""The event log and its projections, in SQLite."""

from order_taker.store.log import Store, StoreError

__all__ = ["Store", "StoreError"]
