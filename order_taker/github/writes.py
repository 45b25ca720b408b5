"""Writes to one repo. Only the outbox calls these."""

from datetime import UTC, datetime
from urllib.parse import quote

from order_taker.core.intake.activity import Note
from order_taker.core.values import Attachment, Closing, Label, Place, Reaction, ReviewPost
from order_taker.github import documents
from order_taker.github.errors import NoRoute, Refused
from order_taker.github.payloads import Dated, Issue, PullRequest, Written
from order_taker.github.reads import Reader


class _Unless:
    """A refusal with this status means that what was wanted is already so."""

    def __init__(self, status: int) -> None:
        self._status = status

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        return isinstance(error, Refused) and error.status == self._status


class Writer(Reader):
    def comment(self, place: Place, body: str) -> Dated:
        path = f"{self.root}/{'pulls' if place.review_thread else 'issues'}/{place.number}/comments"
        fields: dict[str, object] = {"body": body}
        if place.review_thread:
            # The /replies route is closed to Apps. This one ignores the commit and the path, but requires them.
            root = next((one for one in self.inline_comments(place.number) if one.id == place.review_thread), None)
            if not root:
                raise Refused(404, "the review thread is gone")
            fields |= {"in_reply_to": root.id, "commit_id": root.commit_id, "path": root.path}
        return self.client.write("POST", path, fields).read(Dated)

    def posted_at(self, place: Place) -> list[Note]:
        if place.review_thread:
            return [comment.note() for comment in self.inline_comments(place.number)]
        return self.comments(place.number)

    def delete_comment(self, place: Place, comment: int) -> None:
        with _Unless(404):
            self.client.write(
                "DELETE", f"{self.root}/{'pulls' if place.review_thread else 'issues'}/comments/{comment}"
            )

    def edit_comment(self, comment: int, body: str) -> None:
        self.client.write("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})

    def react(self, reaction: Reaction) -> None:
        if reaction.on == "review":
            self.client.graphql(documents.REACT, s=reaction.node_id)
            return
        area = {"issue": "issues", "pull": "issues", "inline": "pulls/comments"}.get(reaction.on, "issues/comments")
        self.client.write("POST", f"{self.root}/{area}/{reaction.id}/reactions", {"content": "eyes"})

    def label(self, label: Label) -> int:
        """Returns GitHub's time of the change, or zero if there was nothing to remove."""
        path, name = f"{self.root}/issues/{label.number}/labels", quote(label.name, safe="")
        if not label.on:
            with _Unless(404):
                return self.client.write("DELETE", f"{path}/{name}").time
            return 0
        if not self._has_label(name):
            with _Unless(422):
                self.client.write("POST", f"{self.root}/labels", {"name": label.name, "color": "c5def5"})
        return self.client.write("POST", path, {"labels": [label.name]}).time

    def _has_label(self, name: str) -> bool:
        with _Unless(404):
            return bool(self.client.get(f"{self.root}/labels/{name}"))
        return False

    def review(self, review: ReviewPost) -> Written:
        comments = [{"path": one.path, "line": one.line, "side": "RIGHT", "body": one.text} for one in review.comments]
        fields = {"commit_id": review.commit, "event": review.event, "body": review.text, "comments": comments}
        return self.client.write("POST", f"{self.root}/pulls/{review.number}/reviews", fields).read(Written)

    def resolve(self, place: Place) -> None:
        for thread in self.review_threads(place.number):
            if thread.first_comment == place.review_thread and not thread.resolved:
                self.client.graphql(documents.RESOLVE, t=thread.node_id)

    def open_issue(self, title: str, body: str) -> Issue:
        return self.client.write("POST", f"{self.root}/issues", {"title": title, "body": body}).read(Issue)

    def issues_since(self, start: float) -> list[Issue]:
        return list(
            self.every(f"/issues?state=all&since={datetime.fromtimestamp(start, UTC):%Y-%m-%dT%H:%M:%SZ}", Issue)
        )

    def attach(self, attachment: Attachment) -> None:
        path = f"/issues/{attachment.parent}/sub_issues"
        try:
            self.client.write("POST", self.root + path, {"sub_issue_id": attachment.issue_id})
        except Refused:
            if attachment.issue_id not in self._sub_issues(path):
                raise

    def _sub_issues(self, path: str) -> list[int]:
        try:
            return [issue.id for issue in self.every(path, Issue)]
        except Refused as refusal:
            if refusal.status == 404 and self.client.enterprise:
                raise NoRoute(f"{self.client.enterprise} has no REST API for sub-issues.") from None
            raise

    def close(self, closing: Closing) -> None:
        self.client.write(
            "PATCH", f"{self.root}/issues/{closing.number}", {"state": "closed", "state_reason": closing.reason}
        )

    def open_pull(
        self, head: str, base: str, title: str, body: str, fork: str, options: dict[str, bool]
    ) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body, **options}
        # An organization can own both, and then its name does not say which is meant.
        fields |= {"head": f"{fork.partition('/')[0]}:{head}", "head_repo": fork} if fork else {}
        return self.client.write("POST", f"{self.root}/pulls", fields).read(PullRequest)

    def edit_pull(self, number: int, fields: dict[str, str]) -> None:
        self.client.write("PATCH", f"{self.root}/pulls/{number}", dict(fields))

    def request_reviews(self, number: int, names: list[str]) -> None:
        people = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        fields = {"reviewers": people, "team_reviewers": teams}
        self.client.write("POST", f"{self.root}/pulls/{number}/requested_reviewers", fields)

    def pulls_from(self, head: str, fork: str = "") -> list[PullRequest]:
        # GitHub ignores a head that lacks its owner.
        label = quote(f"{(fork or self.name).partition('/')[0]}:{head}", safe="")
        pulls = self.every(f"/pulls?state=all&head={label}", PullRequest)
        return [pull for pull in pulls if pull.head.ref == head and pull.pull().fork == bool(fork)]
