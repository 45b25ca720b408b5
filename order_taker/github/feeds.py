"""A repo's lists. Every URL is fixed, since a moving `since` would defeat its ETag."""

from collections.abc import Callable
from typing import TypeVar

from order_taker.core.intake.activity import Note, Subject
from order_taker.forge.api import Vanished
from order_taker.forge.client import Response, items
from order_taker.forge.cursor import DEEP_OVERLAP, OVERLAP, Cursor, Feed, FeedPage
from order_taker.forge.errors import Refused
from order_taker.github.pages import read_page
from order_taker.github.payloads import Dated, InlineComment, Issue, IssueComment, PullRequest, Review
from order_taker.github.reads import Reader, review_notes

D = TypeVar("D", bound=Dated)
T = TypeVar("T")
MAX_WALKS = 4
# Cursors store these.
PATHS: dict[Feed, str] = {
    "issues": "/issues?state=all",
    "comments": "/issues/comments",
    "inline": "/pulls/comments",
    "pulls": "/pulls?state=all",
}


class Feeds:
    def __init__(self, reader: Reader, cursor: Cursor) -> None:
        self._reader, self._client, self._root, self.cursor = reader, reader.client, reader.root, cursor
        self.time = 0
        self.visited: set[str] = set()

    def newest(self, feed: Feed) -> int:
        return self.cursor.newest.get(PATHS[feed], 0)

    def issues(self, baseline: int, deep: bool) -> list[Subject]:
        return [issue.subject() for issue in self._feed("issues", Issue, baseline, deep)]

    def comments(self, baseline: int, deep: bool) -> list[Note]:
        return [comment.note() for comment in self._feed("comments", IssueComment, baseline, deep)]

    def pulls(self, baseline: int, deep: bool) -> list[Subject]:
        return [pull.subject() for pull in self._feed("pulls", PullRequest, baseline, deep)]

    def inline(self, baseline: int, deep: bool) -> list[tuple[int, int]]:
        return [(one.number, one.updated) for one in self._feed("inline", InlineComment, baseline, deep)]

    def reviews(self, number: int, inline_too: bool) -> list[Note] | None:
        reviews, inline = f"/pulls/{number}/reviews", f"/pulls/{number}/comments"
        reviewed = self._grew(reviews)
        if (inline_too and self._grew(inline)) or reviewed:
            return review_notes(self._every(reviews, Review), self._every(inline, InlineComment))
        return None

    def subject(self, number: int) -> Subject | Vanished | None:
        try:
            issue = self._one(f"/issues/{number}", Issue)
        except Refused as refusal:
            # A 404 may only be lost access, so it ends nothing.
            if refusal.status != 410:
                raise
            return "deleted"
        if not issue:
            return None
        return issue.subject() if issue.number == number and self._is_here(issue) else "transferred"

    def _is_here(self, issue: Issue) -> bool:
        def under(name: str) -> bool:
            return issue.repository_url.lower().endswith(f"/repos/{name.lower()}")

        # The repo may have been renamed a moment ago.
        return under(self._reader.name) or under(self._reader.repository().full_name)

    def _feed(self, feed: Feed, kind: type[D], baseline: int, deep: bool) -> list[D]:
        try:
            return self._recent(PATHS[feed], kind, baseline, deep)
        except Refused as refusal:
            # A repo can turn its issues off, or its pull requests.
            if refusal.status == 410 or (refusal.status == 404 and feed in ("pulls", "inline")):
                return []
            raise

    def _read(self, url: str, keep: Callable[[Response], FeedPage]) -> Response:
        response = read_page(self._client, self.cursor.pages, url, keep)
        self.time = response.time
        self.visited.add(url)
        return response

    def _one(self, path: str, kind: type[T]) -> T | None:
        """None when it has not changed."""
        found: list[T] = []

        def keep(response: Response) -> FeedPage:
            found.append(response.read(kind))
            return FeedPage()

        self._read(self._root + path, keep)
        return found[0] if found else None

    def _recent(self, path: str, kind: type[D], baseline: int, deep: bool) -> list[D]:
        """Whatever is on the changed pages of a feed, newest first, back to a little before its cursor."""
        size = self._client.page_sizes.of(self._root + path)
        first = f"{self._root}{path}{'&' if '?' in path else '?'}sort=updated&direction=desc&per_page={size}"
        newest, overlap = self.cursor.newest.get(path, baseline), DEEP_OVERLAP if deep else OVERLAP
        found: dict[int, D] = {}
        # Pages shift under a walk, so a long one is repeated until two agree.
        for _ in range(MAX_WALKS):
            changed, pages = self._walk(first, kind, max(baseline, newest - overlap), overlap, found)
            if not changed or pages == 1:
                self.cursor.newest[path] = max([newest, *(item.updated for item in found.values())])
                break
        return list(found.values())

    def _walk(self, url: str, kind: type[D], horizon: int, overlap: int, found: dict[int, D]) -> tuple[bool, int]:
        def keep(response: Response) -> FeedPage:
            listed, _ = items(response, kind)
            found.update({item.id: item for item in listed})
            return FeedPage(min((item.updated for item in listed), default=response.time))

        changed, pages = False, 0
        while url:
            response = self._read(url, keep)
            changed, pages = changed or response.status != 304, pages + 1
            page = self.cursor.pages[url]
            # Behind an unchanged first page, only an item that is still due to show up late can be new.
            settled = not found and page.oldest < response.time - overlap
            url = "" if settled or page.oldest < horizon else page.next
        return changed, pages

    def _grew(self, path: str) -> bool:
        """Whether any page of an oldest-first list changed."""
        return self._read_all(path, object, conditional=True) is not None

    def _every(self, path: str, kind: type[T]) -> list[T]:
        """A whole oldest-first list. Two reads can disagree, so the ETags kept are those of the items returned."""
        return self._read_all(path, kind, conditional=False) or []

    def _read_all(self, path: str, kind: type[T], conditional: bool) -> list[T] | None:
        """A full last page keeps its ETag, so the one after it is tried."""
        found: list[T] | None = None
        number, size = 1, self._client.page_sizes.of(self._root + path)
        url = first = f"{self._root}{path}?per_page={size}"

        def keep(response: Response) -> FeedPage:
            nonlocal found
            listed, count = items(response, kind)
            found = [*(found or []), *listed]
            return FeedPage(next=response.next or (f"{first}&page={number}" if count >= size else ""))

        while url:
            if not conditional:
                self.cursor.pages.pop(url, None)
            number += 1
            self._read(url, keep)
            url = self.cursor.pages[url].next
        return found
