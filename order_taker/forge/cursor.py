"""How far a repo's lists have been read."""

from typing import Literal

from msgspec import Struct

from order_taker.core.intake.activity import Note
from order_taker.forge.values import Page

Feed = Literal["issues", "comments", "inline", "pulls"]
# Lists lag, so an item can appear behind others that are newer.
OVERLAP = 15 * 60
DEEP_OVERLAP = 24 * 3600


class FeedPage(Page, frozen=True):
    oldest: int = 0


class Cursor(Struct):
    """How far one repo has been read. It is stored only together with the events that it accounts for."""

    # The keys of these two are the forge's own.
    pages: dict[str, FeedPage] = {}
    # The greatest `updated_at` seen in each feed.
    newest: dict[str, int] = {}
    # When each pull request last changed, for a day.
    pulls: dict[int, int] = {}
    # What was listed for each number that could not be judged yet. The lists move on without it.
    postponed: dict[int, list[Note]] = {}
    # Texts that have changed, and whose editors are not known yet.
    edits: list[Note] = []

    def copy(self) -> "Cursor":
        return Cursor(dict(self.pages), dict(self.newest), dict(self.pulls), dict(self.postponed), list(self.edits))
