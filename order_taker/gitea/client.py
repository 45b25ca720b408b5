"""Gitea's ways with a request: numbered pages, scopes and redirects. It has no ETags."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import TypeVar

from msgspec import Struct

from order_taker.core.intake.activity import Account
from order_taker.forge.client import Response, Transport, items
from order_taker.forge.errors import BadCredentials, Outage, OutOfReach, Refused
from order_taker.gitea.credentials import API, SCOPES

T = TypeVar("T")
PAGE = 50
OF_AN_ISSUE = re.compile(r"(/repos/[^/]+/[^/]+/issues/\d+)/")
REQUIRED = re.compile(r"required scope\(s\), required=\[([^]]*)\]")


class Moved(OutOfReach):
    def __init__(self, server: str) -> None:
        super().__init__(
            f"Gitea at {server} answered with a redirect. "
            "Check that gitea.url is the server's own address, and that the config has the repo's present name."
        )


class LacksScope(BadCredentials):
    def __init__(self, source: str, scope: str) -> None:
        super().__init__(f"The token from {source} lacks the scope {scope}. Make one with {SCOPES}, and put it there.")
        self.scope = scope


class Settings(Struct):
    max_response_items: int = PAGE


class Client(Transport):
    forge = "Gitea"

    @property
    def server(self) -> str:
        return self.api_url.removesuffix(API)

    @cached_property
    def me(self) -> Account:
        return self.get("/user").read(Account)

    @cached_property
    def page_size(self) -> int:
        """A server cuts a larger `limit` to its own without a word, and a full page would pass for the last."""
        return min(PAGE, self.get("/settings/api").read(Settings).max_response_items)

    def get(self, path: str) -> Response:
        return self._ask("GET", path, None)

    def write(self, method: str, path: str, body: object = None) -> Response:
        return self._ask(method, path, body)

    def whole(self, path: str, kind: type[T]) -> list[T]:
        """A list that comes all at once when no page is asked for."""
        return items(self.get(path), kind)[0]

    def every(self, path: str, kind: type[T]) -> list[T]:
        return [item for _, listed in self.pages(path, kind) for item in listed]

    def pages(self, path: str, kind: type[T], most: int = PAGE) -> Iterator[tuple[int, list[T]]]:
        """Each with its time. They go by number, since some lists send no `Link`."""
        size = min(most, self.page_size)
        for number in count(1):
            response = self.get(f"{path}{'&' if '?' in path else '?'}limit={size}&page={number}")
            listed, held = items(response, kind)
            yield response.time, listed
            # Other people's drafts are taken out of a page of reviews after it is cut, so a short one may have a next.
            total = response.headers.get("x-total-count", "")
            if held < size and not (total.isdigit() and int(total) > number * size):
                return

    def _ask(self, method: str, path: str, body: object) -> Response:
        """What belongs to a deleted issue answers 500, and only the issue itself 404."""
        try:
            return self._send(method, path, body, {})
        except Outage as outage:
            if "answered 500" in str(outage) and (issue := OF_AN_ISSUE.match(path)):
                with suppress(Outage):
                    self._send("GET", issue[1], None, {})
            raise

    def _unreachable(self, error: Exception) -> Outage:
        # A renamed repo's `Location` is relative, which PyGithub raises for instead of following.
        return Moved(self.server) if "server redirected" in str(error) else super()._unreachable(error)

    def _checked(self, resource: str, response: Response) -> Response:
        if 300 <= response.status < 400:
            raise Moved(self.server)
        try:
            return super()._checked(resource, response)
        except Refused as refusal:
            if refusal.status == 403 and (required := REQUIRED.search(refusal.message)):
                self.credentials.renew()
                raise LacksScope(self.credentials.source, required[1]) from None
            raise


def since(time: float) -> str:
    return f"since={datetime.fromtimestamp(max(0, time), UTC):%Y-%m-%dT%H:%M:%SZ}"
