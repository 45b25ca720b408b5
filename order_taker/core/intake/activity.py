"""What the poller saw on the forge, before intake has judged it."""

import hashlib

from msgspec import Struct

from order_taker.core.values import OPENING, MessageKind, Place, Pull


class Account(Struct, frozen=True):
    login: str
    id: int


NOBODY = Account("ghost", 0)


class Note(Struct, frozen=True, kw_only=True):
    """Something a person wrote: the opening text of an issue or pull request, a comment or a review.

    Assigning and labelling are notes too, with no text, and with the assignee or the label as their title.
    Cursors store these: add fields with defaults, and rename none.
    """

    kind: MessageKind
    id: int
    node_id: str
    place: Place
    author: Account
    at: int
    url: str
    body: str
    title: str = ""
    # The review that it is, or belongs to. One review is judged, and answered, as a whole.
    review: int = 0
    path: str = ""
    line: int = 0
    hunk: str = ""
    # As in `Message`.
    start_line: int = 0
    side: str = ""
    start_side: str = ""
    lines_outdated: bool = False
    # The commit that its review is of, and whether the pull request has moved on since.
    commit: str = ""
    outdated: bool = False
    maybe_edited: bool = False
    # Filled in by the edit check. `unchecked` is why that could not be done.
    editors: tuple[Account, ...] = ()
    renamed_by: Account | None = None
    unchecked: str = ""
    # Where a forge names no editors: whether nothing about it had changed since it was written, when it was read.
    untouched: bool | None = None
    # Markdown that leads to files which are attached beside the body.
    attached: str = ""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.id}"

    @property
    def origin(self) -> str:
        return OPENING if self.kind in ("issue", "pull") else self.key

    @property
    def is_unvouched(self) -> bool:
        """Anyone who can write to the repo may have edited it."""
        return self.untouched is False

    @property
    def digest(self) -> str:
        # A review's title is its state, which nobody edits.
        text = f"{self.title if self.origin == OPENING else ''}\n{self.body}".replace("\r\n", "\n")
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


class Subject(Struct, frozen=True):
    """An issue or pull request as it stands."""

    opening: Note
    updated: int
    closed_at: int | None = None
    merged: bool = False
    pull: Pull | None = None
    # Both in lower case.
    labels: frozenset[str] = frozenset()
    assignees: frozenset[str] = frozenset()
    draft: bool | None = None
    # A pull request's commit and its base's, where it was read as one.
    head: str = ""
    base: str = ""
    # Whether a pull request or a commit closed an issue. It is asked only where that matters.
    is_fixed: bool = False

    @property
    def number(self) -> int:
        return self.opening.place.number

    @property
    def as_pull(self) -> Pull:
        """Of one that was read as a pull request."""
        assert self.pull
        return self.pull
