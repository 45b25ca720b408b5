"""Conditional reads. Every URL is fixed, since a moving `since` would defeat its ETag, and a 304 is free."""

from typing import TypeVar

from msgspec import Struct

from order_taker.github.client import Client, Response
from order_taker.github.payloads import Dated
from order_taker.github.reads import PAGE, items

D = TypeVar("D", bound=Dated)
T = TypeVar("T")

# Lists lag, so an item can appear behind others that are newer.
OVERLAP = 15 * 60
DEEP_OVERLAP = 24 * 3600
MAX_WALKS = 4


class Page(Struct, frozen=True, omit_defaults=True):
    etag: str
    next: str = ""
    oldest: int = 0


class Cursor(Struct):
    """How far one repo has been read. It is stored only together with the events that it accounts for."""

    pages: dict[str, Page] = {}
    # The greatest `updated_at` seen in each feed.
    newest: dict[str, int] = {}
    # When each pull request last changed, for a day.
    pulls: dict[int, int] = {}

    def copy(self) -> "Cursor":
        return Cursor(dict(self.pages), dict(self.newest), dict(self.pulls))


class Feeds:
    def __init__(self, client: Client, root: str, cursor: Cursor) -> None:
        self._client, self._root, self.cursor = client, root, cursor
        self.time = 0
        self.visited: set[str] = set()

    def _get(self, url: str) -> Response:
        known = self.cursor.pages.get(url)
        response = self._client.get(url, known.etag if known else "")
        self.time = response.time
        self.visited.add(url)
        return response

    def one(self, path: str, kind: type[T]) -> T | None:
        """None when it has not changed."""
        url = self._root + path
        if (response := self._get(url)).status == 304:
            return None
        found = response.read(kind)
        self.cursor.pages[url] = Page(response.headers.get("etag", ""))
        return found

    def recent(self, path: str, kind: type[D], baseline: int, deep: bool) -> list[D]:
        """Whatever is on the changed pages of a feed, newest first, back to a little before its cursor."""
        first = f"{self._root}{path}{'&' if '?' in path else '?'}sort=updated&direction=desc&per_page={PAGE}"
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
        changed, pages = False, 0
        while url:
            response = self._get(url)
            pages += 1
            if response.status != 304:
                listed, _ = items(response, kind)
                found |= {item.id: item for item in listed}
                oldest = min((item.updated for item in listed), default=response.time)
                self.cursor.pages[url] = Page(response.headers.get("etag", ""), response.next, oldest)
                changed = True
            page = self.cursor.pages[url]
            # Behind an unchanged first page, only an item that is still due to show up late can be new.
            settled = not found and page.oldest < response.time - overlap
            url = "" if settled or page.oldest < horizon else page.next
        return changed, pages

    def grew(self, path: str) -> bool:
        """Whether any page of an oldest-first list changed."""
        return self._read_all(path, object, conditional=True) is not None

    def every(self, path: str, kind: type[T]) -> list[T]:
        """A whole oldest-first list. Two reads can disagree, so the ETags kept are those of the items returned."""
        return self._read_all(path, kind, conditional=False) or []

    def _read_all(self, path: str, kind: type[T], conditional: bool) -> list[T] | None:
        """A full last page keeps its ETag, so the one after it is tried."""
        found: list[T] | None = None
        number = 1
        url = first = f"{self._root}{path}?per_page={PAGE}"
        while url:
            if not conditional:
                self.cursor.pages.pop(url, None)
            response = self._get(url)
            number += 1
            if response.status != 304:
                listed, count = items(response, kind)
                after = response.next or (f"{first}&page={number}" if count >= PAGE else "")
                self.cursor.pages[url] = Page(response.headers.get("etag", ""), after)
                found = [*(found or []), *listed]
            url = self.cursor.pages[url].next
        return found
