"""What the stand-in remembers. Payloads are rendered afresh, so a change to a field shows at once."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from .git import Bare
from .wire import Json


@dataclass(eq=False)
class Account:
    id: int
    login: str
    organization: bool = False

    @property
    def type(self) -> str:
        return "Organization" if self.organization else "Bot" if self.login.endswith("[bot]") else "User"


@dataclass(eq=False)
class Label:
    id: int
    name: str
    color: str = "ededed"
    description: str = ""


@dataclass(eq=False)
class Reaction:
    id: int
    user: Account
    content: str
    created_at: int


class Push(NamedTuple):
    id: int
    branch: str
    before: str
    after: str
    actor: Account
    at: int


class Edit(NamedTuple):
    editor: Account | None
    at: int


@dataclass(eq=False, kw_only=True)
class Item:
    """Something that a person wrote."""

    typename: ClassVar[str]
    node_prefix: ClassVar[str]

    id: int
    user: Account | None
    body: str | None
    created_at: int
    updated_at: int
    via_api: bool = False
    hidden: bool = False
    edits: list[Edit] = field(default_factory=list, repr=False)
    reactions: list[Reaction] = field(default_factory=list, repr=False)
    corruption: Json = field(default_factory=dict, repr=False)

    @property
    def node_id(self) -> str:
        return f"{self.node_prefix}_{self.id}"


@dataclass(eq=False, kw_only=True)
class Issue(Item):
    typename = "Issue"
    node_prefix = "I"

    repo: Repo = field(repr=False)
    number: int
    title: str
    state: str = "open"
    state_reason: str | None = None
    closed_at: int | None = None
    locked: bool = False
    comments: list[Comment] = field(default_factory=list, repr=False)
    labels: list[Label] = field(default_factory=list, repr=False)
    assignees: list[Account] = field(default_factory=list, repr=False)
    events: list[Event] = field(default_factory=list, repr=False)
    parent: Issue | None = field(default=None, repr=False)
    closer: Issue | None = field(default=None, repr=False)
    sub_issues: list[Issue] = field(default_factory=list, repr=False)
    linked_branches: list[tuple[Repo, str]] = field(default_factory=list, repr=False)


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    typename = "PullRequest"
    node_prefix = "PR"

    pull_id: int
    """`/pulls` and `/issues` give one pull request different ids."""
    source: Repo = field(repr=False)
    head: str
    base: str
    head_sha: str
    base_sha: str
    draft: bool = False
    maintainer_can_modify: bool = False
    requested: list[str] = field(default_factory=list)
    """Who is asked for a review: logins, and teams as `org/team`."""
    merged_at: int | None = None
    merged_by: Account | None = None
    merge_sha: str | None = None
    reviews: list[Review] = field(default_factory=list, repr=False)
    inline: list[Inline] = field(default_factory=list, repr=False)

    @property
    def merged(self) -> bool:
        return self.merged_at is not None


@dataclass(eq=False, kw_only=True)
class Comment(Item):
    typename = "IssueComment"
    node_prefix = "IC"

    issue: Issue = field(repr=False)


@dataclass(eq=False, kw_only=True)
class Review(Item):
    typename = "PullRequestReview"
    node_prefix = "PRR"

    pull: Pull = field(repr=False)
    commit_id: str
    state: str = "PENDING"
    submitted_at: int | None = None

    @property
    def comments(self) -> list[Inline]:
        return [comment for comment in self.pull.inline if comment.review is self]


class Note(NamedTuple):
    """An inline comment to be. Without a path or a line it takes the first in the diff."""

    body: str
    path: str | None = None
    line: int | None = None
    side: str = "RIGHT"
    start_line: int | None = None


class Place(NamedTuple):
    path: str
    line: int
    side: str
    position: int
    hunk: str
    commit_id: str
    start_line: int | None = None


@dataclass(eq=False, kw_only=True)
class Inline(Item):
    typename = "PullRequestReviewComment"
    node_prefix = "PRRC"

    review: Review = field(repr=False)
    place: Place = field(repr=False)
    reply_to: Inline | None = field(default=None, repr=False)
    resolved: bool = False
    outdated: bool = False


@dataclass(eq=False)
class Event:
    id: int
    name: str
    actor: Account | None
    created_at: int
    label: Label | None = None
    assignee: Account | None = None
    rename: tuple[str, str] | None = None


@dataclass(eq=False, kw_only=True)
class Check:
    """A check run or, when `legacy`, a commit status."""

    id: int
    sha: str
    name: str
    result: str | None
    created_at: int
    summary: str | None = None
    log: str | None = None
    required: bool = False
    legacy: bool = False
    started: bool = True
    """False for a job that got no runner, and so has no steps."""


@dataclass(eq=False, kw_only=True)
class Repo:
    id: int
    owner: Account
    name: str
    default_branch: str
    git: Bare = field(repr=False)
    created_at: int
    pushed_at: int
    private: bool = False
    parent: Repo | None = field(default=None, repr=False)
    """What it was forked from."""
    has_drafts: bool = True
    collaborators: set[str] = field(default_factory=set)
    """Who can be asked for a review, in lower case: logins, and teams as `org/team`."""
    accessible: bool = True
    """False answers 404, as when the token has lost access."""
    can_push: bool = True
    """Whether the token is a writer here."""
    merge_methods: tuple[str, ...] = ("merge", "squash", "rebase")
    last_number: int = 0
    issues: dict[int, Issue] = field(default_factory=dict, repr=False)
    """By number, pull requests included."""
    departed: dict[int, Issue | None] = field(default_factory=dict, repr=False)
    """What a transferred issue became, or None for a deleted one."""
    labels: dict[str, Label] = field(default_factory=dict, repr=False)
    checks: list[Check] = field(default_factory=list, repr=False)
    pushes: list[Push] = field(default_factory=list, repr=False)
    """Those made with `push`. Git itself does not say who pushed."""
    injected: dict[str, list[object]] = field(default_factory=dict, repr=False)

    @property
    def source(self) -> Repo:
        return self.parent.source if self.parent else self

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def path(self) -> Path:
        return self.git.path

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]


def thread_of(item: Item) -> Issue:
    match item:
        case Issue():
            return item
        case Comment():
            return item.issue
        case Review():
            return item.pull
        case Inline():
            return item.review.pull
    raise TypeError(item)
