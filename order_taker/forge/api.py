"""A forge's one door. It yields neutral notes and subjects; URLs, paging and ETags stay behind it.

Every method may raise `ForgeError`. Times are the forge's own, in whole seconds.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, Protocol, TypeVar

from order_taker.config.settings import Board
from order_taker.core import values as v
from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.forge.boards import Project
from order_taker.forge.checkup import Checkup
from order_taker.forge.credentials import Credentials
from order_taker.forge.cursor import Cursor, Feed
from order_taker.forge.limits import Limits
from order_taker.forge.measures import Measures
from order_taker.forge.values import (
    Check,
    ChecksPage,
    Glance,
    Identity,
    Job,
    Links,
    Posted,
    PullState,
    Repository,
    ReviewThread,
    Said,
)

T = TypeVar("T")
Vanished = Literal["deleted", "transferred"]


class Reader(Protocol):
    """One repo."""

    name: str

    def reach(self) -> None:
        """Raises `Outage` unless the repo answers."""

    def repository(self) -> Repository: ...

    def subject(self, number: int) -> Subject: ...

    def pull(self, number: int) -> Subject: ...

    def locate(self, number: int) -> tuple[str, Subject]:
        """With the repo that has it now. A pull request comes as the list of issues has it."""

    def open_subjects(self) -> list[Subject]:
        """Oldest first, as the list of issues has them."""

    def subjects_since(self, start: float) -> list[Subject]: ...

    def pulls_from(self, head: str, fork: str = "") -> list[Subject]:
        """The open ones, and at least the latest closed."""

    def is_deleted(self, number: int) -> bool: ...

    def is_fixed(self, subject: Subject) -> bool:
        """Whether a pull request or a commit closed an issue."""

    def comments(self, number: int) -> list[Note]: ...

    def reviews(self, number: int) -> list[Note]:
        """Those that are submitted, and their inline comments."""

    def review_threads(self, number: int) -> list[ReviewThread]: ...

    def posted_at(self, place: v.Place) -> list[Note]: ...

    def said_on(self, subject: Subject, most: int) -> Said: ...

    def diff(self, number: int) -> str: ...

    def acts(self, subject: Subject) -> list[Note]:
        """Who assigned and labelled it, and who undid that, oldest first."""

    def links(self, repo_id: int, number: int) -> Links: ...

    def pushes(self, branch: str) -> list[tuple[Account, str]]:
        """Who moved a linked branch to which commit, newest first."""

    def with_editors(self, notes: Sequence[Note]) -> list[Note]:
        """The edit check. Each comes back with all that can be known of who changed it."""


class Writer(Reader, Protocol):
    """Only the outbox writes, and the person whom `demo --on` plays."""

    def comment(self, place: v.Place, body: str) -> Posted: ...

    def in_reply_to(self, place: v.Place) -> str:
        """A last line for a comment there, where the page would not show what it answers."""

    def edit_comment(self, comment: int, body: str) -> None: ...

    def delete_comment(self, place: v.Place, comment: int) -> None: ...

    def react(self, reaction: v.Reaction) -> None: ...

    def label(self, label: v.Label) -> int:
        """Returns the time of the change, or zero if there was nothing to remove."""

    def review(self, review: v.ReviewPost) -> Posted: ...

    def resolve(self, place: v.Place) -> None: ...

    def open_issue(self, title: str, body: str) -> Subject: ...

    def attach(self, attachment: v.Attachment) -> None: ...

    def close(self, closing: v.Closing) -> None: ...

    def open_pull(self, write: v.PullRequest, title: str, body: str) -> Subject:
        """It gives up an option that is refused, such as being a draft."""

    def edit_pull(self, number: int, fields: dict[str, str]) -> None:
        """Its `title`, `body` or `state`."""

    def request_reviews(self, number: int, names: list[str]) -> None:
        """Refused with 422 if one of the names will not do."""

    def merge(self, number: int, method: str, head: str) -> None:
        """Refused with 405 if the method is not allowed."""


class Feeds(Protocol):
    """One poll of a repo's lists, which moves `cursor`. Each gives what changed, and may repeat what came just before.

    `baseline` is when watching began. A `deep` read looks further back.
    """

    cursor: Cursor
    # Of the latest answer, and the keys of the pages that were read.
    time: int
    visited: set[str]

    def newest(self, feed: Feed) -> int: ...

    def issues(self, baseline: int, deep: bool) -> list[Subject]: ...

    def comments(self, baseline: int, deep: bool) -> list[Note]: ...

    def pulls(self, baseline: int, deep: bool) -> list[Subject]: ...

    def inline(self, baseline: int, deep: bool) -> list[tuple[int, int]]:
        """The pull request of each inline comment, and when that changed."""

    def reviews(self, number: int, inline_too: bool) -> list[Note] | None:
        """All of them, or None if they are as they were."""

    def subject(self, number: int) -> Subject | Vanished | None:
        """None if it is as it was."""


class Attempt(Protocol):
    def __call__(self, route: str, read: Callable[[], T]) -> T | None:
        """None if it is refused, or was a moment ago."""


class Checks(Protocol):
    """What is known of a repo's commits."""

    def pull_state(self, number: int, memo: str) -> tuple[PullState | None, str]:
        """None if it is as it was. The memo is to be given back the next time."""

    def pages(
        self, head: str, before: dict[str, ChecksPage], attempt: Attempt, shorten: Callable[[str], str]
    ) -> dict[str, ChecksPage]:
        """The checks that are red or running. Each summary is passed through `shorten` before it is kept."""

    def red_names(self, ref: str) -> set[str]: ...

    def required_names(self, pull: PullState, red: Collection[Check]) -> set[str]:
        """Empty where none is required, or the token may not ask."""

    def is_behind(self, commit: str, other: str) -> bool: ...

    def job(self, identity: int) -> Job: ...

    def jobs(self, run: int, most: int) -> list[Job]: ...

    def job_log(self, job: int, cap: int) -> str:
        """Its end, or nothing where there is none to be had."""

    def never_started(self, job: int) -> bool: ...


class Attachments(Protocol):
    """One turn's downloads."""

    # What follows "the server answered 404, ".
    why_missing: str

    def holds(self, address: str) -> bool: ...

    def fetch(self, address: str, message: v.Message, cap: int, read: Callable[[bytes], T]) -> T:
        """Raises `Unavailable`. So does `read`, when the bytes are not what was attached."""


class Hint(Protocol):
    """The issues and pull requests that changed last, in every repo that the token can see."""

    # Whether a read that brings news is charged to a quota.
    is_charged: bool

    def read(self, memo: str) -> Glance: ...


class Forge(Protocol):
    title: str
    api_url: str
    # Where its pages and its git are.
    server: str
    credentials: Credentials
    limits: Limits
    hint: Hint | None
    # Whether every review moves its pull request in the list of issues, and in the hint.
    lists_reviews: bool
    # The repo, if any, whose pull request templates serve all of its owner's.
    shared_templates: str

    @property
    def answers(self) -> int:
        """How many requests have succeeded."""

    def account(self, login: str = "") -> Account:
        """With no login, the daemon's own."""

    def identify(self, name: str, known_id: int, memo: dict[str, str]) -> Identity: ...

    def open(self, name: str) -> Writer: ...

    def feeds(self, name: str, cursor: Cursor) -> Feeds: ...

    def checks(self, name: str) -> Checks: ...

    def attachments(self, name: str) -> Attachments: ...

    def project(self, board: Board) -> Project: ...

    def checkup(self) -> Checkup: ...

    def measures(self, name: str) -> Measures: ...
