"""GitHub's JSON, decoded at the edge into the core's terms. Fields keep GitHub's names."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from order_taker.core.intake.activity import NOBODY, Account, Note, Subject
from order_taker.core.values import MessageKind, Place, Pull
from order_taker.forge import values

LABELLING: dict[str, MessageKind] = {"labeled": "labeled", "unlabeled": "unlabeled"}
ASSIGNING: dict[str, MessageKind] = {"assigned": "assigned", "unassigned": "unassigned"}
NumberedUrl = Annotated[str, Meta(pattern=r"/\d{1,12}$")]


def _seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def _number(url: str) -> int:
    return int(url.rpartition("/")[2])


class Source(Struct):
    id: int


class Repository(Struct):
    id: int
    full_name: str
    default_branch: str = ""
    created_at: datetime | None = None
    private: bool = True
    permissions: dict[str, bool] | None = None
    # Of a fork that is read by itself: the repo that all its family was forked from.
    source: Source | None = None
    archived: bool = False
    has_issues: bool = True
    has_pull_requests: bool = True

    def repository(self) -> values.Repository:
        return values.Repository(
            id=self.id,
            full_name=self.full_name,
            default_branch=self.default_branch,
            created=_seconds(self.created_at) if self.created_at else 0,
            private=self.private,
            may_push=(self.permissions or {}).get("push"),
            source=self.source.id if self.source else 0,
            archived=self.archived,
            has_issues=self.has_issues,
            has_pull_requests=self.has_pull_requests,
        )


class Activity(Struct):
    activity_type: str
    after: str
    actor: Account | None = None


class Written(Struct, kw_only=True):
    id: int
    node_id: str
    html_url: str
    user: Account | None = None
    body: str | None = None

    @property
    def author(self) -> Account:
        return self.user or NOBODY


class Dated(Written, kw_only=True):
    created_at: datetime
    updated_at: datetime

    @property
    def updated(self) -> int:
        return _seconds(self.updated_at)


class IssueComment(Dated, kw_only=True):
    issue_url: NumberedUrl

    def note(self) -> Note:
        return Note(
            kind="comment",
            id=self.id,
            node_id=self.node_id,
            place=Place(_number(self.issue_url)),
            author=self.author,
            at=_seconds(self.created_at),
            url=self.html_url,
            body=self.body or "",
            maybe_edited=self.updated_at != self.created_at,
        )


class Review(Written, kw_only=True):
    pull_request_url: NumberedUrl
    state: str
    submitted_at: datetime | None = None
    commit_id: str | None = None

    def note(self) -> Note | None:
        """None for a draft, which only its author can see."""
        if self.state == "PENDING" or not self.submitted_at:
            return None
        return Note(
            kind="review",
            id=self.id,
            node_id=self.node_id,
            place=Place(_number(self.pull_request_url)),
            author=self.author,
            at=_seconds(self.submitted_at),
            url=self.html_url,
            body=self.body or "",
            title={"APPROVED": "Approved", "CHANGES_REQUESTED": "Changes requested"}.get(self.state, ""),
            review=self.id,
            commit=self.commit_id or "",
            # A review has no `updated_at` to tell by.
            maybe_edited=bool(self.body),
        )


class InlineComment(Dated, kw_only=True):
    pull_request_url: NumberedUrl
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    commit_id: str = ""
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    start_line: int | None = None
    original_start_line: int | None = None
    side: str | None = None
    start_side: str | None = None
    subject_type: str | None = None
    diff_hunk: str | None = None

    @property
    def number(self) -> int:
        return _number(self.pull_request_url)

    def note(self, submitted: int = 0, commit: str = "") -> Note:
        """A drafted comment keeps its draft's `created_at`, but is said when its review is submitted."""
        # `line` is null once the lines have changed. A comment on a whole file can claim line 1.
        first, last = (self.start_line, self.line) if self.line else (self.original_start_line, self.original_line)
        first, last = (0, 0) if self.subject_type == "file" else (first or 0, last or 0)
        side = (self.side or "") if last else ""
        start_side = self.start_side if first and self.start_side and self.start_side != side else ""
        return Note(
            kind="inline",
            id=self.id,
            node_id=self.node_id,
            place=Place(self.number, self.in_reply_to_id or self.id),
            author=self.author,
            at=submitted or _seconds(self.created_at),
            url=self.html_url,
            body=self.body or "",
            review=self.pull_request_review_id or 0,
            commit=commit,
            path=self.path,
            line=last,
            start_line=first if first != last or start_side else 0,
            side=side,
            start_side=start_side,
            lines_outdated=bool(last and not self.line),
            hunk=self.diff_hunk or "",
            maybe_edited=self.updated_at != self.created_at,
        )


class Label(Struct):
    name: str = ""


class IssueEvent(Struct):
    id: int
    event: str
    created_at: datetime
    actor: Account | None = None
    label: Label | None = None
    assignee: Account | None = None
    # For an assignment, `actor` has been seen to name the assignee.
    assigner: Account | None = None

    def note(self, subject: Subject) -> Note | None:
        if (kind := LABELLING.get(self.event)) and self.label:
            title, author = self.label.name, self.actor
        elif (kind := ASSIGNING.get(self.event)) and self.assignee:
            title, author = self.assignee.login, self.assigner or self.actor
        else:
            return None
        return Note(
            kind=kind,
            id=self.id,
            node_id="",
            place=Place(subject.number),
            author=author or NOBODY,
            at=_seconds(self.created_at),
            url=f"{subject.opening.url}#event-{self.id}",
            body="",
            title=title,
        )


class Opening(Dated, kw_only=True):
    number: int
    title: str
    closed_at: datetime | None = None
    state: str = "open"
    labels: list[Label | str] = []
    assignees: list[Account] | None = None
    draft: bool | None = None

    def _subject(self, is_pull: bool, merged: bool, pull: Pull | None) -> Subject:
        note = Note(
            kind="pull" if is_pull else "issue",
            # Among the issues a pull request has a second id, under which it must not be heard again.
            id=0 if is_pull and not pull else self.id,
            node_id=self.node_id,
            place=Place(self.number),
            author=self.author,
            at=_seconds(self.created_at),
            url=self.html_url,
            body=self.body or "",
            title=self.title,
            maybe_edited=self.updated_at != self.created_at,
        )
        closed_at = _seconds(self.closed_at or self.updated_at) if self.state == "closed" else None
        labels = frozenset((label if isinstance(label, str) else label.name).casefold() for label in self.labels)
        assignees = frozenset(account.login.casefold() for account in self.assignees or [])
        return Subject(note, self.updated, closed_at, merged, pull, labels, assignees, self.draft if is_pull else None)


class PullOfIssue(Struct):
    merged_at: datetime | None = None


class Issue(Opening, kw_only=True):
    repository_url: str
    pull_request: PullOfIssue | None = None

    def subject(self) -> Subject:
        return self._subject(
            self.pull_request is not None, bool(self.pull_request and self.pull_request.merged_at), None
        )


class Side(Struct):
    ref: str
    sha: str = ""
    # Null when the fork was deleted.
    repo: Repository | None = None


class PullRequest(Opening, kw_only=True):
    head: Side
    base: Side
    merged_at: datetime | None = None

    def pull(self) -> Pull:
        fork = not (self.head.repo and self.base.repo and self.head.repo.id == self.base.repo.id)
        head_repo = self.head.repo.full_name.lower() if fork and self.head.repo else ""
        return Pull(self.number, self.html_url, self.head.ref, self.base.ref, self.author.login, fork, head_repo)

    def subject(self) -> Subject:
        subject = self._subject(True, self.merged_at is not None, self.pull())
        return replace(subject, head=self.head.sha, base=self.base.sha)
