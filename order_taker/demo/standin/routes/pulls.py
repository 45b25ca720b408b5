"""Pull requests."""

from functools import lru_cache

from ..clock import stamp
from ..git import Bare, GitError
from ..model import Pull, Push, Repo
from ..routing import Call, route
from ..wire import Json, Refused, Response, invalid, not_found
from .issues import amend, in_state


@lru_cache(maxsize=1024)
def _size(git: Bare, base: str, head: str) -> dict[str, int]:
    rows = [row.split("\t") for row in git.run("diff", "--numstat", f"{base}...{head}").splitlines()]
    return {
        "commits": int(git.run("rev-list", "--count", f"{base}..{head}")),
        "changed_files": len(rows),
        "additions": sum(int(row[0]) for row in rows if row[0] != "-"),
        "deletions": sum(int(row[1]) for row in rows if row[1] != "-"),
    }


def _detailed(call: Call, pull: Pull, status: int = 200) -> Response:
    git = pull.repo.git
    mergeable = git.merged_tree(pull.base_sha, pull.head_sha) is not None if pull.state == "open" else None
    payload = call.show.pull(
        pull,
        user=call.show.user(pull.user or call.site.ghost),
        merged=pull.merged,
        merged_by=pull.merged_by and call.show.user(pull.merged_by),
        mergeable=mergeable,
        mergeable_state={True: "clean", False: "dirty", None: "unknown"}[mergeable],
        maintainer_can_modify=pull.maintainer_can_modify,
        comments=len(pull.comments),
        review_comments=sum(map(call.sees, pull.inline)),
        **_size(git, pull.base_sha, pull.head_sha),
    )
    return Response.of(payload, status)


@route("GET", "~/pulls")
def pulls(call: Call) -> Response:
    # GitHub ignores a `head` that lacks its owner.
    owner, colon, branch = call.query.get("head", "").partition(":")
    wanted = (
        pull
        for pull in call.repo.pulls
        if in_state(call, pull)
        and call.query.get("base") in (None, pull.base)
        and (not colon or (owner.lower(), branch) == (pull.source.owner.login.lower(), pull.head))
    )
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(call.listed(wanted, direction=direction), call.show.pull)


def _source(call: Call, owner: str) -> Repo | None:
    """A head's owner means their repo of this family, whatever its name. `head_repo` chooses among several."""
    family = [repo for repo in (call.repo, *call.site.repos.values()) if repo.source is call.repo.source]
    if named := call.body.get("head_repo"):
        family = [repo for repo in family if repo is call.site.names.get(named.lower())]
    return next((repo for repo in family if owner.lower() in ("", repo.owner.login.lower())), None)


@route("POST", "~/pulls")
def create(call: Call) -> Response:
    owner, _, head = call.need("head", str).rpartition(":")
    source = _source(call, owner)
    if source is None:
        raise invalid("PullRequest", "No such branch", "head", "invalid")
    title = call.need("title", str)
    if not title.strip():
        raise invalid("PullRequest", "Title cannot be blank", "title", "missing_field")
    if len(title) > 256:
        raise invalid("PullRequest", "title is too long (maximum is 256 characters)", "title")
    base, draft = call.need("base", str), bool(call.body.get("draft"))
    if draft and not call.repo.has_drafts:
        raise invalid("PullRequest", "Draft pull requests are not supported in this repository.")
    shared = source is not call.repo and bool(call.body.get("maintainer_can_modify", True))
    if shared and source.owner is not call.user:
        raise invalid("PullRequest", "fork_collab Fork collab can't be granted by someone without permission")
    pull = call.site.open_pull(
        call.repo, head, title, call.description(), base=base, fork=source, draft=draft, by=call.user
    )
    pull.maintainer_can_modify = shared
    return _detailed(call, pull, 201)


@route("POST", "~/pulls/{number}/requested_reviewers")
def request_reviewers(call: Call) -> Response:
    """One name that will not do refuses them all."""
    pull, repo = call.pull(), call.repo
    if not repo.can_push:
        raise Refused(403, "Must have write access to request reviews.")
    teams = [f"{repo.owner.login}/{slug}" for slug in call.body.get("team_reviewers", [])]
    names = [name.lower() for name in (*call.body.get("reviewers", []), *teams)]
    if pull.user and pull.user.login.lower() in names:
        raise Refused(422, "Review cannot be requested from pull request author.")
    if not repo.collaborators.issuperset(names):
        raise Refused(
            422,
            "Reviews may only be requested from collaborators. One or more of the users or teams you specified "
            f"is not a collaborator of the {repo.full_name} repository.",
        )
    pull.requested = list(dict.fromkeys([*pull.requested, *names]))
    return Response.of(call.show.pull(pull), 201)


@route("GET", "~/pulls/{number}")
def pull(call: Call) -> Response:
    if call.request.headers.get("accept", "").endswith(".diff"):
        return Response(200, call.site.diff(call.pull()).encode(), {"Content-Type": "application/vnd.github.diff"})
    return _detailed(call, call.pull())


@route("PATCH", "~/pulls/{number}")
def update(call: Call) -> Response:
    pull = call.pull()
    if pull.merged and call.body.get("state") == "open":
        raise invalid("PullRequest", "state cannot be changed. The pull request has been merged.", "state")
    if "base" in call.body and not call.repo.git.tip(call.need("base", str)):
        raise invalid("PullRequest", "Proposed base branch was not found", "base", "invalid")
    amend(call, pull)
    pull.base = call.body.get("base", pull.base)
    call.site.sync(call.repo)
    return _detailed(call, pull)


@route("GET", "~/activity")
def activity(call: Call) -> Response:
    def show(push: Push) -> Json:
        return {
            "id": push.id,
            "node_id": f"PSH_{push.id}",
            "before": push.before,
            "after": push.after,
            "ref": f"refs/heads/{push.branch}",
            "timestamp": stamp(push.at),
            "activity_type": "push",
            "actor": call.show.user(push.actor),
        }

    branch = call.query.get("ref", "").removeprefix("refs/heads/")
    return call.page([push for push in reversed(call.repo.pushes) if branch in ("", push.branch)], show)


@route("GET", "~/compare/{name}")
def compare(call: Call) -> Response:
    """How two commits stand to each other. The commits and files between them are left out."""
    try:
        counts = call.repo.git.run("rev-list", "--left-right", "--count", "--end-of-options", call.args["name"])
    except GitError:
        raise not_found() from None
    behind, ahead = map(int, counts.split())
    status = "diverged" if ahead and behind else "ahead" if ahead else "behind" if behind else "identical"
    base, url = call.args["name"].partition("...")[0], f"{call.show.url(call.repo)}/compare/{call.args['name']}"
    fields = {
        **dict.fromkeys(("url", "html_url", "permalink_url", "diff_url", "patch_url"), url),
        "base_commit": _commit(call, base),
        "merge_base_commit": _commit(call, call.repo.git.run("merge-base", *call.args["name"].split("...")).strip()),
        "total_commits": ahead,
        "commits": [],
    }
    return Response.of(fields | {"status": status, "ahead_by": ahead, "behind_by": behind})


def _commit(call: Call, ref: str) -> Json:
    sha, tree, message = call.repo.git.run("log", "-1", "--format=%H %T %B", ref).split(" ", 2)
    url, nobody = f"{call.show.url(call.repo)}/commits/{sha}", dict.fromkeys(("author", "committer"))
    commit = {"url": url, "message": message.strip(), "comment_count": 0, "tree": {"sha": tree, "url": url}, **nobody}
    links = dict.fromkeys(("url", "html_url", "comments_url"), url)
    return {"sha": sha, "node_id": f"C_{sha}", "commit": commit, "parents": [], **links, **nobody}
