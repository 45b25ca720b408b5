"""What is believed of a text where any writer can edit it, and the forge does not say who did."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door
from order_taker.core.steps.conversation import say
from order_taker.core.text.words import said
from order_taker.core.thread import Thread
from order_taker.core.values import OPENING
from order_taker.core.wording import messages


def why_doubted(note: Note, door: Door) -> str:
    return messages.unvouched(note.kind, door.settings.forge.title) if note.is_unvouched else ""


def as_first_read(thread: Thread, note: Note) -> Note:
    """A label or a comment touches an issue. Its text is good all the same, if it is what was once read untouched."""
    is_same = note.is_unvouched and note.origin == OPENING and note.fingerprint == thread.conversation.first_read
    return replace(note, untouched=True) if is_same else note


def remember(note: Note) -> str:
    return note.fingerprint if note.untouched and note.origin == OPENING else ""


def warn(opening: Note, door: Door, events: list[e.Event]) -> list[e.Event]:
    """As a thread begins. A go that came with the beginning needs no advice on how to give one."""
    kinds = set(map(type, events))
    if not (opening.is_unvouched and opening.author.id in door.authorized and e.Enrolled in kinds):
        return []
    # Opening a pull request touches it, and most ask only for a review.
    if opening.kind == "pull" and not said(opening.body, opening.body, door.settings.go_word):
        return []
    return say(opening.place, messages.opening_unvouched(door.settings.forge.title, e.WorkApproved not in kinds))
