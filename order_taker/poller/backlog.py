"""What was already handed to us when watching began. It starts only when a person asks for that."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake import backlog, hearing
from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.core.intake.door import Door, door_of
from order_taker.core.machine import MACHINE
from order_taker.core.records import Card
from order_taker.core.values import Key, Place
from order_taker.forge.boards import Item
from order_taker.poller.identity import identify, pin_authors
from order_taker.poller.taking import read_story
from order_taker.store.ledger import amending
from order_taker.takeover import take_over

# No account on the forge has this id.
THIS_MACHINE = -1


class Waiting(NamedTuple):
    settings: Repo
    key: Key
    title: str
    # What intake is to hear, and in words why it is listed and what will follow.
    notes: list[Note]
    why: str
    item: int = 0


def find(context: Context, repos: list[Repo], user: str) -> list[Waiting]:
    """Cards come first, in the board's order."""
    take_over(context.store, context.paths)
    known = {settings.name: identify(context, settings, polling=False) for settings in repos}
    pin_authors(context)
    subjects = {name: _open_subjects(context, repo) for name, repo in known.items()}
    names = {repo.full_name.lower(): name for name, repo in known.items()}
    found: dict[Key, Waiting] = {}
    for item, name in _ready(context, names):
        if item.content and (subject := subjects[name].get(item.content.number)):
            key = Key(known[name].id, subject.number)
            if not context.store.thread(context.store.owner(*key)).live:
                moved = _moved(subject, item, Account(user, THIS_MACHINE), int(context.now()))
                settings = context.config.repos[name]
                found[key] = Waiting(settings, key, subject.opening.title, [moved], backlog.IN_READY, item.id)
    for settings in repos:
        for one in _started_before(context, settings, known[settings.name], subjects[settings.name]):
            found.setdefault(one.key, one)
    return list(found.values())


def start(context: Context, waiting: Waiting) -> str:
    """Returns why it did not start, if it did not."""
    store, door, reader = context.store, _door(context, waiting.settings), context.open(waiting.key.repo)
    story = read_story(reader, waiting.key.number, door)
    checked = {note.key: note for note in story.notes}
    with store.transaction():
        key, reason = store.owner(*waiting.key), "it was closed" if story.subject.closed_at else ""
        for note in () if reason or store.thread(key).live else waiting.notes:
            events = hearing.hear(store.thread(key), checked.get(note.key, note), door, story)
            reason = reason or next((one.reason for one in events if isinstance(one, e.MessageDeclined)), "")
            store.append(key, events, None if store.seen(note.key) else note.key)
        if is_live := store.thread(key).live:
            _take_card(context, waiting, key)
    return "" if is_live else reason


def _take_card(context: Context, waiting: Waiting, key: Key) -> None:
    if not (waiting.item and (board := context.config.file.board)):
        return
    store, now = context.store, int(context.now())
    with amending(store, board) as ledger:
        was_counted = waiting.item in ledger.backlog
        # So that the move that once put it there is not heard as well.
        ledger.track(waiting.key).unheard_until = ledger.backlog.setdefault(waiting.item, now)
    card = store.thread(key).board.get(waiting.key.number, Card())
    store.append(key, [e.CardSeen(waiting.key.number, "ready", card.evidence, card.deep)])
    store.append(MACHINE, [e.BacklogCounted(max(0, store.machine().backlog - 1))] * was_counted)


def _door(context: Context, settings: Repo) -> Door:
    door = door_of(settings, context.config.file, context.store.machine(), context.account())
    return replace(door, authorized=door.authorized | {THIS_MACHINE})


def _open_subjects(context: Context, repo: e.RepoWatched) -> dict[int, Subject]:
    return {subject.number: subject for subject in context.open(repo.id).open_subjects()}


def _ready(context: Context, names: dict[str, str]) -> Iterator[tuple[Item, str]]:
    """The cards that stood in Ready before their repos' were first read, with those repos' names in the config."""
    if not (board := context.config.file.board):
        return
    project = context.forge.project(board)
    items = project.items(layout := project.layout())
    with amending(context.store, board) as ledger:
        held, read = set(ledger.backlog), set(ledger.repos)
    for item in items:
        name = names.get(item.content.repo) if item.content and not item.archived_at else None
        if name and item.has(layout.status, layout.options.get("ready")) and (item.id in held or name not in read):
            yield item, name


def _moved(subject: Subject, item: Item, by: Account, now: int) -> Note:
    place, url = Place(subject.number), subject.opening.url
    return Note(kind="moved", id=item.id, node_id="", place=place, author=by, at=now, url=url, body="")


def _started_before(
    context: Context, settings: Repo, repo: e.RepoWatched, subjects: dict[int, Subject]
) -> Iterator[Waiting]:
    door, reader = _door(context, settings), context.open(repo.id)
    began = repo.baseline.issues if repo.polled else math.inf
    for listed in subjects.values():
        thread = context.store.thread(context.store.owner(repo.id, listed.number))
        if thread.enrolled or listed.opening.at >= began or not backlog.may_start(listed, door):
            continue
        subject = reader.subject(listed.number) if listed.opening.kind == "pull" else listed
        acts = reader.acts(subject) if backlog.has_acts(subject, door) else []
        notes, why = backlog.starters(thread, subject, [act for act in acts if act.at < began], door)
        if notes:
            yield Waiting(settings, thread.key, subject.opening.title, notes, why)
