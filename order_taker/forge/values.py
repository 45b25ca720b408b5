"""What a forge answers with, beyond notes and subjects.

Cursors store some of these: add fields with defaults, and rename none.
"""

from typing import Literal, NamedTuple

from msgspec import Struct

from order_taker.core.intake.activity import Note

# Why a note could not be checked. The poller waits a little before it believes this.
GONE = "it was deleted before it could be checked for edits"
# The other bad endings (startup_failure, action_required, cancelled, stale) say nothing about the code.
RED = ("failure", "timed_out", "error")


class Repository(Struct, frozen=True, kw_only=True):
    id: int
    full_name: str
    default_branch: str
    created: int
    # Unless anyone at all may read it.
    private: bool
    # None where the forge does not say.
    may_push: bool | None
    # The repo that it was forked from, or that all its family was.
    source: int
    archived: bool
    has_issues: bool
    has_pull_requests: bool

    def is_kin_of(self, other: "Repository") -> bool:
        return bool({self.id, self.source} & {other.id, other.source} - {0})


class Identity(NamedTuple):
    # None when it is as it was.
    repo: Repository | None
    time: int
    # To be given back the next time.
    memo: dict[str, str]


class Posted(NamedTuple):
    id: int
    url: str
    at: int = 0


class ReviewThread(NamedTuple):
    # Empty where a thread has no id of its own.
    node_id: str
    first_comment: int
    resolved: bool
    outdated: bool


class Links(NamedTuple):
    """What is tied to an issue, within its own repo."""

    branches: list[str]
    # The open ones in their order, each with its author's id.
    sub_issues: list[tuple[int, int]]
    # How many more are open in other repos.
    elsewhere: int
    parent: int
    # Who has an open pull request that would close it.
    closers: list[str]


class Said(NamedTuple):
    notes: list[Note]
    complete: bool


class Job(Struct, frozen=True):
    id: int
    name: str
    conclusion: str | None = None


class Page(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What is kept of one page of a list. Each reader adds to it."""

    etag: str = ""
    next: str = ""


class Check(Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    state: Literal["running", "red"]
    summary: str = ""
    # Only a check run can be a job, with a log.
    is_run: bool = False


class ChecksPage(Page, frozen=True):
    checks: list[Check]


class End(Struct, frozen=True):
    ref: str
    sha: str


class PullState(Struct, frozen=True):
    node_id: str
    head: End
    base: End
    state: str = "open"
    # None while it is not known.
    mergeable: bool | None = None


class Change(Struct, frozen=True):
    """An issue or a pull request, as the hint shows it."""

    id: int
    repo: int
    updated: int
    # These tell apart two changes in one second.
    comments: int = 0
    state: str = ""


class Glance(NamedTuple):
    """One read of the hint."""

    # None when it is as it was.
    changes: list[Change] | None
    time: int
    # To be given back the next time.
    memo: str
