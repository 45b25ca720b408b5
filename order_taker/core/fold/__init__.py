"""How each event changes a thread. It reads no config and no clock, so history always means the same.

Each module returns its own record, and reads the others as they were before the event. So their order does not matter.
"""

from collections.abc import Iterable

from order_taker.core.events import EditSeen, Entry, Event, MessageDeclined
from order_taker.core.fold import (
    board,
    checks,
    choices,
    commands,
    conversation,
    epics,
    feedback,
    follow_up,
    forks,
    gates,
    labels,
    life,
    outbox,
    pulls,
    reviews,
    scouting,
    session,
    showing,
    terminal,
    undo,
    unpublished,
    work,
)
from order_taker.core.thread import Thread
from order_taker.core.values import Key


def fold(key: Key, entries: Iterable[Entry]) -> Thread:
    thread = Thread(key)
    for entry in entries:
        thread = apply(thread, entry.event, entry.at)
    return thread


def after(thread: Thread, *events: Event) -> Thread:
    """The thread as these events would leave it."""
    for event in events:
        thread = apply(thread, event, thread.updated)
    return thread


def apply(thread: Thread, event: Event, at: float) -> Thread:
    return Thread(
        key=thread.key,
        version=thread.version + 1,
        updated=thread.updated if isinstance(event, MessageDeclined | EditSeen) else at,
        life=life.apply(thread, event, at),
        conversation=conversation.apply(thread, event, at),
        commands=commands.apply(thread, event, at),
        choices=choices.apply(thread, event, at),
        session=session.apply(thread, event, at),
        terminal=terminal.apply(thread, event, at),
        scouting=scouting.apply(thread, event, at),
        epics=epics.apply(thread, event, at),
        forks=forks.apply(thread, event, at),
        work=work.apply(thread, event, at),
        undo=undo.apply(thread, event, at),
        unpublished=unpublished.apply(thread, event, at),
        gates=gates.apply(thread, event, at),
        pulls=pulls.apply(thread, event, at),
        feedback=feedback.apply(thread, event, at),
        follow_up=follow_up.apply(thread, event, at),
        checks=checks.apply(thread, event, at),
        reviews=reviews.apply(thread, event, at),
        showing=showing.apply(thread, event, at),
        labels=labels.apply(thread, event, at),
        board=board.apply(thread, event, at),
        outbox=outbox.apply(thread, event, at),
    )
