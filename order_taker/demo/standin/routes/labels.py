"""Labels, on a repo and on an issue."""

from ..routing import Call, route
from ..wire import Refused, Response, invalid


@route("GET", "~/labels")
def labels(call: Call) -> Response:
    return call.page(list(call.repo.labels.values()), lambda label: call.show.label(call.repo, label))


@route("GET", "~/labels/{name}")
def one(call: Call) -> Response:
    if not (label := call.repo.labels.get(call.args["name"].lower())):
        raise Refused(404, "Not Found")
    return Response.of(call.show.label(call.repo, label))


@route("POST", "~/labels")
def create(call: Call) -> Response:
    name = call.need("name", str)
    if name.lower() in call.repo.labels:
        raise invalid("Label", "Name has already been taken", "name", "already_exists")
    label = call.site.add_label(call.repo, name)
    label.color, label.description = call.body.get("color", label.color), call.body.get("description", "")
    return Response.of(call.show.label(call.repo, label), 201)


@route("GET", "~/issues/{number}/labels")
def on_issue(call: Call) -> Response:
    return call.page(call.issue().labels, lambda label: call.show.label(call.repo, label))


@route("POST", "~/issues/{number}/labels")
def add(call: Call) -> Response:
    issue = call.issue()
    for name in call.request.json if call.request.body.startswith(b"[") else call.need("labels", list):
        call.site.label(issue, name["name"] if isinstance(name, dict) else name, by=call.user)
    return on_issue(call)


@route("DELETE", "~/issues/{number}/labels/{name}")
def remove(call: Call) -> Response:
    issue, name = call.issue(), call.args["name"]
    if call.repo.labels.get(name.lower()) not in issue.labels:
        raise Refused(404, "Label does not exist")
    call.site.unlabel(issue, name, by=call.user)
    return on_issue(call)
