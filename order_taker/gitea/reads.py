"""Reads from one repo."""

from collections.abc import Sequence
from itertools import islice

from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.core.values import Place
from order_taker.forge.errors import Refused
from order_taker.forge.values import Links, Repository, ReviewThread, Said
from order_taker.gitea import payloads
from order_taker.gitea.client import Client, since
from order_taker.gitea.payloads import Comment, InlineComment, Issue, PullRequest, Review, TimelineEntry, seconds
from order_taker.gitea.threads import firsts
from order_taker.gitea.uploads import Asset

# Between a merge or a push, and the closing that it causes.
CLOSING_SECONDS = 10


class Reader:
    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name, self.root = client, name, f"/repos/{name}"

    def reach(self) -> None:
        self.client.reach(self.root)

    def repository(self) -> Repository:
        return self.client.get(self.root).read(payloads.Repository).repository()

    def issue(self, number: int) -> Issue:
        return self.client.get(f"{self.root}/issues/{number}").read(Issue)

    def pull(self, number: int) -> Subject:
        return self.client.get(f"{self.root}/pulls/{number}").read(PullRequest).subject()

    def subject(self, number: int) -> Subject:
        issue = self.issue(number)
        return self.pull(number) if issue.pull_request else issue.subject()

    def locate(self, number: int) -> tuple[str, Subject]:
        """Gitea transfers no issues."""
        return self.name, self.issue(number).subject()

    def open_subjects(self) -> list[Subject]:
        return [issue.subject() for issue in reversed(self.client.every(f"{self.root}/issues?state=open", Issue))]

    def subjects_since(self, start: float) -> list[Subject]:
        return [one.subject() for one in self.client.every(f"{self.root}/issues?state=all&{since(start)}", Issue)]

    def pulls_from(self, head: str, fork: str = "") -> list[Subject]:
        """`?head=` is ignored, and `/pulls/BASE/HEAD` gives only one of them."""
        listed = self.client.every(f"{self.root}/pulls?state=open", PullRequest)
        listed += next(self.client.pages(f"{self.root}/pulls?state=closed&sort=recentupdate", PullRequest))[1]
        subjects = (pull.subject() for pull in listed)
        return [one for one in subjects if (one.as_pull.head, one.as_pull.head_repo) == (head, fork.lower())]

    def is_deleted(self, number: int) -> bool:
        """It answers 404, as it does where issues are turned off, or closed to this account."""
        try:
            self.issue(number)
        except Refused as refusal:
            return refusal.status == 404 and self._shows_everything()
        return False

    def _shows_everything(self) -> bool:
        try:
            self.client.get(f"{self.root}/pulls?limit=1")
            self.client.get(f"{self.root}/issues?type=issues&limit=1")
        except Refused:
            return False
        return self.repository().has_issues

    def is_fixed(self, subject: Subject) -> bool:
        """The closing names no cause, so it is whatever said that it closes the issue, just then."""
        timeline, closed = self._timeline(subject.number), subject.closed_at or 0
        merges = [one.closer.closed_at for one in timeline if one.closer and one.closer.subject().merged]
        commits = [one.created_at for one in timeline if one.type == "commit_ref"]
        return any(abs(closed - seconds(at)) <= CLOSING_SECONDS for at in [*merges, *commits] if at)

    def comments(self, number: int) -> list[Note]:
        return [comment.note() for comment in self.client.whole(f"{self.root}/issues/{number}/comments", Comment)]

    def summaries(self, number: int) -> list[Review]:
        return self.client.every(f"{self.root}/pulls/{number}/reviews", Review)

    def comments_of(self, number: int, review: int) -> list[InlineComment]:
        return self.client.whole(f"{self.root}/pulls/{number}/reviews/{review}/comments", InlineComment)

    def inline_comments(self, number: int, summaries: list[Review]) -> list[InlineComment]:
        """They are listed only review by review."""
        wanted = [review.id for review in summaries if review.is_submitted and review.comments_count]
        return [comment for review in wanted for comment in self.comments_of(number, review)]

    def review_notes(self, number: int, summaries: list[Review]) -> list[Note]:
        reviews = {review.id: review for review in summaries if review.is_submitted}
        comments = self.inline_comments(number, summaries)
        first = firsts(comments)
        inline = [one.note(reviews[one.pull_request_review_id], first[one.id].id) for one in comments]
        return [*(review.note() for review in reviews.values()), *inline]

    def reviews(self, number: int) -> list[Note]:
        return self.review_notes(number, self.summaries(number))

    def review_threads(self, number: int) -> list[ReviewThread]:
        """Gitea does not say which are outdated."""
        first = firsts(self.inline_comments(number, self.summaries(number)))
        return [ReviewThread("", one.id, bool(one.resolver), False) for id, one in first.items() if one.id == id]

    def posted_at(self, place: Place) -> list[Note]:
        if place.review_thread:
            return [note for note in self.reviews(place.number) if note.kind == "inline"]
        return self.comments(place.number)

    def said_on(self, subject: Subject, most: int) -> Said:
        comments = self.comments(subject.number)
        summaries = self.summaries(subject.number) if subject.pull else []
        notes = comments[:most] + self.review_notes(subject.number, list(islice(summaries, most)))
        return Said(notes, max(len(comments), len(summaries)) <= most)

    def diff(self, number: int) -> str:
        return self.client.get(f"{self.root}/pulls/{number}.diff").text

    def acts(self, subject: Subject) -> list[Note]:
        return [note for entry in self._timeline(subject.number) if (note := entry.act(subject.number))]

    def links(self, repo_id: int, number: int) -> Links:
        """It has no linked branches and no sub-issues."""
        closers = [entry.closer.subject() for entry in self._timeline(number) if entry.closer]
        return Links([], [], 0, 0, [one.opening.author.login for one in closers if not one.closed_at])

    def pushes(self, branch: str) -> list[tuple[Account, str]]:
        """No branch is ever linked."""
        return []

    def with_editors(self, notes: Sequence[Note]) -> list[Note]:
        """Gitea names none. A note already says whether it was untouched, but for files that its list left out."""
        return [self._with_files(note) if note.kind in ("review", "inline") else note for note in notes]

    def _with_files(self, note: Note) -> Note:
        return payloads.with_assets(note, self.assets(note.node_id if note.kind == "review" else str(note.id)))

    def assets(self, comment: str) -> list[Asset]:
        try:
            return self.client.whole(f"{self.root}/issues/comments/{comment}/assets", Asset) if comment else []
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return []

    def _timeline(self, number: int) -> list[TimelineEntry]:
        return self.client.whole(f"{self.root}/issues/{number}/timeline", TimelineEntry)
