"""One look at one repo: what changed since its cursor, not yet judged."""

from order_taker.core import events as e
from order_taker.core.intake.activity import Note, Subject
from order_taker.github.errors import Limited, Outage, Refused
from order_taker.github.payloads import InlineComment, Issue, IssueComment, PullRequest, Review
from order_taker.github.reads import Reader, review_notes
from order_taker.poller.feeds import DEEP_OVERLAP, OVERLAP, Cursor, D, Feeds

ISSUES, COMMENTS, INLINE, PULLS = "/issues?state=all", "/issues/comments", "/pulls/comments", "/pulls?state=all"


class Survey:
    def __init__(self, reader: Reader, repo: e.RepoWatched, cursor: Cursor, deep: bool) -> None:
        self.reader, self.repo, self._deep = reader, repo, deep
        self._before = cursor
        self.feeds = Feeds(reader.client, reader.root, cursor.copy())
        self.subjects: dict[int, Subject] = {}
        self.notes: dict[str, Note] = {}
        self.vanished: list[e.Closed] = []
        # The numbers that have new activity, and those of them that are pull requests.
        self.touched: set[int] = set()
        self.touched_pulls: set[int] = set()

    @property
    def horizon(self) -> int:
        """An issue that last changed before this was looked at by an earlier poll."""
        return max(self.repo.baseline.issues, self._before.newest.get(ISSUES, 0) - OVERLAP)

    def add(self, subject: Subject) -> None:
        known = self.subjects.get(subject.number)
        if not known or (subject.updated, bool(subject.pull)) >= (known.updated, bool(known.pull)):
            self.subjects[subject.number] = subject
        self.notes.setdefault(subject.opening.key, subject.opening)

    def read_issues(self) -> bool:
        """Nearly all activity changes this one list, so it is the hint to read the others."""
        listed = self._recent(ISSUES, Issue, self.repo.baseline.issues)
        for issue in listed:
            self.add(issue.subject())
            self._touch(ISSUES, issue.number, issue.updated, issue.pull_request is not None)
        return bool(listed)

    def read_comments(self) -> None:
        for comment in self._recent(COMMENTS, IssueComment, self.repo.baseline.comments):
            note = comment.note()
            self.notes[note.key] = note

    def read_pulls(self) -> None:
        for pull in self._recent(PULLS, PullRequest, self.repo.baseline.reviews):
            self.add(pull.subject())
            self._touch(PULLS, pull.number, pull.updated, True)
        for comment in self._recent(INLINE, InlineComment, self.repo.baseline.review_comments):
            self._touch(INLINE, comment.number, comment.updated, True)
        pulls = self.feeds.cursor.pulls
        self.feeds.cursor.pulls = {number: at for number, at in pulls.items() if at > self.feeds.time - DEEP_OVERLAP}

    def read_reviews(self, number: int, inline_too: bool) -> None:
        before = dict(self.feeds.cursor.pages)
        try:
            reviews = self.feeds.grew(f"/pulls/{number}/reviews")
            if (inline_too and self.feeds.grew(f"/pulls/{number}/comments")) or reviews:
                summaries = self.feeds.every(f"/pulls/{number}/reviews", Review)
                inline = self.feeds.every(f"/pulls/{number}/comments", InlineComment)
                self.notes |= {note.key: note for note in review_notes(summaries, inline)}
                self.touched_pulls.add(number)
        except Limited:
            raise
        except (Refused, Outage):
            # One pull request's trouble is its own. Its ETags are not kept, so it is read again.
            self.feeds.cursor.pages = before

    def reread(self, number: int) -> None:
        """Lists do not show what was deleted or moved away."""
        try:
            issue = self.feeds.one(f"/issues/{number}", Issue)
        except Limited:
            raise
        except (Refused, Outage) as error:
            # A 404 may only be lost access, so it ends nothing.
            if isinstance(error, Refused) and error.status == 410:
                self.vanished.append(e.Closed(number, self.feeds.time, "deleted"))
            return
        if not issue:
            return
        if issue.number == number and self._is_here(issue):
            self.add(issue.subject())
        else:
            self.vanished.append(e.Closed(number, self.feeds.time, "transferred"))

    def _is_here(self, issue: Issue) -> bool:
        def under(name: str) -> bool:
            return issue.repository_url.lower().endswith(f"/repos/{name.lower()}")

        # The repo may have been renamed a moment ago.
        return under(self.repo.full_name) or under(self.reader.repository().full_name)

    def _recent(self, path: str, kind: type[D], baseline: int) -> list[D]:
        try:
            return self.feeds.recent(path, kind, baseline, self._deep)
        except Refused as refusal:
            # A repo can turn its issues off, or its pull requests.
            if refusal.status == 410 or (refusal.status == 404 and path in (PULLS, INLINE)):
                return []
            raise

    def _touch(self, feed: str, number: int, updated: int, is_pull: bool) -> None:
        baseline = min(self.repo.baseline.reviews, self.repo.baseline.review_comments)
        newest, pulls = self._before.newest.get(feed, 0), self.feeds.cursor.pulls
        if updated >= max(newest, baseline):
            self.touched.add(number)
        late = updated >= newest - OVERLAP and updated > pulls.get(number, 0)
        if is_pull and updated >= baseline and (late or updated >= newest):
            pulls[number] = max(updated, pulls.get(number, 0))
            self.touched_pulls.add(number)
