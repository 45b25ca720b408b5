"""Fetches what people attach. A private attachment is opened by a signed address, and never by the token."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from msgspec import Struct

from order_taker.core.values import Message
from order_taker.forge.downloads import Source, Unavailable, download
from order_taker.forge.errors import ForgeError
from order_taker.github.credentials import server_url
from order_taker.github.reads import Reader

T = TypeVar("T")
ATTACHMENT = re.compile(
    r"https://(?:github\.com/user-attachments|(?:private-)?user-images\.githubusercontent\.com"
    r"|github\.com/[\w.-]+/[\w.-]+/(?:files|assets)/\d+"
    r"|objects\.githubusercontent\.com/github-production-repository-file-5c1aeb"
    r"|github-production-(?:user-asset-6210df|repository-file-5c1aeb)\.s3\.amazonaws\.com)/"
)
RENDERED = {
    "issue": "/issues/{number}",
    "pull": "/issues/{number}",
    "comment": "/issues/comments/{id}",
    "inline": "/pulls/comments/{id}",
    "review": "/pulls/{number}/reviews/{id}",
}
SIGNED = re.compile(r'\s(?:src|href)="([^"?]+\?[^"]+)"')
NUMBERED = re.compile(r"/files/(\d+)/[^/]+\Z")


class Rendered(Struct):
    body_html: str | None = None


def is_attachment(url: str, server: str) -> bool:
    """Compared as text, up to the slash after the host, so that no two parsers can disagree about the host."""
    # An Enterprise Server may keep its attachments on a subdomain.
    own = (f"{server}/", f"{server.replace('://', '://media.', 1)}/")
    return url.startswith(own) or bool(ATTACHMENT.match(url))


class Attachments:
    why_missing = "as it does for a private repo's files outside a browser"

    def __init__(self, reader: Reader) -> None:
        self._reader, self._server = reader, server_url(reader.client.api_url)
        self._signed = cache(self._signed_addresses)

    def holds(self, address: str) -> bool:
        return is_attachment(address, self._server)

    def fetch(self, address: str, message: Message, cap: int, read: Callable[[bytes], T]) -> T:
        source = Source(self._reader.client.forge, self.holds)
        try:
            return read(download(address, source, cap))
        except Unavailable:
            # A private attachment answers 404 or a sign-in page.
            signed = self._signed(message) if self.holds(address) else []
            if (private := next((one for one in signed if _is_of(one, address)), "")) in ("", address):
                raise
        return read(download(private, source, cap))

    def _signed_addresses(self, message: Message) -> list[str]:
        """They last five minutes, so they are asked for now and never stored."""
        if message.kind in RENDERED:
            path = RENDERED[message.kind].format(number=message.place.number, id=message.id.partition(":")[2])
            with suppress(ForgeError):
                url, accept = self._reader.root + path, "application/vnd.github.full+json"
                rendered = self._reader.client.get(url, accept=accept).read(Rendered)
                return [html.unescape(source) for source in SIGNED.findall(rendered.body_html or "")]
        return []


def _is_of(signed: str, address: str) -> bool:
    """A signed address holds an image's name, or a file's number: two files can have one name."""
    path, signed_path = address.partition("?")[0], signed.partition("?")[0]
    if numbered := NUMBERED.search(path):
        return numbered[1] in signed_path.split("/")[-2:]
    name = path.rpartition("/")[2]
    return bool(name) and name in signed_path
