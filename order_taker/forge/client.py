"""One request at a time: sent once, never retried or slept on here, and its failure classified."""

import json
import re
from collections import deque
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import ClassVar, TypeVar

import msgspec
import requests
import structlog
from github import Github
from github.Requester import Requester
from msgspec import Struct

from order_taker import __version__
from order_taker.forge.credentials import Credentials
from order_taker.forge.errors import AllLimited, BadCredentials, Limited, Outage, OutOfReach, Refused
from order_taker.forge.limits import REST, Limits

T = TypeVar("T")
TIMEOUT_SECONDS = 15
# What a server, or its gateway, answers when it ends a slow request.
TIMED_OUT = (502, 504)
# What is answered for a whole repo when this address or this token is refused.
SHUT_OUT = (403, 404, 451)
IDLE_CONNECTIONS = 4
NEXT = re.compile(r'<([^>]+)>;\s*rel="next"')
REPO_ROOT = re.compile(r".*?/(?:repos/[^/]+/[^/]+|repositories/\d+)")
# The first half of an emoji with no second, or the reverse. JSON allows them; text does not.
HALF_EMOJI = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
log = structlog.get_logger()


class Response(Struct, frozen=True):
    status: int
    headers: dict[str, str]
    text: str
    # The forge's clock. Cursors never come from the local one.
    time: int
    forge: str

    @property
    def next(self) -> str:
        found = NEXT.search(self.headers.get("link", ""))
        return found[1] if found else ""

    def read(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(HALF_EMOJI.sub(lambda found: found[1] or r"\ufffd", self.text), type=kind)
        except msgspec.DecodeError as error:
            raise Outage(f"{self.forge}'s answer could not be read: {error}") from None


def items(response: Response, kind: type[T]) -> tuple[list[T], int]:
    """A page's items, less any that are malformed, and how many it held."""
    raw = [] if response.text.strip() == "null" else response.read(list[msgspec.Raw])
    decoded = []
    for item in raw:
        try:
            decoded.append(msgspec.json.decode(item, type=kind))
        except msgspec.DecodeError as error:
            log.warning("skipped a malformed item", kind=kind.__name__, error=str(error))
    return decoded, len(raw)


class Transport:
    """Each forge's client adds its own ways to this."""

    forge: ClassVar[str]
    accept: ClassVar[str] = "application/json"
    api_version: ClassVar[str | None] = None

    def __init__(self, api_url: str, credentials: Credentials, limits: Limits) -> None:
        self.api_url, self.credentials, self.limits = api_url, credentials, limits
        self._idle: deque[Requester] = deque(maxlen=IDLE_CONNECTIONS)
        self._repo_etags: dict[str, str] = {}
        self.answers = 0

    def reach(self, root: str) -> None:
        """Ask for a repo, which is free after the first time if it is public. Raises `Outage` unless it answers."""
        try:
            response = self._exchange("GET", root, None, conditional(self._repo_etags.get(root, "")))
        except Refused as refusal:
            raise refusal.of_repo(root.rpartition("/repos/")[2]) from None
        if response.status != 304:
            self._repo_etags[root] = response.headers.get("etag", "")

    def _send(self, method: str, path: str, body: object, headers: dict[str, str]) -> Response:
        try:
            return self._exchange(method, path, body, headers)
        except Refused as refusal:
            if refusal.status in SHUT_OUT:
                self._check_reach(path)
            raise

    def _check_reach(self, path: str) -> None:
        """Off a VPN, or with a token that lost its access, everything is refused. That is no word on one request."""
        try:
            self._reach_behind(path)
        except OutOfReach:
            raise
        except (Outage, Refused) as error:
            # An Enterprise Server with no rate limit answers 404.
            if isinstance(error, Refused) and error.status == 403:
                raise OutOfReach(str(error)) from None

    def _reach_behind(self, path: str) -> None:
        if (root := REPO_ROOT.match(path)) and path != root[0]:
            self.reach(root[0])

    def _resource(self, path: str) -> str:
        return REST

    def _pause(self, seconds: float) -> str:
        return f"{self.forge} asked for a pause of {seconds:.0f} s more"

    def _note_timeout(self, method: str, path: str) -> None:
        pass

    def _unreachable(self, error: Exception) -> Outage:
        return Outage(f"{self.forge} could not be reached at {self.api_url} ({type(error).__name__})")

    def _exchange(self, method: str, path: str, body: object, headers: dict[str, str]) -> Response:
        resource = self._resource(path)
        if wait := self.limits.wait_for(resource):
            raise self._limited(self._pause(wait))
        self.limits.spend()
        headers = {"Accept": self.accept, **headers}
        headers["Authorization"] = f"Bearer {self.credentials.token()}"
        requester = self._requester()
        try:
            status, received, text = requester.requestJson(method, path, None, headers, body)
        except requests.ReadTimeout:
            self._note_timeout(method, path)
            raise Outage(f"{self.forge} did not answer in {TIMEOUT_SECONDS} s") from None
        except (requests.RequestException, RuntimeError) as error:
            raise self._unreachable(error) from None
        finally:
            self._idle.append(requester)
        if status in TIMED_OUT:
            self._note_timeout(method, path)
        date = received.get("date")
        time = int(parsedate_to_datetime(date).timestamp() if date else self.limits.clock())
        return self._checked(resource, Response(status, received, text, time, self.forge))

    def _limited(self, message: str) -> Limited:
        return AllLimited(message) if self.limits.closed_for else Limited(message)

    def _checked(self, resource: str, response: Response) -> Response:
        status, headers = response.status, response.headers
        message = _message(response.text) if status >= 400 else ""
        spent = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
        # Writes that come too fast have also been seen to get a 422.
        slowed = "rate limit" in message.lower() or "submitted too quickly" in message
        limited = status == 429 or (status == 403 and spent) or (status in (403, 422) and slowed)
        self.limits.observe(resource, headers, response.time, limited)
        if limited:
            raise self._limited(f"{self.forge}'s rate limit was reached: {message}")
        if status == 401:
            self.credentials.renew()
            raise BadCredentials(
                f"{self.forge} refused the token from {self.credentials.source} ({message}). Put a valid one there."
            )
        if status >= 500 or status == 408:
            raise Outage(f"{self.forge} answered {status}")
        if status >= 400:
            raise Refused(self.forge, status, message)
        self.answers += 1
        return response

    def _requester(self) -> Requester:
        """One that no other thread is using, since a shared one can send one thread's request for another's."""
        with suppress(IndexError):
            return self._idle.pop()
        # PyGithub's own retries repeat a POST, and its throttles sleep inside the call.
        return Github(
            base_url=self.api_url,
            timeout=TIMEOUT_SECONDS,
            user_agent=f"order_taker/{__version__}",
            retry=None,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
            api_version=self.api_version,
        ).requester


def conditional(etag: str) -> dict[str, str]:
    return {"If-None-Match": etag} if etag else {}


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
