"""Reads from GitHub what `take` needs to know, and appends what the rules make of it."""

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.activity import Note
from order_taker.core.intake import Backstory, Door
from order_taker.core.take import Finding, Reading, Request, take
from order_taker.core.thread import Thread
from order_taker.errors import Problem
from order_taker.github.errors import GitHubError
from order_taker.github.reads import Reader
from order_taker.poller.identity import identify, pin_authors
from order_taker.store import Store
from order_taker.takeover import take_over


def start(context: Context, settings: Repo, number: int, request: Request) -> tuple[Thread, list[str]]:
    """The thread as it was before, and what the agent is not given."""
    store = context.store
    take_over(store, context.paths)
    try:
        repo = identify(context, settings, polling=False)
        pin_authors(context)
        key, door = store.owner(repo.id, number), Door(settings, store.machine().authorized(settings))
        reading = _read(context.github(repo.id), store.thread(key), number, door)
    except GitHubError as error:
        cause = context.redact(str(error)).rstrip(".")
        raise Problem(
            f"Could not read {settings.name}#{number}. {cause}. `order_taker doctor` checks access."
        ) from None
    with store.transaction():
        before = store.thread(key)
        taking = take(before, request, reading, door, _unheard(store, before, repo, reading.notes))
        for events, source in taking.batches:
            store.append(key, events, None if source and store.seen(source) else source)
    return before, taking.left_out


def _read(reader: Reader, thread: Thread, number: int, door: Door) -> Reading:
    story = _story(reader, number, door)
    findings = [Finding(*one) for one in reader.review_threads(number)] if story.subject.pull else []
    backstory = story if thread.has_history or thread.number == number else _story(reader, thread.number, door)
    return Reading(story.subject, story.notes, findings, backstory)


def _story(reader: Reader, number: int, door: Door) -> Backstory:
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
            case e.MessageAccepted(message=message):
                known.add(message.id)

    def is_new(note: Note) -> bool:
        since = repo.baseline.comments if note.kind == "comment" else repo.baseline.reviews
        return thread.has_history or (repo.polled and note.at >= since)

    return {note.key for note in notes if is_new(note) and note.key not in known and not store.seen(note.key)}
