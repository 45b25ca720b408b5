"""The model as GitHub's REST payloads."""

from urllib.parse import quote

from .clock import stamp
from .links import repo_links, user_links
from .model import Account, Comment, Event, Inline, Issue, Item, Label, Pull, Reaction, Repo, Review, thread_of
from .site import Site
from .wire import Json, Request

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


class Payloads:
    def __init__(self, site: Site, request: Request) -> None:
        self._site, self._request = site, request
        self._html = "full+json" in request.headers.get("accept", "")
        self.api = site.url + request.prefix

    def url(self, repo: Repo) -> str:
        return f"{self.api}/repos/{repo.full_name}"

    def page(self, issue: Issue) -> str:
        kind = "pull" if isinstance(issue, Pull) else "issues"
        return f"{self._site.url}/{issue.repo.full_name}/{kind}/{issue.number}"

    def user(self, account: Account) -> Json:
        return {
            "login": account.login,
            "id": account.id,
            "node_id": f"U_{account.id}",
            "type": account.type,
            "site_admin": False,
            "gravatar_id": "",
            "avatar_url": f"{self._site.url}/avatars/{account.id}",
            "html_url": f"{self._site.url}/{account.login}",
            **user_links(f"{self.api}/users/{account.login}"),
        }

    def repo(self, repo: Repo) -> Json:
        page = f"{self._site.url}/{repo.full_name}"
        open_issues = sum(issue.state == "open" for issue in repo.issues.values())
        return {
            "id": repo.id,
            "node_id": f"R_{repo.id}",
            "name": repo.name,
            "full_name": repo.full_name,
            "owner": self.user(repo.owner),
            "private": repo.private,
            "fork": repo.parent is not None,
            "default_branch": repo.default_branch,
            "permissions": {"admin": False, "push": repo.can_push, "pull": True},
            "pushed_at": stamp(repo.pushed_at),
            **dict.fromkeys(("created_at", "updated_at"), stamp(repo.created_at)),
            **dict.fromkeys(("html_url", "svn_url"), page),
            **dict.fromkeys(("clone_url", "git_url"), f"{page}.git"),
            "ssh_url": f"git@127.0.0.1:{repo.full_name}.git",
            **dict.fromkeys(("open_issues", "open_issues_count"), open_issues),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("has_issues", "has_projects", "has_downloads"), True),
            **dict.fromkeys(("has_wiki", "has_pages", "has_discussions", "archived", "disabled"), False),
            **dict.fromkeys(("forks", "forks_count", "size", "stargazers_count", "watchers", "watchers_count"), 0),
            **repo_links(self.url(repo)),
        }

    def label(self, repo: Repo, label: Label) -> Json:
        return {
            "id": label.id,
            "node_id": f"LA_{label.id}",
            "url": f"{self.url(repo)}/labels/{quote(label.name)}",
            "name": label.name,
            "color": label.color,
            "description": label.description,
            "default": False,
            "archived_at": None,
            "archived_by": None,
        }

    def reaction(self, reaction: Reaction) -> Json:
        return {
            "id": reaction.id,
            "node_id": f"REA_{reaction.id}",
            "user": self.user(reaction.user),
            "content": reaction.content,
            "created_at": stamp(reaction.created_at),
        }

    def issue(self, issue: Issue) -> Json:
        url, page = f"{self.url(issue.repo)}/issues/{issue.number}", self.page(issue)
        fields = {
            **self._thread(issue),
            **self._dated(issue, url),
            "repository_url": self.url(issue.repo),
            "events_url": f"{url}/events",
            "labels_url": f"{url}/labels{{/name}}",
            "comments": len(issue.comments),
            "state_reason": issue.state_reason,
        }
        if isinstance(issue, Pull):
            fields["pull_request"] = {
                "url": f"{self.url(issue.repo)}/pulls/{issue.number}",
                "html_url": page,
                "diff_url": f"{page}.diff",
                "patch_url": f"{page}.patch",
                "merged_at": stamp(issue.merged_at),
            }
        return self._item(issue, fields)

    def pull(self, pull: Pull, **details: object) -> Json:
        root, page = self.url(pull.repo), self.page(pull)
        url = f"{root}/pulls/{pull.number}"
        links = {
            "issue": f"{root}/issues/{pull.number}",
            "comments": f"{root}/issues/{pull.number}/comments",
            "commits": f"{url}/commits",
            "review_comments": f"{url}/comments",
            "review_comment": f"{root}/pulls/comments{{/number}}",
            "statuses": f"{root}/statuses/{pull.head_sha}",
        }
        fields = {
            **self._thread(pull),
            **{f"{name}_url": link for name, link in links.items()},
            "_links": _hrefs(self=url, html=page, **links),
            "id": pull.pull_id,
            "url": url,
            "diff_url": f"{page}.diff",
            "patch_url": f"{page}.patch",
            "created_at": stamp(pull.created_at),
            "updated_at": stamp(pull.updated_at),
            "merged_at": stamp(pull.merged_at),
            "merge_commit_sha": pull.merge_sha,
            "auto_merge": None,
            "head": self._branch(pull.source, pull.head, pull.head_sha),
            "base": self._branch(pull.repo, pull.base, pull.base_sha),
        }
        return self._item(pull, fields | details)

    def comment(self, comment: Comment) -> Json:
        root = self.url(comment.issue.repo)
        fields = {
            **self._dated(comment, f"{root}/issues/comments/{comment.id}"),
            "html_url": f"{self.page(comment.issue)}#issuecomment-{comment.id}",
            "issue_url": f"{root}/issues/{comment.issue.number}",
        }
        return self._item(comment, fields)

    def review(self, review: Review) -> Json:
        pull_url = f"{self.url(review.pull.repo)}/pulls/{review.pull.number}"
        page = f"{self.page(review.pull)}#pullrequestreview-{review.id}"
        fields: Json = {
            "state": review.state,
            "commit_id": review.commit_id,
            "html_url": page,
            "pull_request_url": pull_url,
            "_links": _hrefs(html=page, pull_request=pull_url),
        }
        if review.submitted_at is not None:
            fields["submitted_at"] = stamp(review.submitted_at)
        return self._item(review, fields)

    def inline(self, comment: Inline) -> Json:
        pull, place = comment.review.pull, comment.place
        root, page = self.url(pull.repo), f"{self.page(pull)}#discussion_r{comment.id}"
        url, pull_url = f"{root}/pulls/comments/{comment.id}", f"{root}/pulls/{pull.number}"
        fields = {
            **self._dated(comment, url),
            "pull_request_review_id": comment.review.id,
            "path": place.path,
            "diff_hunk": place.hunk,
            "side": place.side,
            "original_line": place.line,
            "original_start_line": place.start_line,
            "start_side": place.start_line and place.side,
            **({} if comment.outdated else {"line": place.line, "start_line": place.start_line}),
            **dict.fromkeys(("position", "original_position"), place.position),
            **dict.fromkeys(("commit_id", "original_commit_id"), place.commit_id),
            "html_url": page,
            "pull_request_url": pull_url,
            "_links": _hrefs(self=url, html=page, pull_request=pull_url),
        }
        if comment.reply_to:
            fields["in_reply_to_id"] = comment.reply_to.id
        return self._item(comment, fields)

    def event(self, issue: Issue, event: Event) -> Json:
        actor = self.user(event.actor or self._site.ghost)
        fields: Json = {
            "id": event.id,
            "node_id": f"E_{event.id}",
            "url": f"{self.url(issue.repo)}/issues/events/{event.id}",
            "event": event.name,
            "actor": actor,
            "created_at": stamp(event.created_at),
            **dict.fromkeys(("commit_id", "commit_url", "performed_via_github_app")),
        }
        if event.label:
            return fields | {"label": {"name": event.label.name, "color": event.label.color}}
        if event.assignee:
            return fields | {"assignee": self.user(event.assignee), "assigner": actor}
        if event.rename:
            return fields | {"rename": {"from": event.rename[0], "to": event.rename[1]}}
        # The description has no shape for closings and merges; that of a lock is the nearest.
        return fields | {"lock_reason": None}

    def _branch(self, repo: Repo, name: str, sha: str) -> Json:
        owner = repo.owner
        return {"label": f"{owner.login}:{name}", "ref": name, "sha": sha, "user": self.user(owner)} | {
            "repo": self.repo(repo)
        }

    def _thread(self, issue: Issue) -> Json:
        assignees = [self.user(account) for account in issue.assignees]
        return {
            "number": issue.number,
            "title": issue.title,
            "state": issue.state,
            "locked": issue.locked,
            "closed_at": stamp(issue.closed_at),
            "html_url": self.page(issue),
            "comments_url": f"{self.url(issue.repo)}/issues/{issue.number}/comments",
            "labels": [self.label(issue.repo, label) for label in issue.labels],
            "assignee": next(iter(assignees), None),
            "assignees": assignees,
            "milestone": None,
            **({"draft": issue.draft} if isinstance(issue, Pull) else {}),
        }

    def _dated(self, item: Item, url: str) -> Json:
        counts = dict.fromkeys(REACTIONS, 0)
        for reaction in item.reactions:
            counts[reaction.content] += 1
        return {
            "url": url,
            "created_at": stamp(item.created_at),
            "updated_at": stamp(item.updated_at),
            "reactions": {"url": f"{url}/reactions", "total_count": len(item.reactions), **counts},
        }

    def _item(self, item: Item, fields: Json) -> Json:
        payload = {
            "id": item.id,
            "node_id": item.node_id,
            "user": item.user and self.user(item.user),
            "body": item.body,
            "author_association": "OWNER" if item.user is thread_of(item).repo.owner else "NONE",
            **fields,
        }
        if self._html:
            payload |= {"body_html": self._site.downloads.body_html(item.body or ""), "body_text": item.body or ""}
        if item.corruption or (item.body is None and not isinstance(item, Issue)):
            self._request.faulted = True
            return {key: value for key, value in (payload | item.corruption).items() if value is not ...}
        return payload


def _hrefs(**links: str) -> Json:
    return {name: {"href": link} for name, link in links.items()}
