"""Requests, responses and refusals."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Kind = Literal["rest", "graphql", "git", "file"]


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, payload: object, status: int = 200) -> "Response":
        return cls(status, json.dumps(payload).encode(), {"Content-Type": "application/json; charset=utf-8"})


@dataclass
class Request:
    """One entry of the request log."""

    method: str
    path: str
    """Without the query, and without Enterprise Server's prefix."""
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """Names are in lower case."""
    body: bytes = field(default=b"", repr=False)
    kind: Kind = "rest"
    prefix: str = ""
    time: float = 0.0
    """Arrival by the machine's clock, so that it compares with the client's own times."""
    response: Response | None = field(default=None, repr=False)
    status: int = 0
    """0 when the connection was dropped."""
    charged: bool = False
    faulted: bool = False
    """The answer was made wrong on purpose."""

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None


class Refused(Exception):
    """GitHub would not do this. Over HTTP it becomes the response."""

    def __init__(self, status: int, message: str, *errors: Json | str, location: str | None = None) -> None:
        super().__init__(f"{status} {message} {list(errors) or ''}".strip())
        self.status, self.message, self.errors, self.location = status, message, errors, location

    def response(self) -> Response:
        payload: Json = {
            "message": self.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": str(self.status),
        }
        if self.errors:
            payload["errors"] = self.errors
        response = Response.of(payload, self.status)
        if self.location:
            response.headers["Location"] = self.location
        return response


def not_found() -> Refused:
    return Refused(404, "Not Found")


def invalid(resource: str, message: str, field: str | None = None, code: str = "custom") -> Refused:
    error = {"resource": resource, "code": code, "message": message} | ({"field": field} if field else {})
    return Refused(422, "Validation Failed", error)


def unprocessable(message: str) -> Refused:
    """The review endpoints give their errors as plain strings."""
    return Refused(422, "Unprocessable Entity", message)
