"""A board, where a forge has them. Fields keep the names that GitHub's Projects give them."""

from datetime import datetime
from typing import Any, Protocol

from msgspec import Struct

from order_taker.config.settings import Board
from order_taker.core.ledger import Change
from order_taker.forge.board_layout import Field, Gap, Layout, Option
from order_taker.forge.errors import NoRoute, Refused

# So many timelines cost one point, even if both fragments are counted.
TIMELINES = 50


class Content(Struct, frozen=True):
    node_id: str = ""
    number: int = 0
    state: str = ""
    url: str = ""
    html_url: str = ""

    @property
    def repo(self) -> str:
        return "/".join(self.url.split("/")[-4:-2]).lower()


class Value(Struct, frozen=True):
    id: int
    value: Any = None


class Item(Struct, frozen=True):
    id: int
    content_type: str
    created_at: datetime
    updated_at: datetime
    archived_at: datetime | None = None
    # Null when the token may not see it.
    content: Content | None = None
    fields: tuple[Value, ...] = ()

    @property
    def updated(self) -> int:
        return int(self.updated_at.timestamp())

    def option(self, field: Field | None) -> str:
        """The id of the option that it has in a field."""
        value = next((one.value for one in self.fields if field and one.id == field.id), None)
        return str(value.get("id", "")) if isinstance(value, dict) else ""

    def has(self, field: Field | None, option: Option | None) -> bool:
        return option is not None and self.option(field) == option.id


class Project(Protocol):
    # Of the latest answer.
    time: int

    @property
    def is_held_back(self) -> bool:
        """Whether asking for timelines would fail at once, at no cost."""

    def layout(self) -> Layout: ...

    def items(self, layout: Layout) -> list[Item]:
        """In the board's order."""

    def item(self, item: int, layout: Layout) -> Item | None: ...

    def add(self, repo: str, number: int, is_pull: bool, layout: Layout) -> tuple[Item, bool]:
        """Its item, and whether that is new."""

    def choose(self, item: Item, field: Field, option: Option) -> Item: ...

    def timelines(self, nodes: list[str]) -> dict[str, list[Change]]:
        """Each issue's moves on this board and off it, oldest first."""

    def standing(self) -> tuple[bool, list[str]]:
        """Whether this account may write to the board, and the built-in workflows that are on."""

    def fill(self, gap: Gap) -> None: ...


def title(board: Board) -> str:
    return f"board {board.owner}/{board.number}"


def explain(board: Board, error: Exception, verb: str = "read") -> str:
    problem = f"The {title(board)} cannot be {verb}. {str(error).rstrip('.')}."
    if isinstance(error, Refused) and not isinstance(error, NoRoute):
        return f"{problem} Check board.owner and board.number, the token's project scope, and its access to the board."
    return problem
