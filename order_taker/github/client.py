"""One request at a time: sent once, never retried or slept on here, and its failure classified."""

import json
import re
import threading
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import msgspec
import requests
from github import Github
from github.Requester import Requester
from msgspec import Struct

from order_taker import __version__
from order_taker.github.credentials import Credentials
from order_taker.github.errors import BadCredentials, Limited, Outage, Refused
from order_taker.github.limits import Limits

T = TypeVar("T")
TIMEOUT_SECONDS = 15
NEXT = re.compile(r'<([^>]+)>;\s*rel="next"')
REPO_ROOT = re.compile(r".*?/(?:repos/[^/]+/[^/]+|repositories/\d+)")
# The first half of an emoji with no second, or the reverse. JSON allows them; text does not.
HALF_EMOJI = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class Response(Struct, frozen=True):
    status: int
    headers: dict[str, str]
    text: str
    # GitHub's clock. Cursors never come from the local one.
    time: int

    @property
    def next(self) -> str:
        found = NEXT.search(self.headers.get("link", ""))
        return found[1] if found else ""

    def read(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(HALF_EMOJI.sub(lambda found: found[1] or r"\ufffd", self.text), type=kind)
        except msgspec.DecodeError as error:
            raise Outage(f"GitHub's answer could not be read: {error}") from None


class Client:
    def __init__(self, api_url: str, credentials: Credentials, limits: Limits) -> None:
        self.api_url, self.credentials, self.limits = api_url, credentials, limits
        self._local = threading.local()

    def get(self, path: str, etag: str = "", accept: str = "application/vnd.github+json") -> Response:
        return self._send("GET", path, None, {"Accept": accept} | ({"If-None-Match": etag} if etag else {}))

    def write(self, method: str, path: str, body: object = None) -> Response:
        response = self._send(method, path, body, {})
        moved_to = response.headers.get("location", "")
        # A renamed repo answers 307, which PyGithub neither follows nor raises.
        if response.status in (307, 308) and REPO_ROOT.sub("", moved_to, count=1) == REPO_ROOT.sub("", path, count=1):
            response = self._send(method, moved_to, body, {})
        if response.status >= 300:
            raise Refused(response.status, "it has moved elsewhere")
        return response

    def graphql(self, document: str, **variables: object) -> Any:
        """The `data`, in which what could not be found is null."""
        url = self.api_url.removesuffix("/v3") + "/graphql"
        response = self._send("POST", url, {"query": document, "variables": variables}, {})
        answer = response.read(dict[str, Any])
        errors = [error for error in answer.get("errors") or [] if error.get("type") != "NOT_FOUND"]
        if any(error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for error in errors):
            self.limits.observe(response.headers, response.time, limited=True)
            raise Limited("GitHub's GraphQL quota is spent")
        # A query that timed out on GitHub's side answers 200 all the same.
        if any(str(error.get("message")).startswith("Something went wrong") for error in errors):
            raise Outage("GitHub could not run a GraphQL query")
        if errors or not answer.get("data"):
            raise Refused(response.status, "; ".join(str(error.get("message")) for error in answer.get("errors") or []))
        return answer["data"]

    def _send(self, method: str, path: str, body: object, headers: dict[str, str]) -> Response:
        if wait := self.limits.closed_for:
            raise Limited(f"GitHub asked for a pause of {wait:.0f} s more")
        self.limits.spend()
        headers = {"Accept": "application/vnd.github+json", **headers}
        headers["Authorization"] = f"Bearer {self.credentials.token()}"
        try:
            status, received, text = self._requester().requestJson(method, path, None, headers, body)
        except (requests.RequestException, RuntimeError) as error:
            raise Outage(f"GitHub could not be reached at {self.api_url} ({type(error).__name__})") from None
        date = received.get("date")
        time = int(parsedate_to_datetime(date).timestamp() if date else self.limits.clock())
        return self._checked(Response(status, received, text, time))

    def _checked(self, response: Response) -> Response:
        status, headers = response.status, response.headers
        message = _message(response.text) if status >= 400 else ""
        spent = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
        # Writes that come too fast have also been seen to get a 422.
        slowed = "rate limit" in message.lower() or "submitted too quickly" in message
        limited = status == 429 or (status == 403 and spent) or (status in (403, 422) and slowed)
        self.limits.observe(headers, response.time, limited)
        if limited:
            raise Limited(f"GitHub's rate limit was reached: {message}")
        if status == 401:
            self.credentials.renew()
            raise BadCredentials(
                f"GitHub refused the token from {self.credentials.source} ({message}). Put a valid one there."
            )
        if status >= 500 or status == 408:
            raise Outage(f"GitHub answered {status}")
        if status >= 400:
            raise Refused(status, message)
        return response

    def _requester(self) -> Requester:
        # A client that threads share can send one thread's request for another's.
        if not hasattr(self._local, "requester"):
            # PyGithub's own retries repeat a POST, and its throttles sleep inside the call.
            self._local.requester = Github(
                base_url=self.api_url,
                timeout=TIMEOUT_SECONDS,
                user_agent=f"order_taker/{__version__}",
                retry=None,
                lazy=True,
                seconds_between_requests=None,
                seconds_between_writes=None,
                api_version="2022-11-28",
            ).requester
        requester: Requester = self._local.requester
        return requester


def _message(text: str) -> str:
    try:
        answer = json.loads(text)
        details = [
            item if isinstance(item, str) else item.get("message") or json.dumps(item)
            for item in answer.get("errors", [])
        ]
        return "; ".join([answer["message"], *details])[:500]
    except (ValueError, KeyError, TypeError, AttributeError):
        return "no reason was given"
