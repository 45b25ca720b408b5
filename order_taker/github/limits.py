"""GitHub's rate limits, obeyed for every request of the process at once. Nothing here sleeps."""

import threading
import time
from collections.abc import Callable, Mapping

# With the burst and the most that an active repo may borrow, no minute holds 600 requests.
REQUESTS_PER_SECOND = 8
BURST_SECONDS = 7
FIRST_SILENT_WAIT = 60


class Limits:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.closed_until = 0.0
        self.remaining: int | None = None
        self._paid_until = 0.0
        self._silent_wait = FIRST_SILENT_WAIT
        self._lock = threading.Lock()

    @property
    def closed_for(self) -> float:
        return max(0, self.closed_until - self.clock())

    @property
    def debt(self) -> float:
        """How many seconds the requests so far are ahead of the steady rate."""
        with self._lock:
            # The cap is for a clock that was set back.
            self._paid_until = min(self._paid_until, self.clock() + 60)
            return self._paid_until - self.clock()

    def spend(self) -> None:
        with self._lock:
            self._paid_until = max(self._paid_until, self.clock() - BURST_SECONDS) + 1 / REQUESTS_PER_SECOND

    def observe(self, headers: Mapping[str, str], server_time: int, limited: bool) -> None:
        remaining, retry_after = headers.get("x-ratelimit-remaining", ""), headers.get("retry-after", "")
        reset = headers.get("x-ratelimit-reset", "")
        if remaining.isdigit() and headers.get("x-ratelimit-resource", "core") == "core":
            self.remaining = int(remaining)
        if retry_after.isdigit():
            self._close(int(retry_after))
        elif remaining == "0" and reset.isdigit():
            self._close(max(0, int(reset) - server_time) + 1)
        elif limited:
            self._close(self._silent_wait)
            self._silent_wait = min(2 * self._silent_wait, 3600)
        else:
            self._silent_wait = FIRST_SILENT_WAIT

    def _close(self, seconds: float) -> None:
        with self._lock:
            self.closed_until = max(self.closed_until, self.clock() + seconds)
