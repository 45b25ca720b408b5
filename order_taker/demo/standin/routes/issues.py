"""Issues, their events and their assignees."""

from ..model import Issue
from ..routing import Call, route
from ..wire import Refused, Response, not_found


def in_state(call: Call, issue: Issue) -> bool:
    return call.query.get("state", "open") in ("all", issue.state)


def amend(call: Call, issue: Issue) -> None:
    """The fields that issues and pull requests share."""
    body = call.description()
    if "title" in call.body and (title := call.need("title", str)) != issue.title:
        call.site.retitle(issue, title, by=call.user)
    if "body" in call.body:
        call.site.edit(issue, body, by=call.user)
    if call.body.get("state") == "closed":
        call.site.close(issue, by=call.user, reason=call.body.get("state_reason") or "completed")
    elif call.body.get("state") == "open":
        call.site.reopen(issue, by=call.user)


@route("GET", "~/issues")
def issues(call: Call) -> Response:
    labels = {name.lower() for name in call.query.get("labels", "").split(",") if name}
    creator = call.query.get("creator", "").lower()
    wanted = (
        issue
        for issue in call.repo.issues.values()
        if in_state(call, issue)
        and labels <= {label.name.lower() for label in issue.labels}
        and creator in ("", (issue.user or call.site.ghost).login.lower())
    )
    return call.page(call.listed(wanted, direction="desc"), call.show.issue)


@route("GET", "/issues")
def issues_everywhere(call: Call) -> Response:
    """Only its first page, and only `filter=all`."""
    if call.user.type == "Bot":
        raise Refused(403, "Resource not accessible by integration")
    repos = [repo for repo in call.site.repos.values() if repo.accessible and call.query.get("filter") == "all"]
    wanted = (issue for repo in repos for issue in repo.issues.values() if in_state(call, issue))
    shown = call.listed(wanted, direction="desc")[: call.page_size]
    return Response.of([call.show.issue(issue) | {"repository": call.show.repo(issue.repo)} for issue in shown])


@route("POST", "~/issues")
def create(call: Call) -> Response:
    issue = call.site.open_issue(call.repo, call.need("title", str), call.description(), by=call.user)
    return Response.of(call.show.issue(issue), 201)


@route("GET", "~/issues/{number}")
def issue(call: Call) -> Response:
    return Response.of(call.show.issue(call.issue()))


@route("PATCH", "~/issues/{number}")
def update(call: Call) -> Response:
    amend(call, call.issue())
    return issue(call)


@route("GET", "~/issues/{number}/sub_issues")
def sub_issues(call: Call) -> Response:
    return call.page(call.issue().sub_issues, call.show.issue)


@route("POST", "~/issues/{number}/sub_issues")
def add_sub_issue(call: Call) -> Response:
    parent, child = call.issue(), call.site.items.get(call.need("sub_issue_id", int))
    if not isinstance(child, Issue):
        raise not_found()
    if call.body.get("replace_parent") and child.parent is not parent:
        call.site.orphan(child)
    call.site.add_sub_issue(parent, child)
    return Response.of(call.show.issue(parent), 201)


@route("GET", "~/issues/{number}/parent")
def parent(call: Call) -> Response:
    if (found := call.issue().parent) is None:
        raise Refused(404, "No parent issue found")
    return Response.of(call.show.issue(found))


@route("GET", "~/issues/{number}/events")
def events(call: Call) -> Response:
    issue = call.issue()
    return call.page(issue.events, lambda event: call.show.event(issue, event))


@route("GET", "~/issues/events")
def all_events(call: Call) -> Response:
    pairs = [(issue, event) for issue in call.repo.issues.values() for event in issue.events]
    pairs.sort(key=lambda pair: -pair[1].id)
    return call.page(pairs, lambda pair: call.show.event(*pair) | {"issue": call.show.issue(pair[0])})


@route("POST", "~/issues/{number}/assignees")
@route("DELETE", "~/issues/{number}/assignees")
def assignees(call: Call) -> Response:
    issue, adding = call.issue(), call.request.method == "POST"
    for login in call.need("assignees", list):
        # GitHub ignores what it will not do here, without a word.
        if call.repo.can_push and login.lower() in call.site.accounts:
            (call.site.assign if adding else call.site.unassign)(issue, login, by=call.user)
    return Response.of(call.show.issue(issue), 201 if adding else 200)
