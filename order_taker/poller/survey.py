"""One look at one repo: what changed since its cursor, not yet judged."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from order_taker.core import events as e
from order_taker.core.intake.activity import Note, Subject
from order_taker.forge.api import Forge
from order_taker.forge.cursor import DEEP_OVERLAP, OVERLAP, Cursor, Feed
from order_taker.poller.routes import Routes

T = TypeVar("T")
ISSUES: Feed = "issues"
COMMENTS: Feed = "comments"
INLINE: Feed = "inline"
PULLS: Feed = "pulls"
LISTS = {
    ISSUES: "the list of issues",
    COMMENTS: "the list of comments",
    INLINE: "the list of inline comments",
    PULLS: "the list of pull requests",
}


class Survey:
    def __init__(self, forge: Forge, repo: e.RepoWatched, cursor: Cursor, routes: Routes, deep: bool) -> None:
        self.reader, self.repo, self.routes, self._deep = forge.open(repo.full_name), repo, routes, deep
        self.feeds = forge.feeds(repo.full_name, cursor.copy())
        self._newest_before = {feed: self.feeds.newest(feed) for feed in LISTS}
        self.subjects: dict[int, Subject] = {}
        self.notes: dict[str, Note] = {}
        self.vanished: list[e.Closed] = []
        # The numbers that have new activity, and those of them that are pull requests.
        self.touched: set[int] = set()
        self.touched_pulls: set[int] = set()
        # The numbers whose own routes could not be read.
        self.missed: set[int] = set()
        # The lists that have been read since the daemon started.
        self.listed: set[Feed] = set()

    @property
    def has_news(self) -> bool:
        return bool(self.notes or self.subjects or self.vanished)

    @property
    def was_answered(self) -> bool:
        return bool(self.feeds.time)

    @property
    def horizon(self) -> int:
        """An issue that last changed before this was looked at by an earlier poll."""
        return max(self.repo.baseline.issues, self._newest_before[ISSUES] - OVERLAP)

    def add(self, subject: Subject) -> None:
        known = self.subjects.get(subject.number)
        if not known or (subject.updated, bool(subject.pull)) >= (known.updated, bool(known.pull)):
            self.subjects[subject.number] = subject
        self.notes.setdefault(subject.opening.key, subject.opening)

    def resume(self, number: int) -> None:
        """Read afresh what an earlier poll had listed, and postponed."""
        if number not in self.subjects:
            self.add(self.reader.subject(number))
        self.touched.add(number)

    def read_issues(self) -> bool:
        """Nearly all activity changes this one list, so it is the hint to read the others."""
        listed = self._recent(ISSUES, self.feeds.issues, self.repo.baseline.issues)
        for issue in listed:
            self.add(issue)
            self._touch(ISSUES, issue.number, issue.updated, issue.opening.kind == "pull")
        return bool(listed) or self.routes.is_failing(LISTS[ISSUES])

    def is_owed(self, *lists: Feed) -> bool:
        """Whether one of them failed, and may have something that the hint no longer tells of."""
        return any(self.routes.is_failing(LISTS[feed]) for feed in lists)

    def read_comments(self) -> None:
        for note in self._recent(COMMENTS, self.feeds.comments, self.repo.baseline.comments):
            self.notes[note.key] = note

    def read_pulls(self) -> None:
        for pull in self._recent(PULLS, self.feeds.pulls, self.repo.baseline.reviews):
            self.add(pull)
            self._touch(PULLS, pull.number, pull.updated, True)
        for number, updated in self._recent(INLINE, self.feeds.inline, self.repo.baseline.review_comments):
            self._touch(INLINE, number, updated, True)
        pulls = self.feeds.cursor.pulls
        self.feeds.cursor.pulls = {number: at for number, at in pulls.items() if at > self.feeds.time - DEEP_OVERLAP}

    def read_reviews(self, number: int, inline_too: bool) -> None:
        if not self._attempt(f"the reviews of #{number}", partial(self._read_reviews, number, inline_too)):
            self.missed.add(number)

    def _read_reviews(self, number: int, inline_too: bool) -> None:
        # After a failure, since it may have been the inline comments that failed.
        inline_too = inline_too or self.routes.is_failing(f"the reviews of #{number}")
        if (notes := self.feeds.reviews(number, inline_too)) is not None:
            self.notes |= {note.key: note for note in notes}
            self.touched_pulls.add(number)

    def reread(self, number: int) -> None:
        """Lists do not show what was deleted or moved away."""
        if not self._attempt(f"the state of #{number}", partial(self._reread, number)):
            self.missed.add(number)

    def _reread(self, number: int) -> None:
        found = self.feeds.subject(number)
        if isinstance(found, Subject):
            self.add(found)
        elif found:
            self.vanished.append(e.Closed(number, self.feeds.time, found))

    def _recent(self, feed: Feed, read: Callable[[int, bool], list[T]], baseline: int) -> list[T]:
        listed: list[T] = []
        if self._attempt(LISTS[feed], lambda: listed.extend(read(baseline, self._deep))):
            self.listed.add(feed)
        return listed

    def _attempt(self, route: str, read: Callable[[], None]) -> bool:
        """The ETags of a read that broke off are not kept, so it is all read again."""
        before = dict(self.feeds.cursor.pages)
        if not (succeeded := self.routes.attempt(route, read)):
            self.feeds.cursor.pages = before
        return succeeded

    def _touch(self, feed: Feed, number: int, updated: int, is_pull: bool) -> None:
        baseline = min(self.repo.baseline.reviews, self.repo.baseline.review_comments)
        newest, pulls = self._newest_before[feed], self.feeds.cursor.pulls
        if updated >= max(newest, baseline):
            self.touched.add(number)
        late = updated >= newest - OVERLAP and updated > pulls.get(number, 0)
        if is_pull and updated >= baseline and (late or updated >= newest):
            pulls[number] = max(updated, pulls.get(number, 0))
            self.touched_pulls.add(number)
