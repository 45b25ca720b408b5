"""How far each card has been read and written: the board's cursor, which its reader and its writer share."""

from itertools import pairwise

from msgspec import Struct

from order_taker.core.intake.activity import Account
from order_taker.core.values import Key

# How long a list or a timeline may take to show a change.
LAG = 60
# A write takes effect within this many seconds of the read that cleared it.
WRITE_SECONDS = 30
KEPT_SECONDS = 86_400


class Change(Struct, frozen=True):
    """A change of Status, from an issue's timeline. A removal from the board has no Status."""

    id: str
    by: Account
    at: int
    status: str
    # It had no Status before.
    first: bool = False
    automated: bool = False

    def is_to(self, name: str) -> bool:
        return self.status.casefold() == name.casefold()


class Track(Struct, omit_defaults=True):
    """One card. Times are GitHub's, but for `retry`."""

    item: int = 0
    # The item's greatest `updated_at`, read or written.
    updated: int = 0
    # Its `updated_at` when its stay in Ready was last accounted for. Zero once it has left.
    taken: int = 0
    # When we added it to the board, and when our latest writes began, with their columns' names.
    added: int = 0
    writes: list[tuple[int, str]] = []
    # When to read its timeline once more, for a move to Ready that no list showed.
    audit: int = 0
    # Its issue's node id; when it was seen to have left its column while work was under way; and that it is gone.
    node: str = ""
    left: int = 0
    gone: bool = False
    # Moves up to this time put it in a backlog, and are no go.
    unheard_until: int = 0
    # Its `updated_at` when it was last found to have left.
    departed: int = 0
    # Why its last move was not made.
    trouble: str = ""
    failures: int = 0
    retry: float = 0

    def follow(self, item: int) -> None:
        """A card that is removed and added again is another item."""
        if item != self.item:
            self.item, self.updated, self.taken = item, 0, 0
        self.gone = False

    def recover(self) -> None:
        self.trouble, self.failures, self.retry = "", 0, 0

    def wrote_since(self, time: int) -> bool:
        return any(at > time for at, _ in self.writes)

    def is_automated(self, change: Change, me: Account) -> bool:
        """A workflow may give a card that we add its first Status in our name."""
        return change.automated or (change.first and change.by.id == me.id and 0 <= change.at - self.added <= LAG)

    def overwritten(self, timeline: list[Change], ready: str, me: Account) -> list[Change]:
        """The moves to Ready that a write of ours came straight after. GitHub has no write-if-unchanged."""
        return [change for change, after in pairwise(timeline) if change.is_to(ready) and self.is_ours(after, me)]

    def is_ours(self, change: Change, me: Account) -> bool:
        """The account does not tell, since a person may share it."""
        return change.by.id == me.id and any(
            at <= change.at <= at + WRITE_SECONDS and change.is_to(name) for at, name in self.writes
        )


class Ledger(Struct, omit_defaults=True):
    tracks: dict[int, dict[int, Track]] = {}
    # After an outage no move is tried until then, since one that hangs keeps replies waiting.
    down_until: float = 0
    # The repos whose cards have been read. Then the items that stood in Ready at first, too many to start, and when.
    repos: list[str] = []
    backlog: dict[int, int] = {}

    def track(self, card: Key) -> Track:
        return self.tracks.setdefault(card.repo, {}).setdefault(card.number, Track())

    def all(self) -> dict[Key, Track]:
        return {Key(repo, number): track for repo, tracks in self.tracks.items() for number, track in tracks.items()}

    def forget(self, card: Key, now: int) -> None:
        """For a card that is off the board, unless it may only have been missed between two pages."""
        track = self.track(card)
        if not (
            track.taken
            or track.trouble
            or track.left
            or track.unheard_until
            or track.wrote_since(now - KEPT_SECONDS)
            or track.added > now - LAG
        ):
            del self.tracks[card.repo][card.number]
