"""Whether the session is open in a terminal."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import Terminal
from order_taker.core.thread import Thread


def apply(thread: Thread, event: e.Event, at: float) -> Terminal | None:
    match event:
        case e.TerminalOpened():
            return Terminal(event.by)
        case e.TerminalRecalled() if thread.terminal:
            return replace(thread.terminal, recalled_by=event.by)
        case e.TerminalClosed():
            return None
    return thread.terminal
