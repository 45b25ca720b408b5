"""Reads from one repo."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any, TypeVar
from urllib.parse import quote

import structlog
from msgspec.structs import replace

from order_taker.core.intake.activity import NOBODY, Account, Note, Subject
from order_taker.core.values import Place
from order_taker.forge.client import items
from order_taker.forge.errors import Refused
from order_taker.forge.values import GONE, Links, Repository, ReviewThread, Said
from order_taker.github import documents, payloads
from order_taker.github.client import Client
from order_taker.github.payloads import (
    Activity,
    InlineComment,
    Issue,
    IssueComment,
    IssueEvent,
    PullRequest,
    Review,
)

T = TypeVar("T")
PAGE = 100
log = structlog.get_logger()


def account(client: Client, login: str = "") -> Account:
    """With no login, the daemon's own."""
    login = login or client.credentials.login()
    return client.get(f"/users/{quote(login)}" if login else "/user").read(Account)


class Reader:
    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name, self.root = client, name, f"/repos/{name}"

    def first_page(self, path: str) -> str:
        url = self.root + path
        return f"{url}{'&' if '?' in path else '?'}per_page={self.client.page_sizes.of(url)}"

    def every(self, path: str, kind: type[T]) -> Iterator[T]:
        url = self.first_page(path)
        while url:
            response = self.client.get(url)
            yield from items(response, kind)[0]
            url = response.next

    def reach(self) -> None:
        self.client.reach(self.root)

    def repository(self) -> Repository:
        return self.client.get(self.root).read(payloads.Repository).repository()

    def pull(self, number: int) -> Subject:
        return self.client.get(f"{self.root}/pulls/{number}").read(PullRequest).subject()

    def locate(self, number: int) -> tuple[str, Subject]:
        """One that was transferred answers from where it is now."""
        issue = self.client.get(f"{self.root}/issues/{number}").read(Issue)
        return "/".join(issue.repository_url.split("/")[-2:]), issue.subject()

    def open_subjects(self) -> list[Subject]:
        return [issue.subject() for issue in self.every("/issues?state=open&sort=created&direction=asc", Issue)]

    def subjects_since(self, start: float) -> list[Subject]:
        path = f"/issues?state=all&since={datetime.fromtimestamp(start, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return [issue.subject() for issue in self.every(path, Issue)]

    def pulls_from(self, head: str, fork: str = "") -> list[Subject]:
        # GitHub ignores a head that lacks its owner.
        label = quote(f"{(fork or self.name).partition('/')[0]}:{head}", safe="")
        pulls = self.every(f"/pulls?state=all&head={label}", PullRequest)
        return [pull.subject() for pull in pulls if pull.head.ref == head and pull.pull().fork == bool(fork)]

    def subject(self, number: int) -> Subject:
        issue = self.client.get(f"{self.root}/issues/{number}").read(Issue)
        return self.pull(number) if issue.pull_request else issue.subject()

    def is_deleted(self, number: int) -> bool:
        """A 404 may only be a new issue, or lost access."""
        try:
            self.client.get(f"{self.root}/issues/{number}")
        except Refused as refusal:
            return refusal.status == 410
        return False

    def comments(self, number: int) -> list[Note]:
        return [comment.note() for comment in self.every(f"/issues/{number}/comments", IssueComment)]

    def posted_at(self, place: Place) -> list[Note]:
        if place.review_thread:
            return [comment.note() for comment in self.inline_comments(place.number)]
        return self.comments(place.number)

    def said_on(self, subject: Subject, most: int) -> Said:
        comments = list(islice(self.every(f"/issues/{subject.number}/comments", IssueComment), most + 1))
        reviews, inline = [], []
        if subject.pull:
            reviews = list(islice(self.every(f"/pulls/{subject.number}/reviews", Review), most + 1))
            inline = list(islice(self.every(f"/pulls/{subject.number}/comments", InlineComment), most + 1))
        notes = [one.note() for one in comments[:most]] + review_notes(reviews[:most], inline[:most])
        return Said(notes, max(len(comments), len(reviews), len(inline)) <= most)

    def diff(self, number: int) -> str:
        return self.client.get(f"{self.root}/pulls/{number}", accept="application/vnd.github.diff").text

    def acts(self, subject: Subject) -> list[Note]:
        return [
            note
            for event in self.every(f"/issues/{subject.number}/events", IssueEvent)
            if (note := event.note(subject))
        ]

    def links(self, repo_id: int, number: int) -> Links:
        owner, name = self.name.split("/")
        try:
            issue = (
                self.client.graphql(documents.LINKS, owner=owner, name=name, number=number)["repository"] or {}
            ).get("issue")
        except Refused as refusal:
            # An Enterprise Server before 3.17 may have no sub-issues, and work must start there all the same.
            log.warning("could not look for linked branches and sub-issues", number=number, error=str(refusal))
            issue = None

        def here(node: dict[str, Any] | None) -> bool:
            return node is not None and node["repository"]["databaseId"] == repo_id

        links, children = (issue["linkedBranches"]["nodes"], issue["subIssues"]["nodes"]) if issue else ([], [])
        closers = ((issue or {}).get("closedByPullRequestsReferences") or {}).get("nodes") or []
        return Links(
            [link["ref"]["name"] for link in links if link and here(link["ref"])],
            [
                (one["number"], (one["author"] or {}).get("databaseId") or 0)
                for one in children
                if here(one) and one["state"] == "OPEN"
            ],
            sum(one["state"] == "OPEN" for one in children if one and not here(one)),
            issue["parent"]["number"] if issue and here(issue.get("parent")) else 0,
            [one["author"]["login"] for one in closers if one and one["state"] == "OPEN" and one["author"]],
        )

    def is_fixed(self, subject: Subject) -> bool:
        """Whether a pull request or a commit closed an issue. REST calls one that was closed by hand completed too."""
        try:
            node = self.client.graphql(documents.CLOSER, id=subject.opening.node_id)["node"] or {}
        except Refused as refusal:
            log.warning("could not ask what closed an issue", number=subject.number, error=str(refusal))
            return False
        closers = [(event or {}).get("closer") or {} for event in node.get("timelineItems", {}).get("nodes", [])]
        return any(closer.get("__typename") in ("PullRequest", "Commit") for closer in closers)

    def pushes(self, branch: str) -> list[tuple[Account, str]]:
        """Who moved a branch to which commit, newest first. A commit's own author is whatever its maker typed."""
        history = self.every(f"/activity?ref={quote(f'refs/heads/{branch}', safe='')}", Activity)
        try:
            since_made = takewhile(lambda one: one.activity_type != "branch_deletion", history)
            return [(one.actor or NOBODY, one.after) for one in since_made]
        except Refused as refusal:
            log.warning("could not ask who pushed to a linked branch", branch=branch, error=str(refusal))
            return []

    def inline_comments(self, number: int) -> list[InlineComment]:
        return list(self.every(f"/pulls/{number}/comments", InlineComment))

    def reviews(self, number: int) -> list[Note]:
        return review_notes(list(self.every(f"/pulls/{number}/reviews", Review)), self.inline_comments(number))

    def review_threads(self, number: int) -> list[ReviewThread]:
        node, after = self.pull(number).opening.node_id, None
        found: list[ReviewThread] = []
        while True:
            page = self.client.graphql(documents.THREADS, id=node, c=after)["node"]["reviewThreads"]
            found += [
                ReviewThread(one["id"], int(first["fullDatabaseId"]), one["isResolved"], one["isOutdated"])
                for one in page["nodes"]
                for first in one["comments"]["nodes"][:1]
            ]
            if not page["pageInfo"]["hasNextPage"]:
                return found
            after = page["pageInfo"]["endCursor"]

    def with_editors(self, notes: Sequence[Note]) -> list[Note]:
        """REST names no editor. The text is read again with them, so that no edit can slip in between."""
        doubtful = [note for note in notes if note.maybe_edited]
        checked: dict[str, Note] = {}
        for start in range(0, len(doubtful), PAGE):
            batch = doubtful[start : start + PAGE]
            nodes = self.client.graphql(documents.EDITORS, ids=[note.node_id for note in batch])["nodes"]
            found = {node["id"]: node for node in nodes if node}
            checked |= {note.key: _checked(note, found.get(note.node_id)) for note in batch}
        return [checked.get(note.key, note) for note in notes]


def review_notes(reviews: list[Review], comments: list[InlineComment]) -> list[Note]:
    """Submitted reviews and their inline comments. A comment is held back until its review shows."""
    summaries = {note.id: note for review in reviews if (note := review.note())}
    notes = list(summaries.values())
    for comment in comments:
        if summary := summaries.get(comment.pull_request_review_id or 0):
            notes.append(comment.note(summary.at, summary.commit))
        elif not comment.pull_request_review_id:
            notes.append(comment.note())
    return notes


def _checked(note: Note, node: dict[str, Any] | None) -> Note:
    if not node:
        return replace(note, unchecked=GONE)
    edits = node.get("userContentEdits") or {"nodes": [], "totalCount": 0}
    if edits["totalCount"] > len(edits["nodes"]):
        return replace(note, unchecked="it was edited too many times to check by whom")
    editors = [edit and edit["editor"] for edit in edits["nodes"]] + ([node["editor"]] if node["lastEditedAt"] else [])
    renames = [
        item for item in node.get("timelineItems", {}).get("nodes", []) if item.get("__typename") == "RenamedTitleEvent"
    ]
    return replace(
        note,
        body=node["body"] or "",
        title=node.get("title") or note.title,
        editors=tuple(map(_who, editors)),
        # A new title replaces the old one whole, so only the last renaming matters.
        renamed_by=_who(renames[-1]["actor"]) if renames else None,
    )


def _who(actor: dict[str, Any] | None) -> Account:
    return Account(actor["login"], actor.get("databaseId") or 0) if actor else NOBODY
