"""What it means when a text that was heard is edited, or an issue retitled. It starts no run and says no word."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door
from order_taker.core.intake.hearing import Declined, is_hushed, message_of, shown_title
from order_taker.core.intake.starting import without_prefix
from order_taker.core.text.commands import split_commands
from order_taker.core.thread import Thread
from order_taker.core.values import OPENING, Message, Orders
from order_taker.core.wording import messages


def has_changed(thread: Thread, note: Note) -> bool:
    """By what a list shows, so that no request is spent on a text that is as it was."""
    talk = thread.conversation
    if note.origin == OPENING:
        return talk.has_history and note.place.number == thread.number and talk.digests.get(OPENING) != note.digest
    return talk.digests.get(note.origin, note.digest) != note.digest


def hear(thread: Thread, note: Note, door: Door, entries: Iterable[e.Entry]) -> list[e.Event]:
    """`note` is as the edit check left it. Its title and its text are judged apart."""
    if not has_changed(thread, note):
        return []
    events: list[e.Event] = [e.EditSeen(note.origin, note.digest)]
    given = [one for one in _messages(entries) if one.origin == note.origin and one.role != "title"]
    for change in (_title, partial(_text, given=given)):
        try:
            events += [e.MessageNoted(message)] if (message := change(thread, note, door)) else []
        except Declined as refusal:
            events.append(e.MessageDeclined(note.author.login, note.url, refusal.reason))
    return events


def _title(thread: Thread, note: Note, door: Door) -> Message | None:
    title, by = shown_title(note.title), note.renamed_by
    if note.origin != OPENING or not (by or note.is_unvouched) or title == shown_title(thread.title):
        return None
    if not by:
        raise Declined(f"its new title is not given, since {door.settings.forge.title} does not say who wrote it")
    if by.id not in door.authorized or door.demo:
        raise Declined(f"it was retitled by {messages.code(by.login)}, who is not authorized")
    return Message(f"title:{thread.version}", note.kind, note.place, "", by.login, title, role="title", changes=OPENING)


def _text(thread: Thread, note: Note, door: Door, given: list[Message]) -> Message | None:
    if note.unchecked:
        raise Declined(f"its edit is not given, since {note.unchecked}")
    if not (given and (note.editors or (note.is_unvouched and given[-1].digest))):
        return None
    before, now = given[-1], message_of(note)
    if (now.text, now.quotes) == (before.text, before.quotes):
        return None
    if note.kind in ("comment", "issue"):
        now = replace(now, text=_for_the_agent(now.text, thread, note, door))
        if (now.text, now.quotes) == (before.text, before.quotes):
            return None
    if note.is_unvouched:
        raise Declined(f"its edit is not given, since {door.settings.forge.title} does not say who made it")
    # The daemon wrote the issues of an epic's parts, and GitHub lists an author among the editors.
    allowed = door.authorized | ({door.me.id} if note.author.id == door.me.id and before.trusted else set())
    if strangers := [one.login for one in (*note.editors, note.author) if one.id not in allowed or door.demo]:
        raise Declined(
            f"its edit is not given, since it has text by {messages.code(strangers[0])}, who is not authorized"
        )
    if is_hushed(replace(note, title=""), door):
        raise Declined("its edit holds the ignore word")
    # What follows the colon is still GitHub's id, by which its images are found.
    key = f"edit-{thread.version}-{note.key}"
    return replace(now, id=key, title="", hunk="", digest="", role="edit", changes=note.origin, was=before.text)


def _for_the_agent(text: str, thread: Thread, note: Note, door: Door) -> str:
    if door.settings.pr_prefix and (thread.is_pull or note.place.number != thread.number):
        text = without_prefix(text, door.settings) or text
    return split_commands(text)[1]


def _messages(entries: Iterable[e.Entry]) -> Iterator[Message]:
    for entry in entries:
        match entry.event:
            case e.HistoryRead(messages=earlier):
                yield from earlier
            case e.OrdersHeld(Orders() as orders) | e.CommandRefused(held=Orders() as orders):
                yield from orders.messages
            case e.MessageAccepted(message=message) | e.MessageNoted(message=message):
                yield message
