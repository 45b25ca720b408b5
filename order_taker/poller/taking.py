"""Reads from the forge what `take` needs to know, and appends what the rules make of it."""

from collections.abc import Callable

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door, door_of
from order_taker.core.intake.hearing import Backstory
from order_taker.core.intake.take import Finding, Reading, Request, take
from order_taker.core.machine import MACHINE, OrderRecord
from order_taker.core.thread import Thread
from order_taker.errors import Problem
from order_taker.forge.api import Reader
from order_taker.forge.errors import ForgeError, Refused
from order_taker.poller.identity import identify, pin_authors
from order_taker.store import Store
from order_taker.store.orders import record
from order_taker.takeover import take_over


def start(context: Context, settings: Repo, number: int, request: Request) -> tuple[Thread, list[str]]:
    """Take it now, from a terminal. Returns the thread as it was before, and what the agent is not given."""
    take_over(context.store, context.paths)
    given = e.OrderGiven("take", request.taken.by, context.now(), settings.name, number, go=request.taken.publish)
    try:
        append = _prepare(context, settings, number)
    except ForgeError as error:
        raise Problem(unreadable(context, f"{settings.name}#{number}", error)) from None
    with context.store.transaction():
        return append(record(context.store, given).id, request)


def answer(context: Context, settings: Repo, order: OrderRecord) -> None:
    append = _prepare(context, settings, order.number)
    with context.store.transaction():
        # It may have been withdrawn while the forge was read.
        if context.store.machine().orders[order.id].waits:
            append(order.id, Request(e.Taken(order.given.by, order.given.go)))


def unreadable(context: Context, ref: str, error: ForgeError) -> str:
    return f"Could not read {ref}. {context.redact(str(error)).rstrip('.')}. `order_taker doctor` checks access."


def _prepare(context: Context, settings: Repo, number: int) -> Callable[[int, Request], tuple[Thread, list[str]]]:
    """Every request to the forge is made here, so that none is made while the log is locked."""
    store, repo = context.store, identify(context, settings, polling=False)
    pin_authors(context)
    key, door = store.owner(repo.id, number), door_of(settings, context.config.file, store.machine(), context.account())
    try:
        reading = _read(context.open(repo.id), store.thread(key), number, door)
    except Refused as refusal:
        if not refusal.is_missing:
            raise
        raise Problem(f"{settings.name} has no issue or pull request #{number}.") from None

    def append(order: int, request: Request) -> tuple[Thread, list[str]]:
        with store.transaction():
            before = store.thread(key)
            taking = take(before, request, reading, door, _unheard(store, before, repo, reading.notes))
            for events, source in taking.batches:
                store.append(key, events, None if source and store.seen(source) else source)
            begun = e.OrderAnswered(order, position=store.thread(key).version, notes=tuple(taking.left_out))
            store.append(MACHINE, [begun])
        return before, taking.left_out

    return append


def _read(reader: Reader, thread: Thread, number: int, door: Door) -> Reading:
    story = read_story(reader, number, door)
    findings = [Finding(*one) for one in reader.review_threads(number)] if story.subject.pull else []
    backstory = (
        story if thread.conversation.has_history or thread.number == number else read_story(reader, thread.number, door)
    )
    return Reading(story.subject, story.notes, findings, backstory)


def read_story(reader: Reader, number: int, door: Door) -> Backstory:
    subject = reader.subject(number)
    notes = [subject.opening, *reader.comments(number), *(reader.reviews(number) if subject.pull else [])]
    checked = {note.key: note for note in reader.with_editors([n for n in notes if n.author.id in door.authorized])}
    return Backstory(subject, [checked.get(note.key, note) for note in notes])


def _unheard(store: Store, thread: Thread, repo: e.RepoWatched, notes: list[Note]) -> set[str]:
    known: set[str] = set()
    for entry in store.entries(thread.key):
        match entry.event:
            case e.HistoryRead(messages=messages):
                known |= {message.id for message in messages}
            case e.MessageAccepted(message=message) | e.MessageNoted(message=message):
                known.add(message.id)

    def is_new(note: Note) -> bool:
        since = repo.baseline.comments if note.kind == "comment" else repo.baseline.reviews
        return thread.conversation.has_history or (repo.polled and note.at >= since)

    return {note.key for note in notes if is_new(note) and note.key not in known and not store.seen(note.key)}
