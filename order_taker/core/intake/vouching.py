"""What is believed of a text where any writer can edit it, and the forge does not say who did."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door
from order_taker.core.text.checklists import checklist
from order_taker.core.text.marker import read_marker
from order_taker.core.text.words import holds, said
from order_taker.core.thread import Thread
from order_taker.core.values import OPENING, FirstRead
from order_taker.core.wording import vouching as wording


def why_doubted(note: Note, door: Door) -> str:
    return wording.unvouched(note.kind, door.settings.forge.title) if note.is_unvouched else ""


def remember(note: Note, door: Door) -> FirstRead | None:
    """One with the ignore word is not kept, or taking that word out could never free it."""
    is_good = note.untouched and note.origin == OPENING and note.author.id in door.authorized
    return _text(note) if is_good and not _is_hushed(note, door) else None


def as_first_read(thread: Thread, note: Note, door: Door) -> Note:
    """Whatever has touched an issue since, its text is what was once read untouched. Only the ignore word is obeyed."""
    first = thread.conversation.first_read
    if not (first and note.is_unvouched and note.origin == OPENING) or _is_hushed(note, door):
        return note
    return replace(note, untouched=True, **asdict(first))


def about_the_opening(thread: Thread, opening: Note, door: Door, needs_go: bool) -> str:
    """What to say as a thread begins. `opening` is as it stands now."""
    settings, given = door.settings, as_first_read(thread, opening, door)
    if opening.author.id not in door.authorized:
        return ""
    if not given.is_unvouched:
        return wording.given_as_first_read(settings) if _text(given) != _text(opening) else ""
    # Opening a pull request touches it, and most ask only for a review.
    if opening.kind == "pull" and not said(opening.body, opening.body, settings.go_word):
        return ""
    has_parts = opening.kind == "issue" and checklist(opening.body, opening.url.rsplit("/", 4)[0], settings.name)
    return wording.opening_unvouched(settings, needs_go, bool(has_parts))


def about_the_history(notes: Iterable[Note], door: Door) -> str:
    """Which of the authorized people's comments the agent is not given."""
    edited = (one for one in notes if one.is_unvouched and one.kind == "comment" and one.author.id in door.authorized)
    urls = [one.url for one in edited if not (read_marker(one.body) or _is_hushed(one, door))]
    return wording.left_out(urls, door.settings) if urls and door.settings.history != "everyone" else ""


def _text(note: Note) -> FirstRead:
    return FirstRead(note.title, note.body, note.attached)


def _is_hushed(note: Note, door: Door) -> bool:
    word = door.settings.ignore_word
    return bool(word) and (holds(note.title, word) or said(note.body, note.body, word))
