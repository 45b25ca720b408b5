"""Takes back the last working turn that changed anything."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.conversation import report, whose_turn
from order_taker.core.steps.work import open_workspace
from order_taker.core.thread import Thread
from order_taker.core.wording import changes


def next_in_undo(thread: Thread, settings: Repo) -> a.Action:
    """What others pushed is taken in first, so that a conflict with it is found before anything changes."""
    if not (turn := thread.undo.last):
        return a.Conclude(e.UndoFailed(changes.NOTHING_TO_UNDO))
    return a.Undo(tuple(turn.runs), turn.is_pushed) if thread.work.is_fresh else open_workspace(thread, settings)


def after_undo(thread: Thread, settings: Repo) -> list[e.Event]:
    """A commit is reported with what the gates made of it."""
    return [] if thread.undo.is_publishing else report(thread, settings, whose_turn(thread))
