"""Reads what GitHub knows of a commit's checks. A check run and a commit status both become a `Check`."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from order_taker.forge.api import Attempt
from order_taker.forge.client import Response
from order_taker.forge.downloads import Source, Unavailable, download_tail, is_secure
from order_taker.forge.errors import Limited, Outage, Refused
from order_taker.forge.values import RED, Check, ChecksPage, Job, PullState
from order_taker.github.credentials import server_url
from order_taker.github.pages import read_page
from order_taker.github.reads import Reader

REQUIRED = """
query Checks($id: ID!, $c: String) {
  node(id: $id) {
    ... on PullRequest {
      headRefOid
      statusCheckRollup {
        contexts(first: 100, after: $c) {
          pageInfo { hasNextPage endCursor }
          nodes {
            ... on CheckRun { name isRequired(pullRequestId: $id) }
            ... on StatusContext { context isRequired(pullRequestId: $id) }
          }
        }
      }
    }
  }
}
"""


class Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None = None
    output: Output | None = None


class CheckRuns(Struct):
    check_runs: list[CheckRun]


class Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None


class Statuses(Struct):
    statuses: list[Status]


class Jobs(Struct):
    jobs: list[Job]


class Steps(Struct):
    steps: list[object] | None = None


class Comparison(Struct):
    status: str


class Listing(NamedTuple):
    url: str
    # The checks on one page that are red or still running.
    read: Callable[[Response], list[Check]]


def _runs(response: Response) -> list[Check]:
    return [
        Check(run.id, run.name, "red" if run.conclusion else "running", _summary(run.output or Output()), is_run=True)
        for run in response.read(CheckRuns).check_runs
        if run.conclusion in (None, *RED)
    ]


def _summary(output: Output) -> str:
    return "\n".join(filter(None, (output.title, output.summary or output.text)))


def _statuses(response: Response) -> list[Check]:
    # The combined state is no use: it is "pending" when there are no statuses at all.
    return [
        Check(status.id, status.context, "red" if status.state in RED else "running", status.description or "")
        for status in response.read(Statuses).statuses
        if status.state in ("pending", *RED)
    ]


class Checks:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._client, self._root = reader, reader.client, reader.root

    def pull_state(self, number: int, memo: str) -> tuple[PullState | None, str]:
        response = self._client.get(f"{self._root}/pulls/{number}", memo)
        return (None, memo) if response.status == 304 else (response.read(PullState), response.headers.get("etag", ""))

    def pages(
        self, head: str, before: dict[str, ChecksPage], attempt: Attempt, shorten: Callable[[str], str]
    ) -> dict[str, ChecksPage]:
        """Each page holds the total, so a list that grows past a full last page changes that page too."""

        def keep(listing: Listing, response: Response) -> ChecksPage:
            return ChecksPage([replace(one, summary=shorten(one.summary)) for one in listing.read(response)])

        pages, walked = dict(before), []
        for listing in self._listings(head):
            url = listing.url
            while url:
                read = partial(read_page, self._client, pages, url, partial(keep, listing))
                if attempt(url, read) is None:
                    break
                walked.append(url)
                url = pages[url].next
        return {url: pages[url] for url in walked}

    def _listings(self, ref: str) -> list[Listing]:
        lists = {f"/commits/{quote(ref)}/check-runs": _runs, f"/commits/{quote(ref)}/status": _statuses}
        return [Listing(self._reader.first_page(path), read) for path, read in lists.items()]

    def red_names(self, ref: str) -> set[str]:
        names: set[str] = set()
        for listing in self._listings(ref):
            url = listing.url
            while url:
                try:
                    response = self._client.get(url)
                except Refused:
                    break
                names |= {check.name for check in listing.read(response) if check.state == "red"}
                url = response.next
        return names

    def required_names(self, pull: PullState, red: Collection[Check]) -> set[str]:
        names: set[str] = set()
        after = None
        while True:
            try:
                node = self._client.graphql(REQUIRED, id=pull.node_id, c=after)["node"]
            except Refused:
                return set()
            if not node or not node.get("statusCheckRollup"):
                return names
            if node.get("headRefOid", pull.head.sha) != pull.head.sha:
                raise Outage("the pull request's head has just moved")
            page: dict[str, Any] = node["statusCheckRollup"]["contexts"]
            names |= {one.get("name") or one["context"] for one in page["nodes"] if one and one.get("isRequired")}
            if not page.get("pageInfo", {}).get("hasNextPage"):
                return names
            after = page["pageInfo"]["endCursor"]

    def is_behind(self, commit: str, other: str) -> bool:
        url = f"{self._root}/compare/{other}...{commit}?per_page=1"
        return self._client.get(url).read(Comparison).status == "behind"

    def job(self, identity: int) -> Job:
        return self._client.get(f"{self._root}/actions/jobs/{identity}").read(Job)

    def jobs(self, run: int, most: int) -> list[Job]:
        listed: list[Job] = []
        url = f"{self._root}/actions/runs/{run}/jobs?per_page=100"
        while url and len(listed) < most:
            response = self._client.get(url)
            listed, url = listed + response.read(Jobs).jobs, response.next
        return listed

    def job_log(self, job: int, cap: int) -> str:
        source = Source(self._client.forge, partial(is_secure, server=server_url(self._client.api_url)))
        try:
            address = self._client.get(f"{self._root}/actions/jobs/{job}/logs").headers.get("location", "")
            return download_tail(address, source, cap).decode(errors="replace")
        except Limited:
            raise
        except (Refused, Outage, Unavailable):
            return ""

    def never_started(self, job: int) -> bool:
        """A job that got no runner, as when an account's minutes are spent, fails with no steps."""
        try:
            return self._client.get(f"{self._root}/actions/jobs/{job}").read(Steps).steps == []
        except Refused:
            return False
