"""Follows what a turn's messages point at, one level deep, and names whatever the agent will not be given."""

import time
from collections import Counter

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.batches import MAX_PROMPT
from order_taker.core.intake.door import door_of
from order_taker.core.text.images import image_addresses
from order_taker.core.text.references import Reference, references
from order_taker.core.thread import Thread
from order_taker.core.values import Message
from order_taker.forge.downloads import Unavailable, not_attached
from order_taker.forge.errors import ForgeError
from order_taker.prompts.building import Pointed
from order_taker.router import links
from order_taker.router.attachments import fetch_file
from order_taker.router.fetching import end_if_stopped, short
from order_taker.router.linked_repos import Repos

MAX_LINKS = MAX_FILES = 10
# In characters, of all links together.
MAX_LINKED = 150_000
MAX_SECONDS = 120
MAX_NAMED = 100


def follow_references(
    context: Context, thread: Thread, settings: Repo, new: list[Message], history: list[Message]
) -> tuple[Pointed, list[e.Event]]:
    # The new messages go first, so that a limit falls on the oldest of the history.
    wanted = wanted_by(context, thread, [*new, *reversed(history)])
    if not wanted:
        return Pointed(), []
    room = min(MAX_LINKED, MAX_PROMPT - sum(message.size for message in [*new, *history]))
    following = Following(context, thread, settings, room)
    for reference, message in wanted.items():
        following.follow(reference, message)
    found = following.found
    missed = [(context.redact(name), problem) for name, problem in found.missed[:MAX_NAMED]]
    if more := len(found.missed) - len(missed):
        missed.append((f"{more} more", "they are too many to name"))
    event = e.ReferencesMissed(tuple(missed), tuple(dict.fromkeys(one.id for one in wanted.values())))
    return Pointed(found.links, found.files, missed), [event] if missed else []


def wanted_by(context: Context, thread: Thread, said: list[Message]) -> dict[Reference, Message]:
    """What authorized people point at, less what the agent has by other ways: its own thread, its epic and images."""
    server, name = context.forge.server, context.name(thread.key.repo)
    known = {Reference("thread", name.lower(), number) for number in (*thread.numbers, thread.epics.parent)}
    wanted: dict[Reference, Message] = {}
    # The daemon's and the agent's own texts have no author.
    for message in (one for one in said if one.trusted and one.author):
        texts = [message.title, message.text] if message.kind in ("issue", "pull") else [message.text]
        known |= {Reference("file", address=address) for address in image_addresses(message.text)}
        # An edit points only at what it adds.
        old = set(references(message.was, server, name)) | known
        for reference in (one for text in texts for one in references(text, server, name) if one not in old):
            wanted.setdefault(reference, message)
    return wanted


class Following:
    """One turn's reading, within its limits."""

    def __init__(self, context: Context, thread: Thread, settings: Repo, room: int) -> None:
        self._context, self._thread, self._settings, self._room = context, thread, settings, room
        self._deadline = time.monotonic() + MAX_SECONDS
        self._repos = Repos(context.forge, context.name(thread.key.repo), thread.key.repo)
        self._attachments = context.forge.attachments(context.name(thread.key.repo))
        self._tried: Counter[str] = Counter()
        self._seen: set[Reference] = set()
        self.found = Pointed()

    def follow(self, reference: Reference, message: Message) -> None:
        if reference in self._seen:
            return
        self._seen.add(reference)
        name = short(reference.address) or links.name_of(reference)
        try:
            gaps = self._file(reference.address, message) if reference.address else self._link(reference, message)
        except (Unavailable, ForgeError) as error:
            gaps = [links.reason(error, self._context.forge.title)]
        if gaps:
            self.found.missed.append((name, "; ".join(gaps)))

    def _spend(self, what: str, limit: int) -> None:
        self._tried[what] += 1
        if self._tried[what] > limit:
            raise Unavailable(f"one run takes {limit} {what} at most")
        if time.monotonic() > self._deadline:
            raise Unavailable("what came before it took too long to read")
        end_if_stopped(self._context, self._thread)

    def _file(self, address: str, message: Message) -> list[str]:
        if not self._attachments.holds(address):
            raise Unavailable(not_attached(self._context.forge.title))
        self._spend("files", MAX_FILES)
        files, gap = fetch_file(self._attachments, address, message)
        self.found.files.setdefault(short(address), []).extend(files)
        return [gap] if gap else []

    def _link(self, reference: Reference, message: Message) -> list[str]:
        context = self._context
        self._spend("links", MAX_LINKS)
        if reference.kind == "run":
            for job in links.failed_jobs(self._repos, reference):
                self.follow(job, message)
            return []
        door = door_of(self._settings, context.config.file, context.store.machine(), context.account())
        link, files, gaps = links.read_link(context, self._repos, door, reference)
        if link.size > self._room:
            raise Unavailable("the prompt has no room left for it")
        self._room -= link.size
        self.found.links.append(link)
        if files:
            self.found.files[link.name] = files
        return gaps
