"""Writes to one repo. Only the outbox calls these."""

from urllib.parse import quote

from order_taker.core.activity import Note
from order_taker.core.values import Place
from order_taker.github.errors import Refused
from order_taker.github.payloads import PullRequest, Written
from order_taker.github.reads import Reader


class Writer(Reader):
    def comment(self, place: Place, body: str) -> Written:
        if place.review_thread:
            # The /replies route is closed to Apps.
            path, fields = f"/pulls/{place.number}/comments", {"body": body, "in_reply_to": place.review_thread}
        else:
            path, fields = f"/issues/{place.number}/comments", {"body": body}
        return self.client.write("POST", self.root + path, fields).read(Written)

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

    def open_pull(self, head: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": head, "base": base, "title": title, "body": body}
        return self.client.write("POST", f"{self.root}/pulls", fields).read(PullRequest)

    def pulls_from(self, head: str) -> list[PullRequest]:
        # GitHub ignores a head that lacks its owner.
        label = quote(f"{self.name.partition('/')[0]}:{head}", safe="")
        return [pull for pull in self.every(f"/pulls?state=all&head={label}", PullRequest) if pull.head.ref == head]
