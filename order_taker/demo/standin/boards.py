"""Project boards, and what people do on them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from .clock import Clock
from .model import Account, Issue
from .reviews import Reviews
from .world import PERSON, Who, atomic

COLUMNS = ("Backlog", "Ready", "Running", "Blocked", "Done", "Failed")


@dataclass(eq=False)
class Option:
    id: str
    name: str
    color: str = "GRAY"
    description: str = ""


@dataclass(eq=False)
class Field:
    id: int
    name: str
    data_type: str = "single_select"
    options: list[Option] = field(default_factory=list)

    def option(self, name: str) -> Option:
        return next(option for option in self.options if option.name == name)


@dataclass(eq=False)
class Card:
    id: int
    issue: Issue | None
    """None for a draft."""
    created_at: int
    updated_at: int
    archived_at: int | None = None
    values: dict[int, str] = field(default_factory=dict)
    """Option ids, by field id."""


@dataclass(eq=False)
class StatusChange:
    id: int
    issue: Issue
    actor: Account | None
    at: int
    previous: str
    status: str
    automated: bool
    hidden: bool


@dataclass(eq=False)
class Board:
    id: int
    owner: Account
    number: int
    fields: list[Field] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    changes: list[StatusChange] = field(default_factory=list)
    workflows: dict[str, bool] = field(default_factory=dict)
    """Whether each built-in workflow is on. None of them runs."""
    writable: bool = True
    timeline_lags: bool = False
    """Changes of Status stay out of their issues' timelines until `catch_up`."""
    frozen: list[Card] | None = None
    """What the list of items shows, if not the cards as they are."""

    def named(self, name: str) -> Field:
        return next(one for one in self.fields if one.name == name)

    def card(self, issue: Issue) -> Card | None:
        return next((card for card in self.cards if card.issue is issue), None)

    def value(self, card: Card, of: Field) -> Option | None:
        return next((option for option in of.options if option.id == card.values.get(of.id)), None)

    def status(self, issue: Issue) -> str | None:
        option = (card := self.card(issue)) and self.value(card, self.named("Status"))
        return option.name if option else None

    def history(self, issue: Issue) -> list[str]:
        return [change.status for change in self.changes if change.issue is issue]

    def freeze(self) -> None:
        self.frozen = [replace(card, values=dict(card.values)) for card in self.cards]

    def catch_up(self) -> None:
        self.timeline_lags, self.frozen = False, None
        for change in self.changes:
            change.hidden = False


class Boards(Reviews):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.boards: list[Board] = []

    @atomic
    def add_board(self, owner: str, columns: Iterable[str] = COLUMNS, *, organization: bool = True) -> Board:
        account = self.account(owner)
        account.organization = organization
        board = Board(self.next_id(), account, 1 + sum(other.owner is account for other in self.boards))
        board.fields.append(Field(self.next_id(), "Title", "title"))
        self.add_field(board, "Status", columns)
        self.boards.append(board)
        return board

    @atomic
    def add_field(self, board: Board, name: str, options: Iterable[str]) -> Field:
        board.fields.append(Field(self.next_id(), name, options=[self.new_option(option) for option in options]))
        return board.fields[-1]

    def new_option(self, name: str, color: str = "GRAY", description: str = "") -> Option:
        return Option(f"{self.next_id():08x}", name, color, description)

    @atomic
    def add_card(self, board: Board, issue: Issue | None) -> Card:
        """Its card, which is added at the end if it has none. With no issue, a new draft."""
        if not (card := board.card(issue) if issue else None):
            card = Card(self.next_id(), issue, self.clock.now(), self.clock.now())
            board.cards.append(card)
        return card

    @atomic
    def move(
        self, board: Board, issue: Issue | None, column: str, *, by: Who = PERSON, automated: bool = False
    ) -> Card:
        return self.choose(board, issue, "Status", column, by=by, automated=automated)

    @atomic
    def choose(
        self, board: Board, issue: Issue | None, name: str, option: str, *, by: Who = PERSON, automated: bool = False
    ) -> Card:
        """Set one of a card's single-select fields."""
        card, chosen = self.add_card(board, issue), board.named(name)
        self.set_value(board, card, chosen, chosen.option(option), by, automated)
        return card

    @atomic
    def remove_card(self, board: Board, issue: Issue, *, by: Who = PERSON) -> None:
        """Its timeline shows that as a change with no Status."""
        board.cards = [card for card in board.cards if card.issue is not issue]
        now = self.clock.now()
        board.changes.append(
            StatusChange(self.next_id(), issue, self._who(by), now, "", "", False, board.timeline_lags)
        )

    def set_value(self, board: Board, card: Card, of: Field, option: Option, by: Who, automated: bool = False) -> None:
        before, now = board.value(card, of), self.clock.now()
        if option is before:
            return
        card.values[of.id], card.updated_at = option.id, now
        if of.name == "Status" and card.issue:
            names = before.name if before else "", option.name
            change = StatusChange(
                self.next_id(), card.issue, self._who(by), now, *names, automated, board.timeline_lags
            )
            board.changes.append(change)
