"""The route table, and what a route is given."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import unquote, urlencode

from .model import Account, Inline, Issue, Item, Pull, Repo, Review, thread_of
from .payloads import Payloads
from .site import Site
from .wire import Json, Refused, Request, Response, invalid, not_found

T = TypeVar("T")
ItemT = TypeVar("ItemT", bound=Item)
Handler = Callable[["Call"], Response]

REPO = re.compile(r"/(?:repos/(?P<name>[^/]+/[^/]+)|repositories/(?P<id>[0-9]+))(?P<rest>/.*|)")
PLACEHOLDERS = {
    "{login}": "(?P<login>[^/]+)",
    "{number}": "(?P<number>[0-9]+)",
    "{id}": "(?P<id>[0-9]+)",
    "{name}": "(?P<name>.+)",
}
COMMENT_BYTES = 262_144
TOO_LONG = "Body is too long (maximum is 65536 characters)"


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    pattern: re.Pattern[str]
    handler: Handler
    jwt: bool


ROUTES: list[Route] = []


def route(method: str, template: str, *, jwt: bool = False) -> Callable[[Handler], Handler]:
    """In a template `~` stands for the repo, by name or by id. `jwt` routes are for the App itself."""

    def register(handler: Handler) -> Handler:
        pattern = re.sub(r"\{\w+\}", lambda found: PLACEHOLDERS[found[0]], template)
        ROUTES.append(Route(method, template, re.compile(pattern), handler, jwt))
        return handler

    return register


def find(request: Request) -> tuple[Route, dict[str, str]]:
    under = REPO.fullmatch(request.path)
    path = f"~{under['rest']}" if under else request.path
    for candidate in ROUTES:
        if candidate.method == request.method and (found := candidate.pattern.fullmatch(path)):
            return candidate, {name: unquote(value) for name, value in found.groupdict().items()}
    raise not_found()


class Call:
    repo: Repo

    def __init__(self, site: Site, request: Request, args: dict[str, str], user: Account) -> None:
        self.site, self.request, self.args, self.user = site, request, args, user
        self.query = request.query
        self.show = Payloads(site, request)
        self._rest = ""
        if under := REPO.fullmatch(request.path):
            repo = site.names.get(under["name"].lower()) if under["name"] else site.repos.get(int(under["id"]))
            if repo is None or not repo.accessible:
                raise not_found()
            self.repo, self._rest = repo, under["rest"]
            if under["name"] and under["name"].lower() != repo.full_name.lower():
                raise self._moved(repo, self._rest)
            site.sync(repo)

    @property
    def body(self) -> Json:
        try:
            body = self.request.json or {}
        except ValueError:
            raise Refused(400, "Problems parsing JSON") from None
        if not isinstance(body, dict):
            raise Refused(422, "Invalid request.\n\nThe body is not an object.")
        return body

    def need(self, name: str, kind: type[T], within: Json | None = None) -> T:
        value = (self.body if within is None else within).get(name)
        if not isinstance(value, kind):
            raise Refused(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def comment_text(self, within: Json | None = None) -> str:
        """The limit is in bytes, whatever the message says."""
        text = self.need("body", str, within)
        if not text.strip():
            raise invalid("IssueComment", "Body cannot be blank", "body")
        if len(text.encode(errors="surrogatepass")) > COMMENT_BYTES:
            raise invalid("IssueComment", TOO_LONG, "body")
        return text

    def description(self) -> str | None:
        text = None if self.body.get("body") is None else self.need("body", str)
        if len(text or "") > 65_536:
            raise invalid("Issue", TOO_LONG, "body")
        return text

    def issue(self) -> Issue:
        number = int(self.args["number"])
        if number in self.repo.issues:
            return self.repo.issues[number]
        if number not in self.repo.departed:
            raise not_found()
        moved = self.repo.departed[number]
        if moved is None:
            raise Refused(410, "This issue was deleted")
        if not moved.repo.accessible:
            raise not_found()
        raise self._moved(moved.repo, self._rest.replace(self.args["number"], str(moved.number), 1))

    def pull(self) -> Pull:
        pull = self.repo.issues.get(int(self.args["number"]))
        if not isinstance(pull, Pull):
            raise not_found()
        return pull

    def item(self, kind: type[ItemT], identity: int | None = None) -> ItemT:
        item = self.site.items.get(int(self.args["id"]) if identity is None else identity)
        if not isinstance(item, kind) or thread_of(item).repo is not self.repo or not self.sees(item):
            raise not_found()
        return item

    def sees(self, item: Item) -> bool:
        review = item.review if isinstance(item, Inline) else item
        return not isinstance(review, Review) or review.state != "PENDING" or review.user is self.user

    def unlocked(self, issue: Issue) -> None:
        if issue.locked and not self.repo.can_push:
            raise Refused(403, "Unable to create comment because issue is locked.")

    def listed(self, items: Iterable[ItemT], *, direction: str = "asc", sortable: bool = True) -> list[ItemT]:
        """The items that show, after `since`, `sort` and `direction`."""
        since = self._since()
        shown = [item for item in items if not item.hidden and item.updated_at >= since and self.sees(item)]
        if not sortable:
            return sorted(shown, key=lambda item: item.id)
        updated = self.query.get("sort") == "updated"
        return sorted(
            shown,
            key=lambda item: (item.updated_at if updated else item.created_at, item.id),
            reverse=self.query.get("direction", direction) == "desc",
        )

    @property
    def page_size(self) -> int:
        return min(self._count("per_page", 30), 100)

    def page(
        self, items: Sequence[T], show: Callable[[T], Json], wrap: Callable[[list[Any]], object] = list
    ) -> Response:
        size, number = self.page_size, self._count("page", 1)
        payloads: list[Any] = [show(item) for item in items[(number - 1) * size : number * size]]
        if number == 1 and (injected := self.repo.injected.get(self._rest[1:])):
            self.request.faulted = True
            payloads[:0] = injected
        response = Response.of(wrap(payloads))
        last = -(-len(items) // size)
        pages = {"next": number + 1, "last": last} if number < last else {}
        pages |= {"prev": number - 1, "first": 1} if number > 1 else {}
        if pages:
            url = f"{self.show.api}/repositories/{self.repo.id}{self._rest}"
            response.headers["Link"] = ", ".join(
                f'<{url}?{urlencode(self.query | {"page": str(page)})}>; rel="{rel}"' for rel, page in pages.items()
            )
        return response

    def _count(self, name: str, default: int) -> int:
        value = self.query.get(name, "")
        return (value.isdecimal() and int(value)) or default

    def _since(self) -> float:
        if "since" not in self.query:
            return 0
        try:
            since = datetime.fromisoformat(self.query["since"])
        except ValueError:
            raise invalid("Issue", "The since parameter needs to be in ISO 8601 format", "since", "invalid") from None
        return since.replace(tzinfo=since.tzinfo or UTC).timestamp()

    def _moved(self, repo: Repo, rest: str) -> Refused:
        location = f"{self.show.api}/repositories/{repo.id}{rest}" + (f"?{urlencode(self.query)}" if self.query else "")
        return Refused(301 if self.request.method == "GET" else 307, "Moved Permanently", location=location)
