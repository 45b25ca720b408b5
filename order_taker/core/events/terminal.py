"""A person has the session open with `order_taker resume`."""

from order_taker.core.events.base import Event


class TerminalOpened(Event, frozen=True, tag="terminal_opened"):
    by: str


class TerminalRecalled(Event, frozen=True, tag="terminal_recalled"):
    by: str


class TerminalClosed(Event, frozen=True, tag="terminal_closed"):
    pass
