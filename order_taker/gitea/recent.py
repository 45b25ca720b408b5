"""The issues and pull requests that changed in the last few seconds, in every repo that the token can see."""

from order_taker.forge.assumptions import HINT_GRACE, HINT_SIZE
from order_taker.forge.errors import Outage
from order_taker.forge.values import Change, Glance
from order_taker.gitea.client import Client, since
from order_taker.gitea.payloads import Issue

MAX_PAGES = 4


class Hint:
    is_charged = False

    def __init__(self, client: Client) -> None:
        self._client, self._last = client, 0

    def read(self, memo: str) -> Glance:
        """It cannot be sorted by change, so all that changed since the last read is read."""
        start = (self._last or self._client.get("/version").time) - HINT_GRACE
        found: list[Issue] = []
        for page, (time, listed) in enumerate(
            self._client.pages(f"/repos/issues/search?state=all&{since(start)}", Issue)
        ):
            self._last = self._last if page else time
            found += listed
            if page == MAX_PAGES:
                raise Outage("too much changed at once")
        latest = sorted(found, key=lambda one: one.updated, reverse=True)[:HINT_SIZE]
        changes = [Change(one.id, one.repository.id, one.updated, one.comments, one.state) for one in latest]
        return Glance(changes, self._last, memo)
