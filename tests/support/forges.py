"""One way to act on a repo and to look at it, on GitHub's stand-in and on a real Gitea. Everything goes by number."""

import base64
import json
import secrets
from typing import NamedTuple

from order_taker.core.values import Key
from order_taker.demo.standin.model import Note
from tests.support.gitea import BOT, OWNER, WRITERS
from tests.support.world import World, wait_for


class Pull(NamedTuple):
    number: int
    title: str
    body: str
    head: str
    draft: bool
    reviewers: list


class Inline(NamedTuple):
    by: str
    path: str
    line: int
    text: str


class OnGitHub:
    title = "GitHub"

    def __init__(self, github, repo):
        self._github, self._repo, self.id, self.name = github, repo, repo.id, repo.full_name
        self.token, self.server = github.token, github.url

    def url(self, number):
        return f"{self.server}/{self.name}/issues/{number}"

    def open(self, title, body, by="alice"):
        return self._github.open_issue(self._repo, title, body, by=by).number

    def open_pull(self, head, title, body="", by="alice"):
        return self._github.open_pull(self._repo, head, title, body, by=by).number

    def comment(self, number, text, by="alice"):
        return self._github.comment(self._repo.issues[number], text, by=by).id

    def comment_with_file(self, number, text, name, data):
        is_image = name.endswith(".png")
        link = f"![{name}]({self._github.attach(data)})" if is_image else self._github.attach_file(name, data)
        self.comment(number, f"{text}\n\n{link}")

    def review(self, number, text, *lines):
        notes = [Note(said, path, line) for path, line, said in lines]
        self._github.review(self._repo.issues[number], text, notes, event="REQUEST_CHANGES")

    def reply(self, number, text):
        """In the first review thread."""
        self._github.reply(self._repo.issues[number].inline[0], text)

    def label(self, number, name, by="alice"):
        self._github.label(self._repo.issues[number], name, by=by)

    def assign(self, number, by="alice"):
        self._github.assign(self._repo.issues[number], BOT, by=by)

    def push(self, branch, name, text):
        self._github.push(self._repo, branch, {name: text})

    def status(self, branch, name, state, summary=""):
        self._github.check(self._repo, branch, name, state, summary=summary, legacy=True)

    def merge(self, number):
        self._github.merge(self._repo.issues[number])

    def close(self, number):
        self._github.close(self._repo.issues[number])

    def delete(self, number):
        self._github.delete(self._repo.issues[number])

    def rename(self, name):
        self._github.rename_repo(self._repo, name)

    def replies(self, number):
        return [one.body.partition("\n")[2] for one in self._repo.issues[number].comments if one.via_api]

    def inline(self, number):
        listed = self._repo.issues[number].inline
        return [Inline(one.user.login, one.place.path, one.place.line, one.body) for one in listed]

    def reviews(self, number):
        return [one.body for one in self._repo.issues[number].reviews if one.via_api and one.state != "PENDING"]

    def pulls(self):
        listed = (one for one in self._repo.issues.values() if hasattr(one, "head"))
        return [Pull(one.number, one.title, one.body, one.head, one.draft, one.requested) for one in listed]

    def issues(self):
        return {one.number: one.title for one in self._repo.issues.values() if not hasattr(one, "head")}

    def labels(self, number):
        return {label.name for label in self._repo.issues[number].labels}

    def is_closed(self, number):
        return self._repo.issues[number].state == "closed"

    def has_eyes(self, number, comment=0):
        issue = self._repo.issues[number]
        return bool(next(one for one in issue.comments if one.id == comment).reactions if comment else issue.reactions)

    def file(self, branch, name):
        return self._repo.git.run("show", f"{branch}:{name}").strip()


class OnGitea:
    title = "Gitea"

    def __init__(self, gitea, name, files=None):
        self.gitea, self.name, self.token, self.server = gitea, name, gitea.tokens[BOT], gitea.url
        fields = {"name": name.partition("/")[2], "private": True, "auto_init": True, "default_branch": "main"}
        self.id = gitea.call(OWNER, "POST", "/orgs/acme/repos", fields)["id"]
        for writer in WRITERS:
            self.call("PUT", f"/collaborators/{writer}", {"permission": "write"})
        for path, text in (files or {}).items():
            self.push("main", path, text)

    def call(self, method, path, body=None, by=OWNER, **options):
        return self.gitea.call(by, method, f"/repos/{self.name}{path}", body, **options)

    def url(self, number):
        return f"{self.server}/{self.name}/issues/{number}"

    def next_second(self):
        """Gitea counts in whole seconds, so a change shows only in a later one."""

        def date():
            return self.gitea._http.get(f"{self.gitea.inside}/api/v1/version").headers["date"]

        before = date()
        wait_for(lambda: date() != before, pause=0.05)

    def open(self, title, body, by="alice"):
        # Or it could be made in one second and saved in the next, and so be touched from its birth.
        self.next_second()
        return self.call("POST", "/issues", {"title": title, "body": body}, by)["number"]

    def open_pull(self, head, title, body="", by="alice"):
        return self.call("POST", "/pulls", {"head": head, "base": "main", "title": title, "body": body}, by)["number"]

    def comment(self, number, text, by="alice"):
        return self.call("POST", f"/issues/{number}/comments", {"body": text}, by)["id"]

    def upload(self, name, data):
        return json.loads(
            self.gitea.on_the_page(OWNER, f"/{self.name}/issues/attachments", files={"file": (name, data)})
        )["uuid"]

    def comment_with_file(self, number, text, name, data):
        """As the page does it: a pasted image gets a relative link, and a file that is dropped below gets none."""
        uuid = self.upload(name, data)
        link = f'\n\n<img width="9" alt="{name}" src="attachments/{uuid}">' * name.endswith(".png")
        self.gitea.on_the_page(OWNER, f"/{self.name}/issues/{number}/comments", {"content": text + link, "files": uuid})

    def review(self, number, text, *lines):
        comments = [{"path": path, "new_position": line, "body": said} for path, line, said in lines]
        self.call("POST", f"/pulls/{number}/reviews", {"event": "REQUEST_CHANGES", "body": text, "comments": comments})

    def reply(self, number, text):
        first = self._inline(number)[0]
        form = {"origin": "timeline", "content": text, "side": "proposed", "single_review": "true"}
        form |= {"path": first["path"], "line": first["position"], "reply": first["pull_request_review_id"]}
        self.gitea.on_the_page(OWNER, f"/{self.name}/pulls/{number}/files/reviews/comments", form)

    def label(self, number, name, by="alice"):
        if name not in [label["name"] for label in self.call("GET", "/labels")]:
            self.call("POST", "/labels", {"name": name, "color": "#ededed"})
        self.call("POST", f"/issues/{number}/labels", {"labels": [name]}, by)

    def assign(self, number, by="alice"):
        self.call("PATCH", f"/issues/{number}", {"assignees": [BOT]}, by)

    def push(self, branch, name, text):
        exists = branch in [one["name"] for one in self.call("GET", "/branches")]
        fields = {"branch": branch} if exists else {"branch": "main", "new_branch": branch}
        change = {"operation": "upload", "path": name, "content": base64.b64encode(text.encode()).decode()}
        self.call("POST", "/contents", fields | {"files": [change]})

    def status(self, branch, name, state, summary=""):
        sha = self.call("GET", f"/branches/{branch}")["commit"]["id"]
        self.call("POST", f"/statuses/{sha}", {"context": name, "state": state, "description": summary})

    def merge(self, number):
        def has_merged():
            # It refuses while it works out whether it can.
            try:
                return self.call("POST", f"/pulls/{number}/merge", {"Do": "merge"}) == ""
            except AssertionError as refusal:
                assert " 405 " in str(refusal)

        wait_for(has_merged, pause=0.2)

    def close(self, number):
        self.call("PATCH", f"/issues/{number}", {"state": "closed"})

    def delete(self, number):
        self.call("DELETE", f"/issues/{number}")

    def rename(self, name):
        self.call("PATCH", "", {"name": name.partition("/")[2]})
        self.name = name

    def replies(self, number):
        listed = self.call("GET", f"/issues/{number}/comments")
        return [one["body"].partition("\n")[2] for one in listed if one["user"]["login"] == BOT]

    def _inline(self, number):
        reviews = [one["id"] for one in self.call("GET", f"/pulls/{number}/reviews") if one["state"] != "PENDING"]
        listed = (one for review in reviews for one in self.call("GET", f"/pulls/{number}/reviews/{review}/comments"))
        return sorted(listed, key=lambda one: one["id"])

    def inline(self, number):
        return [Inline(one["user"]["login"], one["path"], one["position"], one["body"]) for one in self._inline(number)]

    def reviews(self, number):
        listed = self.call("GET", f"/pulls/{number}/reviews")
        return [one["body"] for one in listed if one["user"]["login"] == BOT and one["state"] != "PENDING"]

    def pulls(self):
        return [
            Pull(
                one["number"],
                one["title"].removeprefix("WIP: "),
                one["body"],
                one["head"]["label"],
                one["draft"],
                [person["login"] for person in one["requested_reviewers"] or ()],
            )
            for one in sorted(self.call("GET", "/pulls?state=all"), key=lambda one: one["number"])
        ]

    def issues(self):
        return {one["number"]: one["title"] for one in reversed(self.call("GET", "/issues?state=all&type=issues"))}

    def labels(self, number):
        return {label["name"] for label in self.call("GET", f"/issues/{number}/labels")}

    def is_closed(self, number):
        return self.call("GET", f"/issues/{number}")["state"] == "closed"

    def has_eyes(self, number, comment=0):
        return bool(self.call("GET", f"/issues/{f'comments/{comment}' if comment else number}/reactions"))

    def file(self, branch, name):
        return self.call("GET", f"/raw/{name}", params={"ref": branch}).strip()


class AnyWorld(World):
    """A world whose tests go through `site`."""

    def thread_of(self, number):
        return self.store.thread(self.store.owner(self.site.id, number))

    def events_of(self, number, kind):
        entries = self.store.entries(Key(self.site.id, number))
        return [entry.event for entry in entries if isinstance(entry.event, kind)]

    def after(self, result):
        """What a person just did, once the daemon has done all that it will."""
        self.settle()
        return result

    def configure_repo(self, **keys):
        self.configure(repos={name: entry | keys for name, entry in self.config["repos"].items()})


class GitHubWorld(AnyWorld):
    def __init__(self, root, **options):
        super().__init__(root, **options)
        self.origin_over_http()
        self.site = OnGitHub(self.github, self.repo)


class GiteaWorld(AnyWorld):
    def __init__(self, root, gitea, **options):
        self.gitea = gitea
        super().__init__(root, **options)
        self.site = self.repo

    def add_repo(self, name, default_branch="main", files=None):
        """Several worlds share a server, so each name is made its own."""
        site = OnGitea(self.gitea, f"{name}-{secrets.token_hex(3)}", files)
        self.env = {name: value for name, value in self.env.items() if name not in ("GH_TOKEN", "GITHUB_API_URL")}
        self.env["GITEA_TOKEN"] = site.token
        clone = self.home / "code" / site.name
        self.clone_of(site.name, clone)
        self.configure(gitea={"url": site.server}, repos=self.config["repos"] | {site.name: {"path": str(clone)}})
        return site, clone

    def clone_of(self, name, clone):
        """It keeps no sign-in, so the daemon's git has only the token."""
        sign_in = f"http.extraHeader=Authorization: Bearer {self.gitea.tokens[OWNER]}"
        self.git("-c", sign_in, "clone", "--quiet", f"{self.gitea.url}/{name}.git", str(clone), cwd=self.root)
