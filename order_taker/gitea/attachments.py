"""Fetches what people attach. The token opens any repo's files, so it is sent only for this thread's own."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from order_taker.core.values import Message
from order_taker.forge.downloads import Source, Unavailable, download, is_secure, not_attached
from order_taker.forge.errors import ForgeError, Refused
from order_taker.gitea.payloads import Comment
from order_taker.gitea.reads import Reader
from order_taker.gitea.uploads import UUID

T = TypeVar("T")


class Attachments:
    why_missing = "as it does for a private file that is not attached in this thread"

    def __init__(self, reader: Reader) -> None:
        self._reader, self._client = reader, reader.client
        server = re.escape(reader.client.server)
        self._address = re.compile(rf"(?:{server}(?:/[\w.-]+/[\w.-]+)?/|/)?attachments/({UUID})", re.ASCII)
        self._in_thread = cache(self._assets_in_thread)

    def holds(self, address: str) -> bool:
        return bool(self._address.fullmatch(address))

    def fetch(self, address: str, message: Message, cap: int, read: Callable[[bytes], T]) -> T:
        client = self._client
        if not (found := self._address.fullmatch(address)):
            raise Unavailable(not_attached(client.forge))
        try:
            is_own = found[1] in self._in_thread(message.place.number) or found[1] in self._in_review(message)
        except Refused:
            is_own = False
        except ForgeError:
            raise Unavailable("Gitea did not answer") from None
        # A server may send on to its object storage, which is not given the token.
        allows = partial(is_secure, server=client.server)
        source = Source(client.forge, allows, client.credentials.token() if is_own else "")
        return read(download(f"{client.server}/attachments/{found[1]}", source, cap))

    def _assets_in_thread(self, number: int) -> set[str]:
        comments = self._client.whole(f"{self._reader.root}/issues/{number}/comments", Comment)
        return {asset.uuid for text in (self._reader.issue(number), *comments) for asset in text.assets or ()}

    def _in_review(self, message: Message) -> set[str]:
        comment = message.id.partition(":")[2]
        if message.kind == "review":
            reviews = (one for one in self._reader.summaries(message.place.number) if str(one.id) == comment)
            comment = next((one.note().node_id for one in reviews), "")
        return {one.uuid for one in self._reader.assets(comment)} if message.kind in ("review", "inline") else set()
