"""Turns activity on GitHub into events."""

from order_taker.poller.schedule import Poller

__all__ = ["Poller"]
