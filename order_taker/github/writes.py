"""Writes to one repo. Only the outbox calls these."""

from urllib.parse import quote

from order_taker.core.activity import Note
from order_taker.core.values import Place, Reaction
from order_taker.github import documents
from order_taker.github.errors import Refused
from order_taker.github.payloads import PullRequest, Written
from order_taker.github.reads import Reader


class Writer(Reader):
    def comment(self, place: Place, body: str) -> Written:
        path = f"{self.root}/{'pulls' if place.review_thread else 'issues'}/{place.number}/comments"
        fields: dict[str, object] = {"body": body}
        if place.review_thread:
            # The /replies route is closed to Apps. This one ignores the commit and the path, but requires them.
            root = next((one for one in self.inline_comments(place.number) if one.id == place.review_thread), None)
            if not root:
                raise Refused(404, "the review thread is gone")
            fields |= {"in_reply_to": root.id, "commit_id": root.commit_id, "path": root.path}
        return self.client.write("POST", path, fields).read(Written)

    def posted_at(self, place: Place) -> list[Note]:
        if place.review_thread:
            return [comment.note() for comment in self.inline_comments(place.number)]
        return self.comments(place.number)

    def delete_comment(self, place: Place, comment: int) -> None:
        try:
            self.client.write(
                "DELETE", f"{self.root}/{'pulls' if place.review_thread else 'issues'}/comments/{comment}"
            )
        except Refused as refusal:
            if refusal.status != 404:
                raise

    def edit_comment(self, comment: int, body: str) -> None:
        self.client.write("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})

    def react(self, reaction: Reaction) -> None:
        if reaction.on == "review":
            self.client.graphql(documents.REACT, s=reaction.node_id)
            return
        area = {"issue": "issues", "inline": "pulls/comments"}.get(reaction.on, "issues/comments")
        self.client.write("POST", f"{self.root}/{area}/{reaction.id}/reactions", {"content": "eyes"})

    def resolve(self, place: Place) -> None:
        for thread in self.review_threads(place.number):
            if thread.first_comment == place.review_thread and not thread.resolved:
                self.client.graphql(documents.RESOLVE, t=thread.node_id)

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body}
        return self.client.write("POST", f"{self.root}/pulls", fields).read(PullRequest)

    def pulls_from(self, head: str) -> list[PullRequest]:
        # GitHub ignores a head that lacks its owner.
        label = quote(f"{self.name.partition('/')[0]}:{head}", safe="")
        return [pull for pull in self.every(f"/pulls?state=all&head={label}", PullRequest) if pull.head.ref == head]
