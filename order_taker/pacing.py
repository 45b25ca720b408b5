"""How long to wait: after failures, and to keep to a rate."""

import heapq
import itertools
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

K = TypeVar("K")
LONGEST_REST = 300


def backoff(failures: int, ceiling: float) -> float:
    """Seconds to wait after so many failures in a row: one, then twice as long each time."""
    return min(ceiling, 2.0 ** min(failures - 1, 30)) if failures else 0


@dataclass
class Bucket:
    """Keeps to one use every `interval` seconds. Its owner decides how far ahead of that a use may go."""

    interval: float
    # The furthest ahead that it can be, which bounds the harm of a clock that was set back.
    most_debt: float
    # How many seconds of idleness may be made up for later.
    most_saved: float = 0
    _paid_until: float = -math.inf

    def debt(self, now: float) -> float:
        """How many seconds the uses so far are ahead of the steady rate."""
        self._paid_until = min(max(self._paid_until, now - self.most_saved), now + self.most_debt)
        return self._paid_until - now

    def spend(self, now: float) -> None:
        self._paid_until = now + self.debt(now) + self.interval


class Allowance:
    """At most `uses` in any stretch of `seconds`."""

    def __init__(self, uses: int, seconds: float) -> None:
        self._times: deque[float] = deque(maxlen=uses)
        self._seconds = seconds

    def wait(self, now: float) -> float:
        return max(0, self._times[0] + self._seconds - now) if len(self._times) == self._times.maxlen else 0

    def spend(self, now: float) -> None:
        self._times.append(now)


@dataclass
class Retry:
    """The back-off of one thing that may keep failing. Its times are a `SteadyClock`'s."""

    failures: int = 0
    not_before: float = -math.inf
    answers: int | None = None

    def fail(self, now: float, ceiling: float, took: float = 0, answers: int | None = None) -> None:
        """A try that hung held up whatever was behind it, so the wait grows with the seconds that it `took`.

        `answers` counts the requests of any kind that have succeeded. While it stands still the network is at fault,
        and a long wait would only outlast that.
        """
        took = took if answers != self.answers else 0
        self.failures, self.answers = self.failures + 1, answers
        self.not_before = now + min(backoff(self.failures, ceiling) * max(1, took), max(ceiling, LONGEST_REST))


class SteadyClock:
    """A clock that carries on from where it was when the machine's is set back."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._last, self._lost = clock, -math.inf, 0.0
        self._lock = threading.Lock()

    def __call__(self) -> float:
        with self._lock:
            now = self._clock()
            self._lost, self._last = self._lost + max(0, self._last - now), now
            return now + self._lost


class Turns(Generic[K]):
    """Numbers the work of several lines so that they take turns, however much one of them has waiting."""

    def __init__(self) -> None:
        self._served = 1
        self._last: dict[K, int] = {}

    def next(self, line: K) -> int:
        self._last[line] = max(self._served, self._last.get(line, 0) + 1)
        return self._last[line]

    def serve(self, turn: int) -> None:
        self._served = max(self._served, turn)


class Agenda(Generic[K]):
    """Things in the order of a number, such as a time. No operation looks at them all."""

    def __init__(self) -> None:
        self._ranks: dict[K, float] = {}
        self._heap: list[tuple[float, int, K]] = []
        self._order = itertools.count()

    def put(self, thing: K, rank: float) -> None:
        """In place of the rank that it had. An infinite one takes it off."""
        if rank == math.inf:
            self._ranks.pop(thing, None)
        elif self._ranks.get(thing) != rank:
            self._ranks[thing] = rank
            heapq.heappush(self._heap, (rank, next(self._order), thing))

    def rank(self, thing: K) -> float:
        return self._ranks.get(thing, math.inf)

    @property
    def lowest(self) -> float:
        while self._heap and self._ranks.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    @property
    def first(self) -> K:
        assert self.lowest < math.inf
        return self._heap[0][2]

    def take(self, up_to: float = math.inf) -> Iterator[K]:
        """Take them off one at a time, the lowest first."""
        while math.inf > self.lowest <= up_to:
            thing = heapq.heappop(self._heap)[2]
            del self._ranks[thing]
            yield thing
