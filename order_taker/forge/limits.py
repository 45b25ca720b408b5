"""A forge's rate limits, obeyed for every request of the process at once. Nothing here sleeps.

On GitHub, REST and GraphQL each have a quota of their own, and the secondary limits cover both. Gitea has no limits,
though a proxy in front of it may.
"""

import threading
import time
from collections.abc import Callable, Mapping

from order_taker.pacing import Bucket, SteadyClock, backoff

# With the burst and the most that an active repo may borrow, no minute holds 600 requests.
REQUESTS_PER_SECOND = 8
BURST_SECONDS = 7
# As `x-ratelimit-resource` names them.
REST, GRAPHQL = "core", "graphql"
SECONDARY = ""


class Limits:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = SteadyClock(clock)
        self._closed_until: dict[str, float] = {}
        self.remaining: int | None = None
        self._requests = Bucket(1 / REQUESTS_PER_SECOND, most_debt=60, most_saved=BURST_SECONDS)
        self._silent_refusals = 0
        self._lock = threading.Lock()

    @property
    def closed_for(self) -> float:
        """How long the loops must wait, since they can do nothing without REST."""
        return self.wait_for(REST)

    def wait_for(self, resource: str) -> float:
        return max(0, *(self._closed_until.get(limit, 0) - self.clock() for limit in (resource, SECONDARY)))

    @property
    def debt(self) -> float:
        """How many seconds the requests so far are ahead of the steady rate."""
        with self._lock:
            return self._requests.debt(self.clock())

    def spend(self) -> None:
        with self._lock:
            self._requests.spend(self.clock())

    def observe(self, resource: str, headers: Mapping[str, str], server_time: int, limited: bool) -> None:
        """`resource` is the quota that the request was expected to count against."""
        remaining, retry_after = headers.get("x-ratelimit-remaining", ""), headers.get("retry-after", "")
        reset, resource = headers.get("x-ratelimit-reset", ""), headers.get("x-ratelimit-resource", resource)
        if remaining.isdigit() and resource == REST:
            self.remaining = int(remaining)
        if spent := remaining == "0" and reset.isdigit():
            self.close(resource, max(0, int(reset) - server_time) + 1)
        if retry_after.isdigit():
            self.close(SECONDARY, int(retry_after))
        elif limited and not spent:
            # With no word on how long, GitHub asks for a minute, and then for longer.
            self._silent_refusals += 1
            self.close(SECONDARY, 60 * backoff(self._silent_refusals, 60))
        else:
            self._silent_refusals = 0

    def close(self, limit: str, seconds: float) -> None:
        with self._lock:
            self._closed_until[limit] = max(self._closed_until.get(limit, 0), self.clock() + seconds)
