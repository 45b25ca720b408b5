import base64
import json
import random
import re
import subprocess
import time
from email.utils import parsedate_to_datetime

import pytest
import requests

from order_taker.demo.standin import Note, Refused, Request, StandIn, routing
from order_taker.demo.standin.git import environment
from order_taker.demo.standin.graphql import OPERATIONS
from order_taker.demo.standin.wire import Response
from tests.support import openapi

R = "/repos/acme/app"
START = 1_800_000_000
EDITORS = """query Editors($ids: [ID!]!) { nodes(ids: $ids) { id
  ... on Comment { body lastEditedAt editor { __typename login ... on User { databaseId } }
    userContentEdits(first: 100) { totalCount nodes { editor { login } } } } } }"""
THREADS = """query Threads($id: ID!, $c: String) { node(id: $id) { ... on PullRequest {
  reviewThreads(first: 100, after: $c) { nodes { id isResolved } } } } }"""
RESOLVE = "mutation Resolve($t: ID!) { resolveReviewThread(input: {threadId: $t}) { thread { isResolved } } }"
REACT = "mutation React($s: ID!) { addReaction(input: {subjectId: $s, content: EYES}) { reaction { content } } }"
CHECKS = "query Checks($id: ID!) { node(id: $id) { ... on PullRequest { headRefOid } } }"
SURVEY = """query Survey($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  issue(number: $number) { linkedBranches(first: 20) { nodes { ref { name repository { databaseId } } } }
    subIssues(first: 100) { nodes { number } } } } }"""


class Client:
    def __init__(self, github):
        self.github = github
        self.session = requests.Session()
        self.session.trust_env = False

    def send(self, method, path, body=None, *, token=None, **headers):
        token = self.github.token if token is None else token
        if token:
            headers["Authorization"] = f"Bearer {token}"
        url = path if path.startswith("http") else self.github.url + path
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.session.request(method, url, json=body, headers=headers, allow_redirects=False, timeout=10)

    def __call__(self, method, path, body=None, status=200, **options):
        response = self.send(method, path, body, **options)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def get(self, path, status=200, **options):
        return self("GET", path, None, status, **options)

    def post(self, path, body=None, status=201, **options):
        return self("POST", path, body, status, **options)

    def each(self, field, path, **options):
        return [item[field] for item in self.get(path, **options)]

    def graphql(self, query, **variables):
        return self.post("/graphql", {"query": query, "variables": variables}, 200)


@pytest.fixture
def github():
    with StandIn(clock=lambda: START) as github:
        yield github


@pytest.fixture
def api(github):
    client = Client(github)
    with client.session:
        yield client
    # Behaviour is worth testing without the description too; the tests that need it say when it is missing.
    if openapi.DESCRIPTION.exists():
        openapi.assert_conforms(github.requests)


@pytest.fixture
def repo(github, tmp_path):
    return github.add_repo("acme/app", tmp_path / "app.git", files={"app.py": "one\ntwo\n"})


@pytest.fixture
def issue(github, repo):
    return github.open_issue(repo, "Count further", "Please")


@pytest.fixture
def pull(github, repo, issue):
    github.push(repo, "three", {"app.py": "one\ntwo\nthree\n"})
    return github.open_pull(repo, "three", "Add three", "Closes #1", by="orderbot")


def jwt(app_id, seconds=300):
    claims = json.dumps({"iss": app_id, "exp": time.time() + seconds}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.unsigned"


def git(directory, *args):
    env = environment() | {"GIT_TERMINAL_PROMPT": "0", "HOME": str(directory)}
    return subprocess.run(["git", *args], cwd=directory, env=env, capture_output=True, text=True)


def test_every_route_conforms(github, api, repo, issue, pull):
    comment, inline = github.comment(issue, "Hi"), github.inline(pull, "Why?")
    check = github.check(repo, "three", "tests", "failure", log="boom")
    github.check(repo, "three", "deploy", legacy=True)
    app = github.add_app()
    github.push(repo, "more", {"more.py": ""})
    for path in ("issues/1", f"issues/comments/{comment.id}", f"pulls/comments/{inline.id}"):
        api.post(f"{R}/{path}/reactions", {"content": "eyes"})
        api.post(f"{R}/{path}/reactions", {"content": "eyes"}, 200)
        assert api.each("content", f"{R}/{path}/reactions") == ["eyes"]
    api.post(f"{R}/issues/1/sub_issues", {"sub_issue_id": api.post(f"{R}/issues", {"title": "New"})["id"]})
    api.post(f"{R}/issues/1/comments", {"body": "Hello"})
    api.post(f"{R}/labels", {"name": "to do", "color": "ffffff"})
    api.post(f"{R}/issues/2/labels", {"labels": ["to do", "bug"]}, 200)
    api("GET", f"{R}/labels/to%20do")
    api("DELETE", f"{R}/issues/2/labels/to%20do")
    api.post(f"{R}/issues/2/assignees", {"assignees": ["alice", "orderbot"]})
    api("DELETE", f"{R}/issues/2/assignees", {"assignees": ["alice"]})
    api("PATCH", f"{R}/issues/1", {"title": "Renamed", "state": "closed"})
    api("PATCH", f"{R}/issues/comments/{comment.id}", {"body": "Edited"})
    api("PATCH", f"{R}/pulls/2", {"body": "Edited"})
    api.post(f"{R}/pulls", {"title": "More", "head": "more", "base": "main"})
    repo.collaborators = {"bob", "acme/core"}
    api.post(f"{R}/pulls/2/requested_reviewers", {"reviewers": ["bob"], "team_reviewers": ["core"]})
    note = {"body": "Here", "path": "app.py", "line": 3}
    api.post(f"{R}/pulls/2/reviews", {"event": "COMMENT", "body": "Fine", "comments": [note]}, 200)
    api.post(f"{R}/pulls/2/comments", note | {"commit_id": pull.head_sha})
    api.post(f"{R}/pulls/2/comments/{inline.id}/replies", {"body": "Because"})
    for path in ("/user", "/users/alice", "/rate_limit", "/issues?filter=all&state=all&sort=updated", R):
        assert api.get(path)
    for path in f"""
        issues?state=all issues/1 issues/comments issues/1/comments issues/comments/{comment.id} issues/events
        issues/1/events issues/2/events labels issues/2/labels pulls pulls/2 pulls/2/reviews pulls/comments
        pulls/2/comments pulls/comments/{inline.id} pulls/2/reviews/{inline.review.id}/comments
        commits/three/check-runs commits/{pull.head_sha}/status issues/1/sub_issues issues/3/parent
        activity actions/runs compare/main...three actions/jobs/{check.id} pulls/2/reviews/{inline.review.id}
        actions/runs/{check.id}/jobs
    """.split():
        assert api.get(f"{R}/{path}")
    api.get(f"{R}/actions/jobs/{check.id}/logs", 302)
    api("DELETE", f"{R}/issues/comments/{comment.id}", status=204)
    api("DELETE", f"{R}/pulls/comments/{inline.id}", status=204)
    api("PUT", f"{R}/pulls/2/merge", {"merge_method": "squash", "sha": pull.head_sha})
    api.get("/app", token=jwt(app.id))
    api.get(f"{R}/installation", token=jwt(app.id))
    api.post(f"/app/installations/{app.installation_id}/access_tokens", token=jwt(app.id))
    api.graphql(EDITORS, ids=[issue.node_id])
    github.scopes.append("project")
    for kind, owner in (("orgs", "acme"), ("users", "alice")):
        github.add_board(owner, organization=kind == "orgs")
        board, options = f"/{kind}/{owner}/projectsV2/1", [{"name": "Deep", "color": "BLUE", "description": ""}]
        field = api.post(
            f"{board}/fields", {"name": "Review", "data_type": "single_select", "single_select_options": options}
        )
        item = api.post(f"{board}/items", {"type": "Issue", "owner": "acme", "repo": "app", "number": 1})["id"]
        api("PATCH", f"{board}/items/{item}", {"fields": [{"id": field["id"], "value": field["options"][0]["id"]}]})
        for path in ("", "/fields", f"/items?fields={field['id']}", f"/items/{item}"):
            assert api.get(board + path)

    assert {routing.find(request)[0] for request in github.requests} == set(routing.ROUTES)
    assert not any(request.faulted for request in github.requests)
    assert openapi.problems(github.requests) == []


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        (Request("GET", f"{R}/nonsense"), "no such operation"),
        (Request("PUT", f"{R}/pulls"), "no such operation"),
        (Request("GET", f"{R}/issues/first"), "path parameter issue_number"),
        (Request("GET", "/repositories/1/pulls", {"since": "2020"}), "unknown query parameter since"),
        (Request("GET", f"{R}/issues", {"state": "merged"}), "query parameter state"),
        (Request("POST", f"{R}/issues/1/comments"), "needs a body"),
        (Request("POST", f"{R}/issues/1/comments", body=b'{"body": null}'), "request body"),
        (Request("GET", f"{R}/issues/1", response=Response.of({"id": 1})), "response 200"),
        (Request("GET", f"{R}/issues/1", response=Response.of({}, 201)), "status 201"),
    ],
)
def test_the_checker_rejects(entry, problem):
    (found,) = openapi.problems([entry])
    assert problem in found


def test_every_graphql_document_in_the_product_fits_githubs_schema():
    documents = openapi.product_documents()
    assert {openapi.OPERATION.search(document)[1] for document in documents} == OPERATIONS.keys()
    (found,) = openapi.document_problems(
        {*documents, EDITORS, THREADS, RESOLVE, REACT, CHECKS, "{ viewer { nonsense } }"}
    )
    assert "nonsense" in found


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_description_skips_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setattr(openapi, "DESCRIPTION", tmp_path / "absent.json")
    monkeypatch.setenv("CI", ci)
    with pytest.raises(outcome, match="npm install"):
        openapi.problems([])


def test_tokens_and_the_clock(github, api):
    api.get("/user", 401, token="wrong")
    github.clock.shift(90.7)
    response = api.send("GET", "/user")
    assert parsedate_to_datetime(response.headers["Date"]).timestamp() == START + 90
    assert (response.json()["login"], response.headers["X-OAuth-Scopes"]) == ("orderbot", "repo, workflow")
    github.revoke(github.token)
    api.get("/user", 401)


def test_pages_have_their_own_etags_and_a_304_is_free(github, api, repo, issue):
    comments = [github.comment(issue, str(number)) for number in range(3)]
    path = f"/api/v3{R}/issues/comments?per_page=2&direction=desc"
    first = api.send("GET", path)
    assert [item["body"] for item in first.json()] == ["0", "1"]
    following = first.links["next"]["url"]
    assert following.startswith(f"{github.url}/api/v3/repositories/{repo.id}/issues/comments?")
    github.clock.shift(1)
    github.edit(comments[2], "edited")
    again = api.send("GET", path, If_None_Match=first.headers["ETag"])
    assert (again.status_code, again.headers["X-RateLimit-Remaining"]) == (304, "4999")
    assert [request.charged for request in github.requests] == [True, False]
    assert api.each("body", following) == ["edited"]
    assert api.each("body", f"{path}&sort=updated") == ["edited", "1"]
    assert api.each("body", f"{R}/issues/comments?since=2027-01-15T08:00:01Z") == ["edited"]


def test_polls_run_no_git(api, repo, pull, monkeypatch):
    repo.git.run("pack-refs", "--all")
    monkeypatch.delattr(subprocess, "run")
    for path in ("issues", "issues/comments", "pulls/comments", "pulls/2/reviews"):
        api.get(f"{R}/{path}")
    assert api.each("number", f"{R}/pulls?head=acme:three") == [2]


def test_lagging_and_malformed_items(github, api, repo, issue):
    with github.lagging():
        late = github.comment(issue, "Late", by=None)
        assert api.get(f"{R}/issues/comments") == []
        github.clock.shift(480)
    (shown,) = api.get(f"{R}/issues/comments")
    assert (shown["updated_at"], shown["user"]) == ("2027-01-15T08:00:00Z", None)
    github.corrupt(late, id="x", user=...)
    github.inject(repo, "issues/comments", 7)
    junk, broken = api.get(f"{R}/issues/comments")
    assert (junk, broken["id"], "user" in broken) == (7, "x", False)


def test_things_move_and_vanish(github, api, repo, issue, tmp_path):
    github.comment(issue, "Hi")
    github.transfer(issue, github.add_repo("acme/other", tmp_path / "other.git"))
    assert api.each("body", api.send("GET", f"{R}/issues/1/comments").headers["Location"]) == ["Hi"]
    github.delete(github.open_issue(repo, "Gone"))
    api.get(f"{R}/issues/2", 410)
    kept = github.open_issue(repo, "Kept")
    github.rename_repo(repo, "acme/renamed")
    api.get(R, 301)
    moved = api.send("POST", f"{R}/issues/3/comments", {"body": "Hi"})
    assert (moved.status_code, kept.comments) == (307, [])
    api.post(moved.headers["Location"], {"body": "Hi"})
    assert github.written(kept) == kept.comments != []
    github.lock(kept)
    repo.can_push = False
    api.post(moved.headers["Location"], {"body": "Hi"}, 403)
    impostor = github.claim_login("alice")
    assert api.get("/users/alice")["id"] == impostor.id != kept.user.id


def test_refusals(github, api, repo, pull):
    api.post(f"{R}/issues/1/comments", {"body": "x" * 262_144})
    api.post(f"{R}/issues/1/comments", {"body": "é" * 131_073}, 422)
    new = {"title": "T", "head": "three", "base": "main"}
    for change, message in [
        ({}, "A pull request already exists for acme:three"),
        ({"head": "main", "base": "three"}, "No commits between"),
        ({"body": "x" * 65_537}, "too long"),
    ]:
        assert message in api.post(f"{R}/pulls", new | change, 422)["errors"][0]["message"]
    assert "your own" in api.post(f"{R}/pulls/2/reviews", {"event": "APPROVE"}, 422)["errors"][0]
    outside = {"body": "Here", "path": "app.py", "line": 4}
    api.post(f"{R}/pulls/2/reviews", {"event": "COMMENT", "comments": [outside]}, 422)
    api.post(f"{R}/pulls/2/comments", outside | {"commit_id": pull.head_sha}, 422)
    api("DELETE", f"{R}/issues/1/labels/absent", status=404)
    assert pull.reviews == []


def test_a_draft_review_shows_to_its_author_until_submitted(github, api, pull):
    draft = github.draft_review(pull, "Hmm", [Note("Why?", "app.py", 3)])
    assert api.get(f"{R}/pulls/2/reviews") == api.get(f"{R}/pulls/comments") == []
    assert api.each("state", f"{R}/pulls/2/reviews", token=github.token_for("alice")) == ["PENDING"]
    github.clock.shift(60)
    github.submit(draft, "REQUEST_CHANGES")
    (shown,) = api.get(f"{R}/pulls/comments")
    assert shown["created_at"] < shown["updated_at"]
    assert (shown["diff_hunk"], shown["position"]) == ("@@ -1,2 +1,3 @@\n one\n two\n+three", 3)
    reply = {"body": "Because", "in_reply_to": shown["id"], "path": "app.py", "commit_id": pull.head_sha}
    assert api.post(f"{R}/pulls/2/comments", reply)["in_reply_to_id"] == shown["id"]
    assert api.each("body", f"{R}/pulls/2/reviews") == ["Hmm", ""]


def test_merging(github, api, repo, issue, pull):
    github.push(repo, "rival", {"app.py": "one\ntwo\n3\n"})
    rival = github.open_pull(repo, "rival", "Rival")
    github.push(repo, "main", {"other.py": "other\n"})
    github.merge(pull, delete_branch=True)
    assert repo.git.run("show", "main:app.py", "main:other.py") == "one\ntwo\nthree\nother\n"
    assert (issue.state, repo.git.tip("three"), github.pulls_for(issue)) == ("closed", None, [pull])
    assert api.get(f"{R}/pulls/2")["merged"]
    assert api.each("event", f"{R}/issues/2/events") == ["merged", "closed"]
    assert api.get(f"{R}/pulls/3")["mergeable_state"] == "dirty"
    with pytest.raises(Refused):
        github.merge(rival)


def test_a_pull_request_from_a_fork(github, api, repo):
    fork = github.fork(repo, "bob")
    github.push(fork, "fix", {"fix.py": "1\n"})
    github.open_pull(repo, "fix", "Fix", fork=fork, by="bob")
    sha = github.push(fork, "fix", {"fix.py": "2\n"})
    assert repo.git.run("rev-parse", "refs/pull/1/head").strip() == sha
    assert api.get(f"{R}/pulls/1")["head"]["repo"]["full_name"] == "bob/app"
    assert "+2" in api.send("GET", f"{R}/pulls/1", Accept="application/vnd.github.diff").text


def test_a_push_over_http_needs_the_token(github, api, repo, pull, tmp_path):
    url, clone = api.get(R)["clone_url"], tmp_path / "clone"
    assert git(tmp_path, "clone", "--branch=three", url, "clone").returncode == 0
    # Large enough that git sends it in chunks.
    (clone / "big").write_bytes(random.Random(0).randbytes(1_500_000))
    git(clone, "add", "big")
    git(clone, "commit", "-m", "Add big")
    assert git(clone, "push", url, "three").returncode != 0
    assert git(clone, "push", url.replace("//", "//x-access-token:wrong@"), "three").returncode != 0
    assert git(clone, "push", url.replace("//", f"//x-access-token:{github.token}@"), "three").returncode == 0
    assert pull.head_sha == git(clone, "rev-parse", "HEAD").stdout.strip()
    assert git(clone, "ls-remote", url, "refs/pull/2/head").stdout.startswith(pull.head_sha)


def test_faults(github, api, issue):
    path, body = f"{R}/issues/1/comments", {"body": "Hi"}
    github.fail("POST */comments", 502, times=1)
    github.fail("POST */comments", 500, times=1, applied=True)
    github.fail("POST */comments", None, times=1, applied=True)
    api.post(path, body, 502)
    assert issue.comments == []
    api.post(path, body, 500)
    with pytest.raises(requests.ConnectionError):
        api.post(path, body)
    assert len(issue.comments) == 2
    assert [request.status for request in github.seen("POST *")] == [502, 500, 0]

    github.fail(status=429, seconds=30, retry_after=30)
    assert api.send("GET", path).headers["Retry-After"] == "30"
    github.clock.shift(30)
    lasting = github.fail(lambda request: request.method == "POST", 410)
    api.get(path)
    api.post(path, body, 410)
    lasting.clear()
    api.post(path, body)


def test_an_exhausted_limit_resets(github, api):
    github.exhaust(60)
    github.exhaust(60, resource="graphql")
    refused = api.send("GET", "/user")
    assert (refused.status_code, refused.headers["X-RateLimit-Remaining"]) == (403, "0")
    assert refused.headers["X-RateLimit-Reset"] == str(START + 60)
    assert api.graphql(EDITORS, ids=[])["errors"][0]["type"] == "RATE_LIMITED"
    github.clock.shift(60)
    api.get("/user")


def test_latency(github, api):
    github.latency = 0.05
    assert api.send("GET", "/user").elapsed.total_seconds() >= 0.05


def test_signed_urls_need_no_token_and_expire(github, api, repo):
    public, private = github.attach(b"public"), github.attach(b"private", private=True)
    github.open_issue(repo, "Look", f"![shot]({private})")
    assert api.send("GET", public, token="").content == b"public"
    api.get(private, 404)
    html = api.get(f"{R}/issues/1", Accept="application/vnd.github.full+json")["body_html"]
    image = re.search(r'src="(.+?)"', html)[1]
    check = github.check(repo, "main", "tests", "failure", log="boom")
    log = api.send("GET", f"{R}/actions/jobs/{check.id}/logs").headers["Location"]
    assert [api.send("GET", url, token="").text for url in (image, log)] == ["private", "boom"]
    github.clock.shift(300)
    assert [api.send("GET", url, token="").status_code for url in (image, log)] == [404, 404]


def test_app_tokens_expire(github, api, issue):
    app = github.add_app("taker")
    path = f"/app/installations/{app.installation_id}/access_tokens"
    api.post(path, status=401, token=jwt(app.id, -1))
    token = api.post(path, token=jwt(app.id))["token"]
    api.get("/user", 403, token=token)
    assert api.post(f"{R}/issues/1/comments", {"body": "Hi"}, token=token)["user"]["login"] == "taker[bot]"
    github.clock.shift(3600)
    api.get(R, 401, token=token)


def test_graphql_names_editors(github, api, issue):
    gone = github.comment(issue, "Gone")
    github.delete(gone)
    github.edit(issue, "Changed", by="mallory")
    github.retitle(issue, "Changed", by="helper[bot]")
    answer = api.post("/api/graphql", {"query": EDITORS, "variables": {"ids": [issue.node_id, gone.node_id]}}, 200)
    node, missing = answer["data"]["nodes"]
    assert (missing, answer["errors"][0]["type"]) == (None, "NOT_FOUND")
    assert [edit["editor"]["login"] for edit in node["userContentEdits"]["nodes"]] == ["mallory", "alice"]
    assert node["editor"]["databaseId"] == github.account("mallory").id
    assert node["timelineItems"]["nodes"][0]["actor"]["login"] == "helper"


def test_graphql_threads_reactions_and_checks(github, api, repo, pull):
    inline = github.inline(pull, "Why?")
    github.reply(inline, "Well?")
    (thread,) = api.graphql(THREADS, id=pull.node_id)["data"]["node"]["reviewThreads"]["nodes"]
    api.graphql(RESOLVE, t=thread["id"])
    api.graphql(REACT, s=inline.review.node_id)
    assert (inline.resolved, inline.review.reactions[0].content) == (True, "eyes")
    assert api.get(f"{R}/commits/three/status")["state"] == "pending"
    github.check(repo, "three", "tests", "failure", required=True)
    rollup = api.graphql(CHECKS, id=pull.node_id)["data"]["node"]["statusCheckRollup"]
    assert rollup["contexts"]["nodes"] == [{"name": "tests", "conclusion": "FAILURE", "isRequired": True}]


def test_sub_issues_and_linked_branches(github, api, repo, issue):
    def survey():
        return api.graphql(SURVEY, owner="acme", name="app", number=1)["data"]["repository"]["issue"]

    part = api.post(f"{R}/issues", {"title": "Part"})
    api.get(f"{R}/issues/2/parent", 404)
    api.post(f"{R}/issues/1/sub_issues", {"sub_issue_id": part["number"]}, 404)
    api.post(f"{R}/issues/1/sub_issues", {"sub_issue_id": part["id"]})
    api.post(f"{R}/issues/1/sub_issues", {"sub_issue_id": part["id"]}, 422)
    assert api.get(f"{R}/issues/2/parent")["number"] == 1
    assert api.each("number", f"{R}/issues?creator=orderbot") == api.each("number", f"{R}/issues/1/sub_issues") == [2]
    github.link_branch(issue, "spec")
    assert survey()["linkedBranches"]["nodes"] == [{"ref": {"name": "spec", "repository": {"databaseId": repo.id}}}]
    github.push(repo, "spec", {"spec.md": "Count"})
    github.open_pull(repo, "spec", "Spec")
    assert survey()["linkedBranches"]["nodes"] == []
    assert [(node["state"], node["author"]["login"]) for node in survey()["subIssues"]["nodes"]] == [
        ("OPEN", "orderbot")
    ]
