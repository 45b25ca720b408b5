"""Turns activity on the forge into events."""

from order_taker.poller.schedule import Poller

__all__ = ["Poller"]
