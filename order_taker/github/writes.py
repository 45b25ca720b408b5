"""Writes to one repo. Only the outbox calls these."""

from urllib.parse import quote

from order_taker.core import values
from order_taker.core.intake.activity import Subject
from order_taker.core.values import Attachment, Closing, Label, Place, Reaction, ReviewPost
from order_taker.forge.errors import NoRoute, Refused, Unless
from order_taker.forge.values import Posted
from order_taker.github import documents
from order_taker.github.payloads import Dated, Issue, PullRequest, Written
from order_taker.github.reads import Reader

# A word of GitHub's refusal, and the option to turn off. Only a fork's owner may let maintainers push to it.
DISPENSABLE = {"draft": "draft", "fork_collab": "maintainer_can_modify", "fork collab": "maintainer_can_modify"}


class Writer(Reader):
    def comment(self, place: Place, body: str) -> Posted:
        path = f"{self.root}/{'pulls' if place.review_thread else 'issues'}/{place.number}/comments"
        fields: dict[str, object] = {"body": body}
        if place.review_thread:
            # The /replies route is closed to Apps. This one ignores the commit and the path, but requires them.
            root = next((one for one in self.inline_comments(place.number) if one.id == place.review_thread), None)
            if not root:
                raise Refused(self.client.forge, 404, "the review thread is gone")
            fields |= {"in_reply_to": root.id, "commit_id": root.commit_id, "path": root.path}
        made = self.client.write("POST", path, fields).read(Dated)
        return Posted(made.id, made.html_url, made.updated)

    def delete_comment(self, place: Place, comment: int) -> None:
        with Unless(404):
            self.client.write(
                "DELETE", f"{self.root}/{'pulls' if place.review_thread else 'issues'}/comments/{comment}"
            )

    def in_reply_to(self, place: Place) -> str:
        return ""

    def edit_comment(self, comment: int, body: str) -> None:
        self.client.write("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})

    def react(self, reaction: Reaction) -> None:
        if reaction.on == "review":
            self.client.graphql(documents.REACT, s=reaction.node_id)
            return
        area = {"issue": "issues", "pull": "issues", "inline": "pulls/comments"}.get(reaction.on, "issues/comments")
        self.client.write("POST", f"{self.root}/{area}/{reaction.id}/reactions", {"content": "eyes"})

    def label(self, label: Label) -> int:
        path, name = f"{self.root}/issues/{label.number}/labels", quote(label.name, safe="")
        if not label.on:
            with Unless(404):
                return self.client.write("DELETE", f"{path}/{name}").time
            return 0
        if not self._has_label(name):
            with Unless(422):
                self.client.write("POST", f"{self.root}/labels", {"name": label.name, "color": "c5def5"})
        return self.client.write("POST", path, {"labels": [label.name]}).time

    def _has_label(self, name: str) -> bool:
        with Unless(404):
            return bool(self.client.get(f"{self.root}/labels/{name}"))
        return False

    def review(self, review: ReviewPost) -> Posted:
        comments = [{"path": one.path, "line": one.line, "side": "RIGHT", "body": one.text} for one in review.comments]
        fields = {"commit_id": review.commit, "event": review.event, "body": review.text, "comments": comments}
        made = self.client.write("POST", f"{self.root}/pulls/{review.number}/reviews", fields).read(Written)
        return Posted(made.id, made.html_url)

    def resolve(self, place: Place) -> None:
        for thread in self.review_threads(place.number):
            if thread.first_comment == place.review_thread and not thread.resolved:
                self.client.graphql(documents.RESOLVE, t=thread.node_id)

    def open_issue(self, title: str, body: str) -> Subject:
        return self.client.write("POST", f"{self.root}/issues", {"title": title, "body": body}).read(Issue).subject()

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
                raise NoRoute(self.client.forge, f"{self.client.enterprise} has no REST API for sub-issues.") from None
            raise

    def close(self, closing: Closing) -> None:
        self.client.write(
            "PATCH", f"{self.root}/issues/{closing.number}", {"state": "closed", "state_reason": closing.reason}
        )

    def open_pull(self, write: values.PullRequest, title: str, body: str) -> Subject:
        fields: dict[str, object] = {"head": write.head, "base": write.base, "title": title, "body": body}
        fields |= {"draft": True} if write.draft else {}
        if fork := write.head_repo:
            # An organization can own both, and then its name does not say which is meant.
            fields |= {"head": f"{fork.partition('/')[0]}:{write.head}", "head_repo": fork}
            fields["maintainer_can_modify"] = True
        while True:
            try:
                return self.client.write("POST", f"{self.root}/pulls", fields).read(PullRequest).subject()
            except Refused as refusal:
                # Those two refusals quote a branch, whose name may hold any word.
                said = str(refusal).lower().partition("already exists")[0].partition("no commits")[0]
                refused = [option for word, option in DISPENSABLE.items() if word in said and fields.get(option)]
                if refusal.status != 422 or not refused:
                    raise
                fields[refused[0]] = False

    def edit_pull(self, number: int, fields: dict[str, str]) -> None:
        self.client.write("PATCH", f"{self.root}/pulls/{number}", dict(fields))

    def request_reviews(self, number: int, names: list[str]) -> None:
        people = [name for name in names if "/" not in name]
        teams = [name.partition("/")[2] for name in names if "/" in name]
        fields = {"reviewers": people, "team_reviewers": teams}
        self.client.write("POST", f"{self.root}/pulls/{number}/requested_reviewers", fields)

    def merge(self, number: int, method: str, head: str) -> None:
        self.client.write("PUT", f"{self.root}/pulls/{number}/merge", {"merge_method": method, "sha": head})
