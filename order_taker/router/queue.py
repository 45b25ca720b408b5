"""The runs that wait for room in their pools."""

from collections import Counter
from collections.abc import Callable, Iterator

from order_taker.core.steps.pools import Pool, queue_order
from order_taker.core.values import Key


class Queue:
    def __init__(self, ready: Callable[[], list[Key]]) -> None:
        """`ready` gives the threads whose cards are in Ready, in the board's order."""
        self._ready = ready
        self._waiting: dict[Key, tuple[float, Pool]] = {}
        self._sizes: Counter[Pool] = Counter()
        # Each thread's place among its machine's of its kind, in order, and the board that this was worked out for.
        self._places: dict[Key, int] = {}
        self._board: list[Key] | None = None

    def __contains__(self, key: Key) -> bool:
        return key in self._waiting

    @property
    def pools(self) -> list[Pool]:
        return [pool for pool, size in self._sizes.items() if size]

    def put(self, key: Key, since: float, pool: Pool) -> None:
        if self._waiting.get(key) != (since, pool):
            self.remove(key)
            self._waiting[key], self._board = (since, pool), None
            self._sizes[pool] += 1

    def remove(self, key: Key) -> None:
        if found := self._waiting.pop(key, None):
            self._sizes[found[1]] -= 1
            self._board = None

    def place(self, key: Key) -> int:
        """Counting from one, or zero if it is not waiting."""
        return self._ordered().get(key, 0)

    def __iter__(self) -> Iterator[tuple[Key, Pool]]:
        return ((key, self._waiting[key][1]) for key in self._ordered())

    def _ordered(self) -> dict[Key, int]:
        if (board := self._ready()) != self._board:
            counts: Counter[tuple[str, bool]] = Counter()
            self._places, self._board = {}, board
            for key in queue_order({key: since for key, (since, _) in self._waiting.items()}, board):
                pool = self._waiting[key][1]
                counts[kind := (pool.machine, pool.is_agents)] += 1
                self._places[key] = counts[kind]
        return self._places
