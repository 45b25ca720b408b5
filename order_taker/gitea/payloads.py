"""Gitea's JSON, decoded at the edge into the core's terms. Fields keep Gitea's names, and an empty list may be null."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from order_taker.core.intake.activity import NOBODY, Account, Note, Subject
from order_taker.core.values import MessageKind, Place, Pull
from order_taker.forge import values
from order_taker.gitea.uploads import Asset, attached

NUMBER = r"/(\d{1,12})(?:#.*)?$"
NumberedUrl = Annotated[str, Meta(pattern=NUMBER)]
# A draft is a pull request whose title begins so.
DRAFT, DRAFT_PREFIX = "WIP: ", re.compile(r"^(?:WIP:|\[WIP\])\s*", re.IGNORECASE)
STATES = {"APPROVED": "Approved", "REQUEST_CHANGES": "Changes requested", "COMMENT": ""}


def seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def _number(url: str) -> int:
    return int(re.findall(NUMBER, url)[0])


def with_assets(note: Note, assets: Sequence[Asset]) -> Note:
    untouched = note.untouched and not any(asset.came_after(note.at) for asset in assets)
    return replace(note, attached=attached(note.body, assets, note.url), untouched=untouched)


class Home(Struct):
    id: int
    full_name: str = ""


class Owner(Struct):
    visibility: str = ""


class Repository(Struct):
    id: int
    full_name: str
    owner: Owner
    created_at: datetime
    html_url: str = ""
    default_branch: str = ""
    private: bool = True
    permissions: dict[str, bool] | None = None
    parent: Home | None = None
    archived: bool = False
    has_issues: bool = True
    has_pull_requests: bool = True

    def repository(self) -> values.Repository:
        return values.Repository(
            id=self.id,
            full_name=self.full_name,
            default_branch=self.default_branch,
            created=seconds(self.created_at),
            # A private organization's repos are hidden too, whatever they say of themselves.
            private=self.private or self.owner.visibility != "public",
            may_push=(self.permissions or {}).get("push"),
            source=self.parent.id if self.parent else 0,
            archived=self.archived,
            has_issues=self.has_issues,
            has_pull_requests=self.has_pull_requests,
        )


class Written(Struct, kw_only=True):
    id: int
    html_url: NumberedUrl
    created_at: datetime
    updated_at: datetime
    user: Account | None = None
    body: str = ""
    assets: list[Asset] | None = None
    # What was migrated from another forge stands under the name of whoever migrated it.
    original_author: str = ""

    @property
    def updated(self) -> int:
        return seconds(self.updated_at)

    def _note(self, kind: MessageKind) -> Note:
        untouched = self.updated_at == self.created_at
        note = Note(
            kind=kind,
            id=self.id,
            node_id="",
            place=Place(_number(self.html_url)),
            author=Account(self.original_author, 0) if self.original_author else self.user or NOBODY,
            at=seconds(self.created_at),
            url=self.html_url,
            body=self.body,
            maybe_edited=not untouched,
            untouched=untouched,
        )
        return with_assets(note, self.assets or ())


class Comment(Written, kw_only=True):
    def note(self) -> Note:
        return self._note("comment")


class Review(Struct, kw_only=True):
    id: int
    state: str
    pull_request_url: NumberedUrl
    # When its draft was begun. It was submitted at `updated_at`, unless it has been dismissed since.
    submitted_at: datetime
    updated_at: datetime
    html_url: str = ""
    user: Account | None = None
    body: str = ""
    commit_id: str = ""
    comments_count: int = 0
    dismissed: bool = False

    @property
    def is_submitted(self) -> bool:
        """The list also has drafts, and requests for a review."""
        return self.state in STATES

    @property
    def at(self) -> int:
        return seconds(self.submitted_at if self.dismissed else self.updated_at)

    def note(self) -> Note:
        """An edit changes the comment that shows it on the page, and never this text."""
        return Note(
            kind="review",
            id=self.id,
            # That comment, which is what takes a reaction.
            node_id=self.html_url.partition("#issuecomment-")[2],
            place=Place(_number(self.pull_request_url)),
            author=self.user or NOBODY,
            at=self.at,
            url=self.html_url,
            body=self.body,
            attached=attached(self.body, (), self.html_url),
            title=STATES[self.state],
            review=self.id,
            commit=self.commit_id,
            untouched=True,
        )


class InlineComment(Written, kw_only=True):
    """A push that outdates one moves its `updated_at`, as an edit does."""

    pull_request_review_id: int = 0
    path: str = ""
    # Its line in the new code, or else in the old.
    position: int = 0
    original_position: int = 0
    diff_hunk: str = ""
    resolver: Account | None = None

    @property
    def spot(self) -> tuple[str, int, int]:
        return self.path, self.position, self.original_position

    def note(self, review: Review, first: int) -> Note:
        note, line = self._note("inline"), self.position or self.original_position
        return replace(
            note,
            place=Place(note.place.number, first),
            at=max(note.at, review.at),
            # A reply on the page is filed under the review that it answers, however much later it comes.
            review=review.id if note.at <= seconds(review.updated_at) and self.user == review.user else 0,
            commit=review.commit_id,
            path=self.path,
            line=line,
            side="RIGHT" if self.position else "LEFT" if line else "",
            hunk=self.diff_hunk,
        )


class Label(Struct):
    id: int
    name: str


class Opening(Written, kw_only=True):
    number: int
    title: str
    state: str = "open"
    closed_at: datetime | None = None
    labels: list[Label] | None = None
    assignees: list[Account] | None = None

    def _subject(self, kind: MessageKind, merged: bool = False, draft: bool | None = None) -> Subject:
        return Subject(
            replace(self._note(kind), title=DRAFT_PREFIX.sub("", self.title) if draft else self.title),
            self.updated,
            seconds(self.closed_at or self.updated_at) if self.state == "closed" else None,
            merged,
            labels=frozenset(label.name.casefold() for label in self.labels or ()),
            assignees=frozenset(account.login.casefold() for account in self.assignees or ()),
            draft=draft,
        )


class PullOfIssue(Struct):
    merged: bool = False
    draft: bool = False


class Issue(Opening, kw_only=True):
    repository: Home
    comments: int = 0
    pull_request: PullOfIssue | None = None

    def subject(self) -> Subject:
        if not (pull := self.pull_request):
            return self._subject("issue")
        listed = self._subject("pull", pull.merged, pull.draft)
        # Among the issues a pull request has a second id, under which it must not be heard again.
        return replace(listed, opening=replace(listed.opening, id=0))


class Side(Struct):
    # The branch. `ref` becomes refs/pull/N/head once that is deleted. One that was pushed by AGit has none.
    label: str = ""
    sha: str = ""
    repo: Home | None = None


class PullRequest(Opening, kw_only=True):
    head: Side
    base: Side
    merged: bool = False
    draft: bool = False
    # False for a conflict, for a draft, and while it is being worked out.
    mergeable: bool = False
    merge_base: str = ""

    def subject(self) -> Subject:
        head, subject = self.head, self._subject("pull", self.merged, self.draft)
        is_here = bool(head.repo and self.base.repo and head.repo.id == self.base.repo.id)
        fork = head.repo.full_name.lower() if head.repo and not is_here else ""
        author, elsewhere = subject.opening.author.login, not (is_here and head.label)
        pull = Pull(self.number, self.html_url, head.label, self.base.label, author, elsewhere, fork)
        return replace(subject, pull=pull, head=head.sha, base=self.base.sha)


class TimelineEntry(Struct, kw_only=True):
    id: int
    type: str
    created_at: datetime
    html_url: str = ""
    user: Account | None = None
    # Of a label: "1" if it was put on, and empty if it was taken off.
    body: str = ""
    label: Label | None = None
    assignee: Account | None = None
    removed_assignee: bool = False
    # What mentions this issue, and whether that says it closes it.
    ref_issue: Issue | None = None
    ref_action: str = ""

    def act(self, number: int) -> Note | None:
        kind: MessageKind
        if self.type == "label" and self.label:
            kind, title = "labeled" if self.body else "unlabeled", self.label.name
        elif self.type == "assignees" and self.assignee:
            kind, title = "unassigned" if self.removed_assignee else "assigned", self.assignee.login
        else:
            return None
        return Note(
            kind=kind,
            id=self.id,
            node_id="",
            place=Place(number),
            author=self.user or NOBODY,
            at=seconds(self.created_at),
            url=self.html_url,
            body="",
            title=title,
        )

    @property
    def closer(self) -> Issue | None:
        """The pull request that says it closes this issue."""
        return self.ref_issue if self.type == "pull_ref" and self.ref_action == "closes" else None
