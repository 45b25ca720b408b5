"""The issues and pull requests that changed last, in every repo that the token can see. An App may not ask."""

from datetime import datetime

from msgspec import Struct

from order_taker.forge.assumptions import HINT_SIZE
from order_taker.forge.client import Response, items
from order_taker.forge.values import Change, Glance
from order_taker.github.client import Client

URL = f"/issues?filter=all&state=all&sort=updated&direction=desc&per_page={HINT_SIZE}"


class Home(Struct, frozen=True):
    id: int


class Listed(Struct, frozen=True):
    id: int
    repository: Home
    updated_at: datetime
    comments: int = 0
    state: str = ""


def changes(response: Response) -> list[Change]:
    return [
        Change(one.id, one.repository.id, int(one.updated_at.timestamp()), one.comments, one.state)
        for one in items(response, Listed)[0]
    ]


class Hint:
    is_charged = True

    def __init__(self, client: Client) -> None:
        self._client = client

    def read(self, memo: str) -> Glance:
        response = self._client.get(URL, memo)
        if response.status == 304:
            return Glance(None, response.time, memo)
        return Glance(changes(response), response.time, response.headers.get("etag", ""))
