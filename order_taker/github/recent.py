"""The issues and pull requests that changed last, in every repo that the token can see. An App may not ask."""

from datetime import datetime

from msgspec import Struct

from order_taker.github.client import Response
from order_taker.github.reads import items

# Each item holds its whole repo, so the page is small.
SIZE = 20
URL = f"/issues?filter=all&state=all&sort=updated&direction=desc&per_page={SIZE}"


class Home(Struct, frozen=True):
    id: int


class Change(Struct, frozen=True):
    id: int
    repository: Home
    updated_at: datetime
    # These tell apart two changes in one second.
    comments: int = 0
    state: str = ""

    @property
    def updated(self) -> int:
        return int(self.updated_at.timestamp())


def changes(response: Response) -> list[Change]:
    return items(response, Change)[0]
