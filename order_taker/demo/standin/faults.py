"""Failures to order."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from http.client import responses

from .wire import Refused, Request, Response

When = str | Callable[[Request], bool]
"""A predicate, or a glob over `METHOD /path` such as `POST */comments`."""


def matches(when: When, request: Request) -> bool:
    return fnmatchcase(f"{request.method} {request.path}", when) if isinstance(when, str) else when(request)


@dataclass(eq=False)
class Fault:
    when: When
    status: int | None
    """None drops the connection."""
    times: float
    until: float
    applied: bool = False
    retry_after: int | None = None
    message: str | None = None
    hits: int = 0

    def clear(self) -> None:
        self.times = 0

    def strikes(self, request: Request, now: float) -> bool:
        struck = self.hits < self.times and now < self.until and matches(self.when, request)
        self.hits += struck
        return struck

    def response(self) -> Response | None:
        if self.status is None:
            return None
        limited = self.status == 429 or (self.status == 403 and self.retry_after is not None)
        usual = "You have exceeded a secondary rate limit." if limited else responses.get(self.status, "Error")
        response = Refused(self.status, self.message or usual).response()
        if self.retry_after is not None:
            response.headers["Retry-After"] = str(self.retry_after)
        return response
