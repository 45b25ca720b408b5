"""GraphQL by operation name. Queries are not parsed: each operation answers in one fixed shape."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from .boards import Option
from .clock import stamp
from .model import Account, Check, Edit, Inline, Issue, Item, Pull, thread_of
from .payloads import REACTIONS
from .pulls import closed_by
from .routing import Call, route
from .wire import Json, Response


@dataclass
class Query:
    call: Call
    text: str
    variables: Json
    errors: list[Json] = field(default_factory=list)

    def node(self, node_id: str, *path: str | int, thread: bool = False) -> Item | None:
        """A review thread is known by its first comment."""
        prefix, _, number = node_id.partition("_")
        item = self.call.site.items.get(int(number)) if number.isdecimal() else None
        expected = "PRRT" if thread else item and item.node_prefix
        if item and prefix == expected and thread_of(item).repo.accessible and self.call.sees(item):
            return item
        self.missing(f"a node with the global id of '{node_id}'", *path)
        return None

    def missing(self, what: str, *path: str | int) -> None:
        self.errors.append({"type": "NOT_FOUND", "path": path, "message": f"Could not resolve to {what}"})


def _actor(account: Account | None) -> Json | None:
    if account is None:
        return None
    return {"__typename": account.type, "login": account.login.removesuffix("[bot]"), "databaseId": account.id}


def _history(item: Item) -> Json:
    # Newest first, and once there is an edit the original counts as one.
    edits = [*reversed(item.edits), Edit(item.user, item.created_at)] if item.edits else []
    node: Json = {
        "__typename": item.typename,
        "id": item.node_id,
        "body": item.body or "",
        "lastEditedAt": stamp(edits[0].at) if edits else None,
        "editor": _actor(edits[0].editor) if edits else None,
        "userContentEdits": {
            "totalCount": len(edits),
            "nodes": [{"editedAt": stamp(edit.at), "editor": _actor(edit.editor)} for edit in edits[:100]],
        },
    }
    if isinstance(item, Issue):
        renames = [{"__typename": "RenamedTitleEvent", "actor": _actor(e.actor)} for e in item.events if e.rename]
        node |= {"title": item.title, "timelineItems": {"nodes": renames}}
    return node


def editors(query: Query) -> Json | None:
    if len(query.variables["ids"]) > 100:
        query.errors.append({"type": "ARGUMENT_LIMIT", "message": "You may not provide more than 100 node ids"})
        return None
    items = [query.node(node_id, "nodes", index) for index, node_id in enumerate(query.variables["ids"])]
    return {"nodes": [item and _history(item) for item in items]}


def threads(query: Query) -> Json:
    pull = query.node(query.variables["id"], "node")
    if not isinstance(pull, Pull):
        return {"node": pull and {}}
    firsts = [comment for comment in pull.inline if not comment.reply_to and query.call.sees(comment)]
    start = int(query.variables.get("c") or 0)
    nodes = [
        {
            "id": f"PRRT_{first.id}",
            "isResolved": first.resolved,
            "isOutdated": first.outdated,
            "viewerCanResolve": not first.resolved,
            "comments": {"nodes": [{"fullDatabaseId": str(first.id)}]},
        }
        for first in firsts[start : start + 100]
    ]
    end = start + len(nodes)
    page = {"hasNextPage": end < len(firsts), "endCursor": str(end) if nodes else None}
    return {"node": {"reviewThreads": {"pageInfo": page, "nodes": nodes}}}


def resolve(query: Query) -> Json:
    first = query.node(query.variables["t"], "resolveReviewThread", thread=True)
    if not isinstance(first, Inline):
        return {"resolveReviewThread": None}
    first.resolved = True
    return {"resolveReviewThread": {"thread": {"isResolved": True}}}


def react(query: Query) -> Json:
    item = query.node(query.variables["s"], "addReaction")
    if item is None:
        return {"addReaction": None}
    names = {"THUMBS_UP": "+1", "THUMBS_DOWN": "-1"} | {name.upper(): name for name in REACTIONS if name.isalpha()}
    content = next((word for word in re.findall(r"\w+", query.text) if word in names), "EYES")
    query.call.site.react(item, names[content], by=query.call.user)
    return {"addReaction": {"reaction": {"content": content}}}


def _context(check: Check) -> Json:
    result = check.result and check.result.upper()
    if check.legacy:
        return {"context": check.name, "state": result or "PENDING", "isRequired": check.required}
    return {"name": check.name, "conclusion": result, "isRequired": check.required}


def checks(query: Query) -> Json:
    pull = query.node(query.variables["id"], "node")
    if not isinstance(pull, Pull):
        return {"node": pull and {}}
    query.call.site.sync(pull.repo)
    contexts = [_context(check) for check in pull.repo.checks if check.sha == pull.head_sha]
    start = int(query.variables.get("c") or 0)
    page = {"hasNextPage": start + 100 < len(contexts), "endCursor": str(start + 100)}
    rollup = {"contexts": {"pageInfo": page, "nodes": contexts[start : start + 100]}}
    return {
        "node": {
            "headRefOid": pull.head_sha,
            "closingIssuesReferences": {"nodes": [{"number": issue.number} for issue in closed_by(pull)]},
            "statusCheckRollup": rollup if contexts else None,
        }
    }


def survey(query: Query) -> Json:
    name, number = "{owner}/{name}".format_map(query.variables), query.variables["number"]
    repo = query.call.site.names.get(name.lower())
    if repo is None or not repo.accessible:
        query.missing(f"a Repository with the name '{name}'.", "repository")
        return {"repository": None}
    issue = repo.issues.get(number)
    if issue is None or isinstance(issue, Pull):
        query.missing(f"an Issue with the number of {number}.", "repository", "issue")
        return {"repository": {"issue": None}}
    branches = [
        {"ref": {"name": branch, "repository": {"databaseId": home.id}} if home.git.tip(branch) else None}
        for home, branch in issue.linked_branches[:20]
    ]
    children = [
        {
            "number": child.number,
            "title": child.title,
            "state": child.state.upper(),
            "repository": {"databaseId": child.repo.id},
            "author": _actor(child.user),
        }
        for child in issue.sub_issues
    ]
    parent = issue.parent and {"number": issue.parent.number, "repository": {"databaseId": issue.parent.repo.id}}
    found = {"parent": parent, "linkedBranches": {"nodes": branches}, "subIssues": {"nodes": children}}
    pulls = [pull for pull in repo.pulls if pull.state == "open" and issue in closed_by(pull)]
    closers = [{"number": pull.number, "state": "OPEN", "author": _actor(pull.user)} for pull in pulls]
    return {"repository": {"issue": found | {"closedByPullRequestsReferences": {"nodes": closers}}}}


def closer(query: Query) -> Json:
    if not isinstance(issue := query.node(query.variables["id"], "node"), Issue):
        return {"node": None}
    closings = [{"closer": issue.closer and {"__typename": issue.closer.typename}}] if issue.closed_at else []
    return {"node": {"timelineItems": {"nodes": closings}}}


def moves(query: Query) -> Json:
    def timeline(issue: Item) -> Json:
        events = [
            {
                "id": f"PVTISC_{change.id}",
                "createdAt": stamp(change.at),
                **({"status": change.status, "previousStatus": change.previous} if change.status else {}),
                "wasAutomated": change.automated,
                "project": {"id": f"PVT_{board.id}"},
                "actor": _actor(change.actor),
            }
            for board in query.call.site.boards
            for change in board.changes
            if change.issue is issue and not change.hidden
        ]
        return {"id": issue.node_id, "timelineItems": {"nodes": events[-50:]}}

    issues = [query.node(node_id, "nodes", index) for index, node_id in enumerate(query.variables["ids"])]
    return {"nodes": [issue and timeline(issue) for issue in issues]}


def workflows(query: Query) -> Json:
    site = query.call.site
    for board in site.boards:
        if f"PVT_{board.id}" == query.variables["id"]:
            nodes = [{"name": name, "enabled": enabled} for name, enabled in board.workflows.items()]
            return {"node": {"viewerCanUpdate": board.writable, "workflows": {"nodes": nodes}}}
    query.missing("a project", "node")
    return {"node": None}


def set_options(query: Query) -> Json | None:
    """The list replaces the old one, and cards lose an option that is sent without its id."""
    site = query.call.site
    for board in site.boards:
        for one in board.fields:
            if f"PVTSSF_{one.id}" == query.variables["field"] and site.may_use(board, writing=True):
                given = query.variables["options"]
                one.options = [Option(**option) if "id" in option else site.new_option(**option) for option in given]
                return {"updateProjectV2Field": {"clientMutationId": None}}
    query.errors.append({"type": "FORBIDDEN", "message": "Resource not accessible by personal access token"})
    return None


OPERATIONS: dict[str, Callable[[Query], Json | None]] = {
    "Editors": editors,
    "Threads": threads,
    "Resolve": resolve,
    "React": react,
    "Checks": checks,
    "Survey": survey,
    "Closer": closer,
    "Moves": moves,
    "Workflows": workflows,
    "SetOptions": set_options,
}


@route("POST", "/graphql")
def execute(call: Call) -> Response:
    query = Query(call, call.need("query", str), call.body.get("variables") or {})
    named = re.search(r"\b(?:query|mutation)\s+(\w+)", query.text)
    name = str(call.body.get("operationName") or (named and named[1]))
    if name not in OPERATIONS:
        return Response.of({"errors": [{"message": f"The stand-in has no operation named {name}"}]})
    data = OPERATIONS[name](query)
    return Response.of({"data": data, "errors": query.errors} if query.errors else {"data": data})
