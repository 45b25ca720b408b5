"""The rest of a comment, while one of its commands is under way or waits to be corrected."""

from order_taker.core.events.base import Event
from order_taker.core.values import Orders


class OrdersHeld(Event, frozen=True, tag="orders_held"):
    """They wait for a command that is under way."""

    orders: Orders


class OrdersResumed(Event, frozen=True, tag="orders_resumed"):
    pass


class CommandRefused(Event, frozen=True, tag="command_refused"):
    command: str
    reason: str
    # What stood below it, and waits for the corrected command.
    held: Orders | None = None


class CommandCorrected(Event, frozen=True, tag="command_corrected"):
    # Empty when the person has gone on without correcting it.
    command: str = ""
