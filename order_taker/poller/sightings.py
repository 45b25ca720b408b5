"""What the hint has shown, and so what it has missed. Times are the forge's, and repos are ids."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from order_taker.forge.assumptions import HINT_GRACE, HINT_SIZE
from order_taker.forge.values import Change

# A repo whose change was missed is not left to the hint for this long after it.
DOUBT_SECONDS = 24 * 3600


class News(NamedTuple):
    repos: set[int]
    # More changed than one page holds, so any repo may have.
    overflowed: bool = False


class Sightings:
    def __init__(self, time: int) -> None:
        # What changed up to `_horizon` may never have been on a page that was read.
        self._horizon = self._newest = self._time = time
        self._page: frozenset[Change] = frozenset()
        self._shown: dict[int, int] = {}
        self._missed: dict[int, int] = {}

    def resume(self, time: int) -> None:
        """It cannot have missed what came and went while it was not read."""
        self._horizon = self._newest = self._time = time

    def see(self, page: Collection[Change] | None, time: int) -> News:
        """`page` is None when it has not changed."""
        before, self._time = self._time, time
        if page is None:
            return News(set())
        fresh = [change for change in page if change not in self._page and change.updated >= self._horizon]
        oldest = min((change.updated for change in page), default=0)
        overflowed = bool(fresh) and len(page) >= HINT_SIZE and oldest >= self._newest
        for change in sorted(fresh, key=lambda change: change.updated):
            # A date in the future would excuse every miss until then.
            repo, updated = change.repo, min(change.updated, time)
            self._judge(repo, updated, before)
            self._shown[repo] = max(updated, self._shown.get(repo, 0))
            self._newest = max(updated, self._newest)
        self._page = frozenset(page)
        if overflowed:
            self._horizon = min(oldest, time)
        return News({change.repo for change in fresh}, overflowed)

    def doubted(self, latest: Mapping[int, int]) -> set[int]:
        """`latest` is the last change that each repo's own list of issues has shown."""
        for repo, updated in latest.items():
            self._judge(repo, updated, self._time)
        self._missed = {repo: at for repo, at in self._missed.items() if at > self._time - DOUBT_SECONDS}
        return self._missed.keys() & latest.keys()

    def _judge(self, repo: int, updated: int, read_at: int) -> None:
        if max(self._horizon, self._shown.get(repo, 0)) < updated <= read_at - HINT_GRACE:
            self._missed[repo] = max(updated, self._missed.get(repo, 0))
