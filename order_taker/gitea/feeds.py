"""A repo's lists, asked for with `since`. A digest of each answer does an ETag's job, though it saves no request."""

import hashlib
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from order_taker.core.intake.activity import Note, Subject
from order_taker.forge.api import Vanished
from order_taker.forge.cursor import DEEP_OVERLAP, Cursor, Feed, FeedPage
from order_taker.forge.errors import Refused
from order_taker.gitea.client import PAGE, since
from order_taker.gitea.payloads import Comment, Issue, PullRequest, Written
from order_taker.gitea.reads import Reader

W = TypeVar("W", bound=Written)
# The lists do not lag, but a thing is dated before its transaction ends.
OVERLAP = 60
# Gitea runs git for each pull request that it lists.
PULLS_PAGE = 10


class Feeds:
    def __init__(self, reader: Reader, cursor: Cursor) -> None:
        self._reader, self.cursor = reader, cursor
        self.time = 0
        self.visited: set[str] = set()

    def newest(self, feed: Feed) -> int:
        return self.cursor.newest.get(feed, 0)

    def issues(self, baseline: int, deep: bool) -> list[Subject]:
        start = self._start("issues", baseline, deep)
        subjects = [one.subject() for one in self._walk("issues", f"/issues?state=all&{since(start)}", Issue)]
        return subjects if self._has_changed(f"issues:{deep}", subjects) else []

    def comments(self, baseline: int, deep: bool) -> list[Note]:
        start = self._start("comments", baseline, deep)
        notes = [one.note() for one in self._walk("comments", f"/issues/comments?{since(start)}", Comment)]
        return notes if self._has_changed(f"comments:{deep}", notes) else []

    def pulls(self, baseline: int, deep: bool) -> list[Subject]:
        """It has no `since`. Its first page also shows a push, which may not move `updated_at`."""
        start = self._start("pulls", baseline, deep)
        listed = self._walk("pulls", "/pulls?state=all&sort=recentupdate", PullRequest, PULLS_PAGE, start)
        subjects = [one.subject() for one in listed]
        # The base moves with every merge.
        return subjects if self._has_changed(f"pulls:{deep}", [replace(one, base="") for one in subjects]) else []

    def inline(self, baseline: int, deep: bool) -> list[tuple[int, int]]:
        """There is no such list. Each one moves its pull request in the list of issues."""
        return []

    def reviews(self, number: int, inline_too: bool) -> list[Note] | None:
        summaries = self._reader.summaries(number)
        # A reply that is deleted and written again leaves the counts as they were.
        has_changed = self._has_changed(f"reviews:{number}", (summaries, self.cursor.pulls.get(number)))
        return self._reader.review_notes(number, summaries) if has_changed else None

    def subject(self, number: int) -> Subject | Vanished | None:
        try:
            subject = self._reader.issue(number).subject()
        except Refused:
            if self._reader.is_deleted(number):
                return "deleted"
            raise
        return subject if self._has_changed(f"subject:{number}", subject) else None

    def _start(self, feed: Feed, baseline: int, deep: bool) -> int:
        return max(baseline, self.newest(feed) - (DEEP_OVERLAP if deep else OVERLAP))

    def _walk(self, feed: Feed, path: str, kind: type[W], size: int = PAGE, until: int = 0) -> list[W]:
        found: dict[int, W] = {}
        began = 0
        try:
            for time, listed in self._reader.client.pages(self._reader.root + path, kind, size):
                began, self.time = began or time, time
                found |= {item.id: item for item in listed}
                if any(item.updated < until for item in listed):
                    break
        except Refused as refusal:
            # A repo can turn its pull requests off, and an empty one has none.
            if not (refusal.status == 404 and feed == "pulls"):
                raise
        # What changed during the walk may be on a page that was already read.
        self.cursor.newest[feed] = max([self.newest(feed), *(min(item.updated, began) for item in found.values())])
        return list(found.values())

    def _has_changed(self, key: str, content: object) -> bool:
        page = FeedPage(etag=hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:32])
        self.visited.add(key)
        before, self.cursor.pages[key] = self.cursor.pages.get(key), page
        return page != before
