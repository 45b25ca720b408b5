"""Polls the board: hears each move to Ready, and tells each thread where its cards are."""

import hashlib
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from order_taker.config import Repo
from order_taker.config.settings import Board
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake.activity import NOBODY, Note
from order_taker.core.ledger import LAG, Change, Ledger, Track
from order_taker.core.machine import MACHINE
from order_taker.core.records import Card
from order_taker.core.steps.board import has_column, moves_of
from order_taker.core.thread import Thread
from order_taker.core.values import Column, Key, Place
from order_taker.forge.api import Forge
from order_taker.forge.board_layout import Layout
from order_taker.forge.boards import TIMELINES, Content, Item, Project, explain, title
from order_taker.forge.cursor import Cursor
from order_taker.forge.errors import ForgeError, Limited, Outage, OutOfReach, Refused
from order_taker.pacing import Bucket, backoff
from order_taker.poller import departures
from order_taker.poller.admission import Admission
from order_taker.poller.routes import Routes
from order_taker.poller.survey import Survey
from order_taker.poller.watch import HOT_SECONDS
from order_taker.store.ledger import amending

# Someone who has just changed a card is likely to move another.
ACTIVE_INTERVAL, ACTIVE_SECONDS = 3, 15 * 60
MAX_BACKOFF = {True: 30, False: 120}
# After a failure the board rests this many times as long as the try took, so that conversations hardly notice it.
REST = 10
# Timelines cost a GraphQL point a query. At this rate and burst, no hour holds more than 140.
SECONDS_PER_POINT, BURST = 30, 20
# Audits leave so many points for the moves that a person is waiting on.
RESERVE = 10
# More cards than this in Ready at the first look are an old column, and nobody's order.
MAX_AT_FIRST = 3
MAX_NAMED = 5
log = structlog.get_logger()


class Listed(NamedTuple):
    """An item in a watched repo."""

    card: Key
    item: Item
    content: Content
    repo: e.RepoWatched
    settings: Repo
    is_ready: bool


@dataclass
class Awaited:
    """A move to Ready that its timeline has yet to show."""

    since: float
    due: float


class BoardWatch:
    def __init__(self, context: Context, board: Board) -> None:
        self._context, self._store, self.board = context, context.store, board
        self._due = self._active_until = -math.inf
        # When a webhook asked for a poll that has not begun.
        self._woken = math.inf
        self._points = Bucket(SECONDS_PER_POINT, most_debt=BURST * SECONDS_PER_POINT)
        self._project: Project | None = None
        self._forge: Forge | None = None
        self._failures = 0
        self._surveyed: set[int] = set()
        self._passed_over: set[int] = set()
        self._awaited: dict[Key, Awaited] = {}
        self._asked_who: dict[Key, float] = {}
        self._routes: dict[int, Routes] = {}
        self._movers_problem = ""

    @property
    def due(self) -> float:
        return min(self._due, self._woken)

    @due.setter
    def due(self, when: float) -> None:
        self._due = when

    def wake(self) -> None:
        """Safe to call from any thread. During a poll it asks for one more."""
        self._woken = min(self._woken, self._context.steady())

    def poll(self) -> None:
        context, began = self._context, self._context.steady()
        if self._woken < math.inf:
            self._woken, self._active_until = math.inf, max(self._active_until, began + HOT_SECONDS)
        try:
            problem = self._poll()
        except Exception as error:
            if not isinstance(error, ForgeError):
                log.exception("a poll of the board failed")
            problem, now = explain(self.board, error), context.steady()
            self._failures += 1
            wait = backoff(self._failures, MAX_BACKOFF[isinstance(error, Outage)])
            self.due = now + max(wait, min(REST * (now - began), MAX_BACKOFF[False]))
        else:
            quiet = context.config.file.poll_interval_seconds
            self._failures = 0
            self.due = began + (min(quiet, ACTIVE_INTERVAL) if began < self._active_until else quiet)
        context.report("board", problem)
        for routes in self._routes.values():
            routes.forget_unwanted()

    def _poll(self) -> str:
        """Returns what is wrong with a board that could be read."""
        if not self._project or self._forge is not self._context.forge:
            self._forge, self._project = self._context.forge, self._context.forge.project(self.board)
        project, layout = self._project, self._project.layout()
        items = project.items(layout)
        listed = self._watched(items, layout)
        with amending(self._store, self.board) as ledger:
            missing = self._missing(ledger, {one.card for one in listed})
        # A card can also be missed between two pages.
        gone = [
            card for card, item in missing.items() if not (found := project.item(item, layout)) or found.archived_at
        ]
        with amending(self._store, self.board) as ledger:
            self._hold_backlog(ledger, items, listed, layout, project.time)
            for card in gone:
                ledger.track(card).gone = True
                departures.depart(self._context, self._thread(card), ledger.track(card), project.time)
            self._context.ready = [self._store.owner(*one.card) for one in listed if one.is_ready]
            current = [one for one in listed if self._compare(one, ledger.track(one.card), layout, project.time)]
            self._miss(ledger, {one.card for one in listed}, layout, project.time)
        self._ask_who(ledger, project)
        self._listen(current, ledger, project, layout)
        troubles = (track.trouble for track in ledger.all().values() if track.trouble)
        return f"The {title(self.board)} {layout.fault}" if layout.fault else self._movers_problem or next(troubles, "")

    def _watched(self, items: list[Item], layout: Layout) -> list[Listed]:
        known, config = self._store.machine().repos, self._context.config
        repos = {known[name].full_name.lower(): known[name] for name in config.repos if name in known}
        listed, passed_over = [], set()
        for item in items:
            content, is_ready = item.content or Content(), item.has(layout.status, layout.options.get("ready"))
            if item.archived_at:
                continue
            if (repo := repos.get(content.repo)) and repo.polled:
                listed.append(
                    Listed(Key(repo.id, content.number), item, content, repo, config.repos[repo.name], is_ready)
                )
            if is_ready and (reason := _why_passed_over(item, {*repos, *map(str.lower, config.repos)})):
                passed_over.add(item.id)
                if item.id not in self._passed_over:
                    log.info("passed over a card in Ready", reason=reason, card=content.html_url or item.id)
        self._passed_over = passed_over
        self._name_unwatched([item.content for item in items if item.id in passed_over and item.content], repos.keys())
        return listed

    def _name_unwatched(self, passed_over: list[Content], watched: Collection[str]) -> None:
        watched = {*watched, *map(str.lower, self._context.config.repos)}
        refs = [f"{one.repo}#{one.number}" for one in passed_over if one.repo not in watched and one.state != "closed"]
        named = ", ".join(refs[:MAX_NAMED]) + f" and {len(refs) - MAX_NAMED} more" * (len(refs) > MAX_NAMED)
        told = f"In Ready, but not in a watched repo: {named}. `order_taker add` in its clone watches one."
        self._context.health.notices = [told] if refs else []

    def _hold_backlog(self, ledger: Ledger, items: list[Item], listed: list[Listed], layout: Layout, time: int) -> None:
        known, names = self._store.machine().repos, self._context.config.repos
        repos = {(known[name].full_name if name in known else name).lower(): name for name in names}
        ready = {
            item.id: item.content.repo
            for item in items
            if item.has(layout.status, layout.options.get("ready")) and not item.archived_at
            if item.content and item.content.state != "closed" and item.content.repo in repos
        }
        # A ledger of an earlier release names no repo, but has read these.
        read = {
            one.item.id
            for one in listed
            if one.is_ready and (ledger.track(one.card).taken or self._thread(one.card).live)
        }
        first = [item for item, repo in ready.items() if repos[repo] not in ledger.repos and item not in read]
        ledger.backlog |= dict.fromkeys(first if len(first) > MAX_AT_FIRST else (), time)
        ledger.backlog = {item: since for item, since in ledger.backlog.items() if item in ready}
        ledger.repos = sorted(names) if "ready" in layout.options else ledger.repos
        held = [one for one in listed if one.item.id in ledger.backlog]
        for one in held:
            track = ledger.track(one.card)
            track.follow(one.item.id)
            track.taken, track.unheard_until = track.taken or one.item.updated, ledger.backlog[one.item.id]
        count = len(ledger.backlog) - sum(self._thread(one.card).live for one in held)
        self._store.append(MACHINE, [e.BacklogCounted(count)] if count != self._store.machine().backlog else [])

    # Where the cards are.

    def _compare(self, one: Listed, track: Track, layout: Layout, time: int) -> bool:
        """Tell its thread what differs. False for a list that is behind what is known already."""
        item, thread = one.item, self._thread(one.card)
        track.follow(item.id)
        if item.updated < track.updated:
            return False
        if item.updated > max(track.updated, time - ACTIVE_SECONDS):
            self._active_until = self._context.steady() + ACTIVE_SECONDS
        # Times are in whole seconds, so this may still be from before our write.
        doubtful = item.updated == track.updated and track.wrote_since(time - LAG) and not track.trouble
        found, was_in = layout.columns(item.option(layout.status)), departures.held_in(thread, one.card, track)
        has_left = (
            was_in and was_in not in found and not one.is_ready and not doubtful and item.updated > track.departed
        )
        track.updated, track.taken = item.updated, track.taken if one.is_ready else 0
        track.node = one.content.node_id
        if has_left:
            track.departed = item.updated
            departures.depart(self._context, thread, track, time)
            thread = self._thread(one.card)
        # A card whose thread is over may be put away in a column of the user's own.
        put_away = not (found or thread.live or track.trouble)
        keep = doubtful or put_away or track.left or _is_unread(one, track)
        known = thread.board.get(one.card.number, Card())
        column = known.column if keep else self._column(thread, one.card, track, found, layout)
        self._tell(thread, _seen(one, column, layout))
        return True

    def _missing(self, ledger: Ledger, listed: set[Key]) -> dict[Key, int]:
        """The items that were in Ready or Running, and that the list no longer shows."""
        watched = self._context.watched()
        absent = {
            card: one for card, one in ledger.all().items() if one.item and card not in listed and card.repo in watched
        }
        return {card: one.item for card, one in absent.items() if departures.held_in(self._thread(card), card, one)}

    def _ask_who(self, ledger: Ledger, project: Project) -> None:
        now, watched = self._context.steady(), self._context.watched()
        left = {card: track.node for card, track in ledger.all().items() if track.left and card.repo in watched}
        self._asked_who = {card: self._asked_who.get(card, -math.inf) for card in left}
        if not any(due <= now for due in self._asked_who.values()) or not self._spend(0):
            return
        try:
            timelines = project.timelines([node for node in left.values() if node][:TIMELINES])
        except (Refused, Limited):
            timelines = {}
        with amending(self._store, self.board) as fresh:
            for card, node in left.items():
                track = fresh.track(card)
                self._asked_who[card] = now + max(2, project.time - track.left)
                departures.judge(
                    self._context, watched[card.repo], self._thread(card), track, timelines.get(node, []), project.time
                )

    def _miss(self, ledger: Ledger, listed: set[Key], layout: Layout, time: int) -> None:
        """Ask again for the cards that could not be added, and for those that were on another board."""
        watched = self._context.watched()
        for repo in watched.keys() - self._surveyed:
            for thread in self._store.threads(repo):
                ledger.track(thread.key)
        self._surveyed = set(watched)
        for card, track in ledger.all().items():
            if card.repo not in watched:
                track.recover()
            if card in listed:
                continue
            if (track.trouble or not track.item) and not track.gone:
                thread = self._thread(card)
                known = thread.board.get(card.number, Card())
                column = self._column(thread, card, track, [], layout)
                self._tell(thread, e.CardSeen(card.number, column, known.evidence, known.deep))
            ledger.forget(card, time)

    def _column(self, thread: Thread, card: Key, track: Track, found: list[Column], layout: Layout) -> Column | None:
        """What its thread should believe. Being told that it is in the wrong column is what makes it move the card."""
        known = thread.board.get(card.number, Card()).column
        if card.number in moves_of(thread):
            return known
        if known in found or not (known or found) or not has_column(thread):
            track.recover()
            return known
        can_move = self._context.now() >= track.retry and (not known or known in layout.options)
        return next(iter(found), None) if can_move else known

    def _tell(self, thread: Thread, seen: e.CardSeen) -> None:
        if Card(seen.column, seen.evidence, seen.deep) != thread.board.get(seen.number, Card()):
            self._store.append(thread.key, [seen])

    def _thread(self, card: Key) -> Thread:
        return self._store.thread(self._store.owner(*card))

    # Who moved them to Ready.

    def _listen(self, listed: list[Listed], ledger: Ledger, project: Project, layout: Layout) -> None:
        now = self._context.steady()
        listed = [one for one in listed if one.content.state != "closed"]
        unread = [one for one in listed if _is_unread(one, ledger.track(one.card))]
        self._awaited = {one.card: self._awaited.get(one.card) or Awaited(now, now) for one in unread}
        asked = [one for one in unread if self._awaited[one.card].due <= now]
        audits = [one for one in listed if 0 < ledger.track(one.card).audit <= project.time and one not in unread]
        # A query that the client holds back costs no point.
        is_free = project.is_held_back
        if not ((asked or audits) and (is_free or self._spend(0 if asked else RESERVE))):
            return
        batch = [*asked, *audits][:TIMELINES]
        try:
            timelines, self._movers_problem = project.timelines([one.content.node_id for one in batch]), ""
        except Refused as refusal:
            timelines, self._movers_problem = {}, explain(self.board, refusal, "asked who moved a card")
        except Limited as limit:
            # The cards wait in Ready. With no timeline they would be declined, as moved by nobody.
            self._movers_problem = explain(self.board, limit, "asked who moved a card")
            return
        for one in batch:
            track = ledger.track(one.card)
            timeline = [it for it in timelines.get(one.content.node_id, []) if it.at > track.unheard_until]
            notes = self._moves(one, track, timeline, project, layout)
            if notes is not None:
                self._admit(one, notes, track.audit, layout, project.time)

    def _spend(self, reserve: int) -> bool:
        now = self._context.now()
        if affordable := self._points.debt(now) <= (BURST - reserve - 1) * SECONDS_PER_POINT:
            self._points.spend(now)
        return affordable

    def _moves(
        self, one: Listed, track: Track, timeline: list[Change], project: Project, layout: Layout
    ) -> list[Note] | None:
        """The moves to Ready that are still to be heard. None while the timeline may only be late."""
        ready, me = layout.names["ready"], self._context.account()
        latest = [change for change in timeline[-1:] if one.is_ready and change.is_to(ready)]
        changes = [*track.overwritten(timeline, ready, me), *latest]
        notes = [_note(one, change, track.is_automated(change, me)) for change in changes]
        unheard = [note for note in notes if not self._store.seen(note.key)]
        # A card that was in Ready before has most likely had some other field changed.
        if not one.is_ready or track.taken or (latest and notes[-1] in unheard):
            return unheard
        awaited, now = self._awaited[one.card], self._context.steady()
        if now < awaited.since + LAG:
            awaited.due = min(now + max(1, 2 * (now - awaited.since)), awaited.since + LAG)
            return None
        # It may be the list that is late.
        item = project.item(one.item.id, layout)
        if not (item and item.has(layout.status, layout.options.get("ready"))):
            self._awaited[one.card] = Awaited(now, now + LAG)
            return None
        return [*unheard, _note(one, Change(f"{item.id}/{item.updated}", NOBODY, item.updated, ready), False)]

    def _admit(self, one: Listed, notes: list[Note], audit: int, layout: Layout, time: int) -> None:
        routes = self._routes.setdefault(one.repo.id, Routes(self._context, one.settings.name))
        survey = Survey(self._context.forge, one.repo, Cursor(), routes, deep=False)
        survey.notes = {note.key: note for note in notes}
        admission = Admission(self._context, one.settings, survey)
        try:
            admission.prepare([])
        except OutOfReach:
            # The repo's own poll says so, and the board has other repos' cards.
            return
        if not admission.complete:
            return
        with amending(self._store, self.board) as ledger:
            admission.commit()
            track, thread = ledger.track(one.card), self._thread(one.card)
            if track.audit == audit:
                track.audit = 0
            if _is_unread(one, track):
                track.taken, track.audit = one.item.updated, time + LAG
                # A move that is still queued was decided before this one was heard.
                stale = moves_of(thread).get(one.card.number)
                self._store.append(thread.key, [e.WritesDropped((stale,))] if stale else [])
                self._tell(thread, _seen(one, "ready" if thread.enrolled else None, layout))


def _is_unread(one: Listed, track: Track) -> bool:
    return one.is_ready and one.item.updated > track.taken


def _seen(one: Listed, column: Column | None, layout: Layout) -> e.CardSeen:
    evidence, deep = one.item.has(layout.evidence, layout.required), one.item.has(layout.review, layout.deep)
    return e.CardSeen(one.card.number, column, evidence, deep)


def _why_passed_over(item: Item, watched: set[str]) -> str:
    if item.content_type == "DraftIssue":
        return "it is a draft, not an issue"
    if not item.content:
        return "the token cannot read its repo"
    if item.content.repo not in watched:
        return f"{item.content.repo} is not watched"
    return "it is closed" if item.content.state == "closed" else ""


def _note(one: Listed, change: Change, automated: bool) -> Note:
    return Note(
        kind="moved",
        # A timeline's events have no number.
        id=int.from_bytes(hashlib.sha256(change.id.encode()).digest()[:6]),
        node_id=change.id,
        place=Place(one.card.number),
        author=change.by,
        at=change.at,
        url=one.content.html_url,
        body="",
        unchecked="an automation moved it" if automated else "",
    )
