"""Conditional reads. A 304 is free, and says that what was kept of the page still holds."""

from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from order_taker.forge.client import Response
from order_taker.forge.values import Page
from order_taker.github.client import Client

P = TypeVar("P", bound=Page)


def read_page(client: Client, pages: dict[str, P], url: str, keep: Callable[[Response], P]) -> Response:
    """Bring `pages[url]` up to date. `keep` is called only if it has changed."""
    response = client.get(url, pages[url].etag if url in pages else "")
    if response.status != 304:
        page = keep(response)
        pages[url] = replace(page, etag=response.headers.get("etag", ""), next=page.next or response.next)
    # A 304 need not repeat the link.
    client.page_sizes.note_next(url, pages[url].next)
    return response
