"""What all events are."""

from msgspec import Struct

from order_taker.core.values import (
    Value,
)


class Event(Value, frozen=True):
    pass


class Entry(Struct, frozen=True):
    """An event as the log holds it. `at` is this machine's clock; times inside events are GitHub's."""

    at: float
    event: Event
