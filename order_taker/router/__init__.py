"""Turns the rules' actions into runs and writes, and their outcomes into events."""

from order_taker.router.dispatch import Router
from order_taker.router.outbox import Outbox

__all__ = ["Outbox", "Router"]
