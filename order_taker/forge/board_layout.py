"""A board's fields and columns, found by their names in any letter case."""

from typing import NamedTuple

from msgspec import Struct

from order_taker.config.settings import Board
from order_taker.core.values import Column
from order_taker.errors import Problem

# Each column's colour and description, for when it is created.
COLUMNS: dict[Column, tuple[str, str]] = {
    "ready": ("GREEN", "A person said go"),
    "running": ("YELLOW", "A run has it"),
    "blocked": ("ORANGE", "It waits for a person"),
    "review": ("BLUE", "Its pull request is open"),
    "done": ("PURPLE", "Its pull request is open, or merged"),
    "failed": ("RED", "It ended with no pull request"),
}


class Text(Struct, frozen=True):
    raw: str


class Option(Struct, frozen=True):
    # Empty until it is created.
    id: str
    name: Text
    color: str = "GRAY"
    description: Text | None = None


REQUIRED = Option("", Text("Required"), "BLUE", Text("Show real output from before and after the change"))
DEEP = Option("", Text("Deep"), "BLUE", Text("Review it in depth"))


class Field(Struct, frozen=True):
    id: int
    name: str
    data_type: str
    node_id: str = ""
    options: tuple[Option, ...] = ()


class Gap(NamedTuple):
    """The options that a field lacks. With no field, it lacks itself too."""

    name: str
    field: Field | None
    options: list[Option]


def _find(field: Field | None, name: str) -> Option | None:
    options = field.options if field else ()
    return next((option for option in options if option.name.raw.casefold() == name.casefold()), None)


class Layout:
    def __init__(self, board: Board, fields: list[Field]) -> None:
        self.names: dict[Column, str] = {
            column: name for column in COLUMNS if (name := getattr(board.statuses, column))
        }
        self._fields = {field.name.casefold(): field for field in fields}
        self.status, self.evidence, self.review = map(self._fields.get, ("status", "evidence", "review"))
        self.required, self.deep = _find(self.evidence, REQUIRED.name.raw), _find(self.review, DEEP.name.raw)
        # Other states may share a column. Nothing is ever written to Ready, so no write of ours is a go.
        self.clashes = [
            column
            for column, name in self.names.items()
            if column != "ready" and name.casefold() == self.names["ready"].casefold()
        ]
        self.options: dict[Column, Option] = {
            column: option
            for column, name in self.names.items()
            if column not in self.clashes and (option := _find(self.status, name))
        }

    @property
    def wanted(self) -> str:
        """The ids of the fields to read."""
        return ",".join(str(field.id) for field in (self.status, self.evidence, self.review) if field)

    def columns(self, option: str) -> list[Column]:
        return [column for column, known in self.options.items() if known.id == option]

    def gaps(self) -> list[Gap]:
        if self.clashes:
            raise Problem(f"The board {self.fault}")
        for field in (self.status, self.evidence, self.review):
            if field and field.data_type != "single_select":
                raise Problem(f"The board's field {field.name} is not a single select. Rename it, and try again.")
        columns: dict[str, Option] = {}
        for column, name in self.names.items():
            color, description = COLUMNS[column]
            description = "It is merged" if column == "done" and "review" in self.names else description
            columns.setdefault(name.casefold(), Option("", Text(name), color, Text(description)))
        wanted = [
            Gap("Status", self.status, list(columns.values())),
            Gap("Evidence", self.evidence, [REQUIRED]),
            Gap("Review", self.review, [DEEP]),
        ]
        return [
            gap._replace(options=lacking)
            for gap in wanted
            if (lacking := [option for option in gap.options if not _find(gap.field, option.name.raw)])
        ]

    @property
    def fault(self) -> str:
        """What keeps a column from working, as the end of a sentence about the board."""
        if self.clashes:
            state, name = self.clashes[0].title(), self.names["ready"]
            return f"has {name} as the column for both Ready and {state}. Give {state} another in board.statuses."
        if missing := dict.fromkeys(name for column, name in self.names.items() if column not in self.options):
            fix = "Run `order_taker board setup`, or name your own columns in board.statuses."
            return f"has no Status column named {', '.join(missing)}. {fix}"
        return ""
