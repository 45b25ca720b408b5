"""Writes to one repo. Several of GitHub's requests succeed here and do something else."""

from order_taker.core import values as v
from order_taker.core.intake.activity import Subject
from order_taker.core.text.marker import read_marker
from order_taker.forge.client import items
from order_taker.forge.errors import NoRoute, Refused, Unless
from order_taker.forge.values import Posted
from order_taker.gitea.payloads import DRAFT, Comment, Issue, Label, PullRequest, Review
from order_taker.gitea.reads import Reader

# `APPROVE` would leave a draft.
EVENTS = {"APPROVE": "APPROVED"}
DRAFT_IN_THE_WAY = "this account has begun a review there by hand, and posting would submit it"


class Writer(Reader):
    def comment(self, place: v.Place, body: str) -> Posted:
        if place.review_thread:
            return self._reply(place, body)
        made = self.client.write("POST", f"{self.root}/issues/{place.number}/comments", {"body": body}).read(Comment)
        return Posted(made.id, made.html_url, made.updated)

    def in_reply_to(self, place: v.Place) -> str:
        question = f"{self.client.server}/{self.name}/pulls/{place.number}#issuecomment-{place.review_thread}"
        return f"<sub>In reply to [this comment]({question}).</sub>" if place.review_thread else ""

    def _reply(self, place: v.Place, body: str) -> Posted:
        """There is no route for it. A comment on the same line joins the conversation."""
        summaries = self.summaries(place.number)
        comments = self.inline_comments(place.number, summaries)
        if not (first := next((one for one in comments if one.id == place.review_thread), None)):
            raise Refused(self.client.forge, 404, "the review thread is gone")
        line = {"path": first.path, "new_position": first.position, "old_position": first.original_position}
        review = self._submit(place.number, summaries, {"event": "COMMENT", "comments": [line | {"body": body}]})
        made = self.comments_of(place.number, review.id)[0]
        return Posted(made.id, made.html_url, made.updated)

    def review(self, review: v.ReviewPost) -> Posted:
        # `line` would be taken for no line at all.
        comments = [{"path": one.path, "new_position": one.line, "body": one.text} for one in review.comments]
        event = EVENTS.get(review.event, review.event)
        fields = {"commit_id": review.commit, "event": event, "body": review.text, "comments": comments}
        made = self._submit(review.number, self.summaries(review.number), fields)
        return Posted(made.id, made.html_url)

    def _submit(self, number: int, summaries: list[Review], fields: object) -> Review:
        """A new review takes in the account's draft. That is a person's, or what a write of ours left half made."""
        path = f"{self.root}/pulls/{number}/reviews"
        for draft in (one for one in summaries if one.state == "PENDING" and one.user == self.client.me):
            if draft.body or not all(read_marker(one.body) for one in self.comments_of(number, draft.id)):
                raise Refused(self.client.forge, 409, DRAFT_IN_THE_WAY)
            self.client.write("DELETE", f"{path}/{draft.id}")
        return self.client.write("POST", path, fields).read(Review)

    def edit_comment(self, comment: int, body: str) -> None:
        self.client.write("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})

    def delete_comment(self, place: v.Place, comment: int) -> None:
        with Unless(404):
            if not place.review_thread:
                self.client.write("DELETE", f"{self.root}/issues/comments/{comment}")
                return
            # A reply goes only with its review, so one that has been answered stays.
            alone = [review for review in self.summaries(place.number) if review.comments_count == 1]
            for one in self.inline_comments(place.number, alone):
                if one.id == comment:
                    self.client.write(
                        "DELETE", f"{self.root}/pulls/{place.number}/reviews/{one.pull_request_review_id}"
                    )

    def react(self, reaction: v.Reaction) -> None:
        comment = reaction.node_id if reaction.on == "review" else reaction.id
        target = reaction.id if reaction.on in ("issue", "pull") else f"comments/{comment}"
        self.client.write("POST", f"{self.root}/issues/{target}/reactions", {"content": "eyes"})

    def label(self, label: v.Label) -> int:
        path = f"{self.root}/issues/{label.number}/labels"
        if not label.on:
            # By id only, and two may have one name.
            found = _named(self.client.whole(path, Label), label.name)
            return max((self.client.write("DELETE", f"{path}/{one}").time for one in found), default=0)
        # By name first, which finds an organization's too. An unknown name is dropped with a 200.
        response = self.client.write("POST", path, {"labels": [label.name]})
        if _named(items(response, Label)[0], label.name):
            return response.time
        return self.client.write("POST", path, {"labels": [self._find_or_make(label.name)]}).time

    def _find_or_make(self, name: str) -> int:
        """Making a name twice makes two labels."""
        path = f"{self.root}/labels"
        if found := _named(self.client.every(path, Label), name):
            return found[0]
        return self.client.write("POST", path, {"name": name, "color": "#c5def5"}).read(Label).id

    def resolve(self, place: v.Place) -> None:
        raise NoRoute(self.client.forge, "Gitea has no API for resolving a review thread.")

    def attach(self, attachment: v.Attachment) -> None:
        raise NoRoute(self.client.forge, "Gitea has no sub-issues.")

    def open_issue(self, title: str, body: str) -> Subject:
        return self.client.write("POST", f"{self.root}/issues", {"title": title, "body": body}).read(Issue).subject()

    def close(self, closing: v.Closing) -> None:
        self.client.write("PATCH", f"{self.root}/issues/{closing.number}", {"state": "closed"})

    def open_pull(self, write: v.PullRequest, title: str, body: str) -> Subject:
        head = f"{write.head_repo.partition('/')[0]}:{write.head}" if write.head_repo else write.head
        fields = {"head": head, "base": write.base, "title": DRAFT * write.draft + title, "body": body}
        return self.client.write("POST", f"{self.root}/pulls", fields).read(PullRequest).subject()

    def edit_pull(self, number: int, fields: dict[str, str]) -> None:
        if "title" in fields and self.pull(number).draft:
            fields = fields | {"title": DRAFT + fields["title"]}
        self.client.write("PATCH", f"{self.root}/pulls/{number}", fields)

    def request_reviews(self, number: int, names: list[str]) -> None:
        people = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        try:
            fields = {"reviewers": people, "team_reviewers": teams}
            self.client.write("POST", f"{self.root}/pulls/{number}/requested_reviewers", fields)
        except Refused as refusal:
            # A name that is nobody's.
            if refusal.status == 404:
                raise Refused(self.client.forge, 422, "there is no such user or team") from None
            raise

    def merge(self, number: int, method: str, head: str) -> None:
        self.client.write("POST", f"{self.root}/pulls/{number}/merge", {"Do": method, "head_commit_id": head})


def _named(labels: list[Label], name: str) -> list[int]:
    return [label.id for label in labels if label.name.casefold() == name.casefold()]
