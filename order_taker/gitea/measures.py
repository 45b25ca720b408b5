"""What order_taker assumes of Gitea, each beside a way to see whether it is so."""

import time

from order_taker.core.intake.activity import Account, Note
from order_taker.forge.assumptions import HINT_GRACE, LISTED_WITHIN
from order_taker.forge.cursor import Cursor
from order_taker.forge.errors import Refused
from order_taker.forge.measures import HINT, LISTED, PAUSE, REVIEW, WITHOUT, Seen, eventually
from order_taker.gitea.feeds import Feeds
from order_taker.gitea.reads import Reader
from order_taker.gitea.recent import Hint

EDIT = "An edit shows"


class Measures:
    assumptions: tuple[str, ...] = (LISTED, EDIT, REVIEW, HINT)

    def __init__(self, reader: Reader) -> None:
        self._reader, self._opened = reader, 0

    def at_rest(self) -> dict[str, Seen]:
        return {}

    def after_opening(self, number: int) -> dict[str, Seen]:
        began, hint, issue = time.monotonic(), Hint(self._reader.client), self._reader.issue(number)
        self._opened = issue.subject().opening.at
        try:
            while not any(change.id == issue.id for change in hint.read("").changes or ()):
                if time.monotonic() - began > HINT_GRACE:
                    return {HINT: Seen(False, f"It did not show the issue in {HINT_GRACE:g} s. {WITHOUT}")}
                time.sleep(PAUSE)
        except Refused as refusal:
            return {HINT: Seen(False, f"{refusal}. {WITHOUT}")}
        return {HINT: Seen(True, f"It showed the issue after {time.monotonic() - began:.1f} s.")}

    def after_commenting(self, comment: int) -> dict[str, Seen]:
        began, reads = time.monotonic(), list[float]()

        def is_listed() -> bool:
            reads.append(time.monotonic() - began)
            return any(one.id == comment for one in Feeds(self._reader, Cursor()).comments(self._opened, False))

        if not eventually(is_listed):
            return {LISTED: Seen(False, f"It was still not listed after {reads[-1]:.0f} s.")}
        return {LISTED: Seen(reads[-1] <= LISTED_WITHIN, f"Listed after {reads[-1]:.1f} s, at read {len(reads)}.")}

    def after_editing(self, edited: Note, me: Account) -> dict[str, Seen]:
        if edited.untouched:
            return {EDIT: Seen(False, "The edited comment's `updated_at` is still its `created_at`.")}
        return {EDIT: Seen(True, "The edited comment's `updated_at` moved. Gitea names no editor.")}
