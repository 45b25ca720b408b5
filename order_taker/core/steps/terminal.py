"""A session that is open in a terminal keeps the daemon off its thread."""

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.conversation import remark
from order_taker.core.steps.session import PATIENCE
from order_taker.core.thread import Thread
from order_taker.core.wording import changes


def announce_terminal(thread: Thread, now: float) -> list[a.Action]:
    terminal = thread.terminal
    if (
        not (terminal and thread.owes_work)
        or terminal.recalled_by
        or thread.halted
        or "terminal" in thread.session.waits
    ):
        return []
    # A command that waits is answered at once, since nothing else would answer it.
    if thread.inbox and now < (due := thread.conversation.waiting_since + PATIENCE):
        return [a.Wait(due)]
    return [a.RecordAnyTime([e.WaitAnnounced("terminal"), *remark(thread, changes.IN_A_TERMINAL)])]


def closed(thread: Thread) -> list[e.Event]:
    """A `/stop` is answered only now, when it is true."""
    if not thread.terminal:
        return []
    return [
        e.TerminalClosed(),
        *(remark(thread, changes.terminal_ended(thread)) if thread.terminal.recalled_by else []),
    ]
