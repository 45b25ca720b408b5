"""What a person's words mean when they come from this machine, and not through GitHub."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.intake import hearing
from order_taker.core.intake.activity import Account, Note
from order_taker.core.intake.door import Door
from order_taker.core.outlook import Machines
from order_taker.core.thread import Thread
from order_taker.core.values import Message, Place, Reaction
from order_taker.errors import Problem

# The id that intake gives its message.
OWN = "comment:0"


def hear(
    thread: Thread, settings: Repo, text: str, by: str, place: Place, now: float, machines: Machines | None = None
) -> list[e.Event]:
    """It goes through intake as a comment. Whoever can write to the log is the user, and is refused to their face."""
    # Whatever this machine's clock says, it comes after every closing that is known.
    at = max([int(now), *(closed + hearing.CLOSING_SECONDS + 1 for closed in thread.life.closed.values())])
    author = Account(by, 0)
    note = Note(kind="comment", id=0, node_id="", place=place, author=author, at=at, url="", body=text)
    door = Door(settings, frozenset({author.id}), is_addressed=True, machines=machines or {})
    events = hearing.hear(thread, note, door, None)
    if isinstance(events[0], e.MessageDeclined):
        raise Problem(f"Nothing was queued: {events[0].reason}.")
    if refusal := next((event for event in events if isinstance(event, e.CommandRefused)), None):
        raise Problem(refusal.reason)
    return [_as_local(thread, event) for event in events if not _is_reaction(event)]


def _is_reaction(event: e.Event) -> bool:
    return isinstance(event, e.WriteQueued) and isinstance(event.write, Reaction)


def _as_local(thread: Thread, event: e.Event) -> e.Event:
    def local(message: Message) -> Message:
        return replace(message, id=f"terminal:{thread.version}", kind="terminal") if message.id == OWN else message

    if isinstance(event, e.MessageAccepted | e.MessageNoted):
        return replace(event, message=local(event.message))
    if isinstance(event, e.OrdersHeld | e.ForkRequested):
        return replace(event, orders=replace(event.orders, messages=tuple(map(local, event.orders.messages))))
    return event
