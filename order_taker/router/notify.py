"""Follows the log and the daemon's health, and gives the `notify` command what a person should hear of.

Each is marked as told before it is sent: the thread has the news anyway, and a phone that keeps ringing is worse.
"""

import math
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from order_taker.context import Context
from order_taker.core.digests.notices import Kind, notices
from order_taker.core.values import Key
from order_taker.system.environment import without_tokens
from order_taker.system.shell import feed

NAME = "notify"
INTERVAL, TIMEOUT = 1, 30
# A problem is news once it has stood this long, and over once it has been gone as long.
LASTING = 120
LOOK_BACK = 100


class Cursor(Struct, frozen=True):
    # When `notify` was turned on, or zero while it is off.
    since: float = 0
    position: int = 0
    # The subjects of the problems that have been told.
    told: frozenset[str] = frozenset()


class Notification(Struct):
    """Scripts read this: add fields, and change none."""

    event: Kind
    message: str
    at: str
    ref: str | None
    title: str | None
    url: str | None


class Notifier:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._cursor = self._store.cursor(NAME, Cursor) or Cursor()
        self._first_seen: dict[str, float] = {}
        self._last_seen: dict[str, float] = {}

    def step(self) -> float:
        if not self._context.config.file.notify:
            self._save(Cursor())
            self._context.report(NAME, "")
            return math.inf
        if not self._cursor.since:
            self._save(Cursor(self._context.now(), self._store.position()))
        keys, position = self._store.changed_since(self._cursor.position)
        watched = self._context.watched()
        for key in sorted(keys):
            if key.repo in watched:
                self._tell_of_thread(key, f"{watched[key.repo].name}#{key.number}")
        self._save(replace(self._cursor, position=position))
        self._tell_of_trouble()
        return INTERVAL

    def _save(self, cursor: Cursor) -> None:
        if cursor != self._cursor:
            self._store.save_cursor(NAME, cursor)
            self._cursor = cursor

    def _tell_of_thread(self, key: Key, ref: str) -> None:
        name = f"{NAME}:{key.slug}"
        told = self._store.cursor(name, int) or 0
        # A pull request's title is in the event that queued it, which may lie before the last notice.
        thread, entries = self._store.latest(key, max(0, told - LOOK_BACK))
        for notice in notices(thread, entries):
            if notice.position > told and entries[notice.position - 1 - thread.version].at >= self._cursor.since:
                self._store.save_cursor(name, notice.position)
                self._send(notice.kind, notice.message, ref, thread.title, notice.url)

    def _tell_of_trouble(self) -> None:
        now, health = self._context.now(), self._context.health
        problems = {subject: text for subject, text in health.problems.items() if subject != NAME}
        problems |= {name: f"{name}: {repo.summary}" for name, repo in health.repos.items() if repo.summary}
        self._first_seen = {subject: self._first_seen.get(subject, now) for subject in problems}
        # A daemon that has just started has yet to meet its old problems, so they count as seen now.
        self._last_seen = {one: now if one in problems else self._last_seen.get(one, now) for one in self._cursor.told}
        told = frozenset(subject for subject, seen in self._last_seen.items() if now - seen < LASTING)
        new = [subject for subject in problems if subject not in told]
        # A login never mends itself. An outage strikes every repo, so what else is new goes in the same event.
        due = [one for one in new if one.endswith("_login") or now - self._first_seen[one] >= LASTING]
        self._save(replace(self._cursor, told=told.union(new) if due else told))
        if due:
            others = f" `order_taker status` shows {len(new) - 1} more." if len(new) > 1 else ""
            self._send("trouble", problems[due[0]] + others)

    def _send(self, kind: Kind, message: str, ref: str = "", title: str = "", url: str = "") -> None:
        context = self._context
        at = datetime.fromtimestamp(context.now(), UTC).isoformat(timespec="seconds")
        event = Notification(kind, context.redact(message), at, ref or None, context.redact(title) or None, url or None)
        env = without_tokens(context.environ, context.forge.credentials.secrets())
        try:
            stdin = msgspec.json.encode(event) + b"\n"
            failure = feed(context.config.file.notify, stdin, context.paths.config.parent, env, TIMEOUT)
        except (OSError, ValueError) as error:
            failure = str(error)
        context.report(NAME, failure and f"The `notify` command failed: {failure}. Try it in a terminal.")
