"""GitHub's ways with a request: ETags, GraphQL, renamed repos and pages that time out."""

from typing import Any

from order_taker.forge.client import REPO_ROOT, Response, Transport, conditional
from order_taker.forge.credentials import Credentials
from order_taker.forge.errors import Outage, Refused
from order_taker.forge.limits import GRAPHQL, REST, Limits
from order_taker.github import enterprise
from order_taker.github.page_sizes import PageSizes

GRAPHQL_SPENT = "GitHub's GraphQL quota is spent"


class Client(Transport):
    forge, accept, api_version = "GitHub", "application/vnd.github+json", "2022-11-28"

    def __init__(self, api_url: str, credentials: Credentials, limits: Limits) -> None:
        super().__init__(api_url, credentials, limits)
        self._graphql_url = api_url.removesuffix("/v3") + "/graphql"
        # Known from the first answer on, if the server is an Enterprise Server.
        self.enterprise: enterprise.Version | None = None
        self.page_sizes = PageSizes(limits.clock)

    def get(self, path: str, etag: str = "", accept: str = "") -> Response:
        response = self._send("GET", path, None, {"Accept": accept or self.accept} | conditional(etag))
        self.page_sizes.note_next(path, response.next)
        return response

    def write(self, method: str, path: str, body: object = None) -> Response:
        response = self._send(method, path, body, {})
        moved_to = response.headers.get("location", "")
        # A renamed repo answers 307, which PyGithub neither follows nor raises.
        if response.status in (307, 308) and REPO_ROOT.sub("", moved_to, count=1) == REPO_ROOT.sub("", path, count=1):
            response = self._send(method, moved_to, body, {})
        if response.status >= 300:
            raise Refused(self.forge, response.status, "it has moved elsewhere")
        return response

    def graphql(self, document: str, **variables: object) -> Any:
        """The `data`, in which what could not be found is null."""
        response = self._send("POST", self._graphql_url, {"query": document, "variables": variables}, {})
        answer = response.read(dict[str, Any])
        errors = [error for error in answer.get("errors") or [] if error.get("type") != "NOT_FOUND"]
        if any(error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for error in errors):
            # Some points may be left, though too few for this query.
            self.limits.close(GRAPHQL, 0 if self.limits.wait_for(GRAPHQL) else 60)
            raise self._limited(GRAPHQL_SPENT)
        if any("secondary rate limit" in str(error.get("message")) for error in errors):
            self.limits.observe(GRAPHQL, response.headers, response.time, limited=True)
            raise self._limited("GitHub's secondary rate limit was reached")
        # A query that timed out on GitHub's side answers 200 all the same.
        if any(str(error.get("message")).startswith("Something went wrong") for error in errors):
            raise Outage("GitHub could not run a GraphQL query")
        if errors or not answer.get("data"):
            raise Refused(
                self.forge,
                response.status,
                "; ".join(str(error.get("message")) for error in answer.get("errors") or []),
            )
        return answer["data"]

    def _reach_behind(self, path: str) -> None:
        root = REPO_ROOT.match(path)
        if path == self._graphql_url:
            self._exchange("GET", "/rate_limit", None, {})
        # An App asks for its installation with a key that opens no repo.
        elif root and path != f"{root[0]}/installation":
            super()._reach_behind(path)

    def _resource(self, path: str) -> str:
        # A label or a branch may be named graphql too.
        return GRAPHQL if path == self._graphql_url else REST

    def _pause(self, seconds: float) -> str:
        return super()._pause(seconds) if self.limits.closed_for else GRAPHQL_SPENT

    def _note_timeout(self, method: str, path: str) -> None:
        if method == "GET" and "per_page=" in path:
            self.page_sizes.note_timeout(path)

    def _checked(self, resource: str, response: Response) -> Response:
        self.enterprise = enterprise.version_in(response.headers) or self.enterprise
        return super()._checked(resource, response)
