"""Conversation comments, and reactions."""

from ..model import Comment, Inline, Item
from ..payloads import REACTIONS
from ..routing import Call, route
from ..wire import Response, invalid


@route("GET", "~/issues/comments")
def all_comments(call: Call) -> Response:
    comments = (comment for issue in call.repo.issues.values() for comment in issue.comments)
    return call.page(call.listed(comments, sortable="sort" in call.query), call.show.comment)


@route("GET", "~/issues/{number}/comments")
def comments(call: Call) -> Response:
    return call.page(call.listed(call.issue().comments, sortable=False), call.show.comment)


@route("POST", "~/issues/{number}/comments")
def create(call: Call) -> Response:
    issue = call.issue()
    call.unlocked(issue)
    return Response.of(call.show.comment(call.site.comment(issue, call.comment_text(), by=call.user)), 201)


@route("GET", "~/issues/comments/{id}")
def comment(call: Call) -> Response:
    return Response.of(call.show.comment(call.item(Comment)))


@route("PATCH", "~/issues/comments/{id}")
def update(call: Call) -> Response:
    call.site.edit(call.item(Comment), call.comment_text(), by=call.user)
    return comment(call)


@route("DELETE", "~/issues/comments/{id}")
def delete(call: Call) -> Response:
    call.site.delete(call.item(Comment))
    return Response(204)


def _reactions(call: Call, item: Item) -> Response:
    if call.request.method == "GET":
        wanted = [each for each in item.reactions if call.query.get("content") in (None, each.content)]
        return call.page(wanted, call.show.reaction)
    content, before = call.need("content", str), len(item.reactions)
    if content not in REACTIONS:
        raise invalid("Reaction", "Content is not included in the list", "content", "invalid")
    reaction = call.site.react(item, content, by=call.user)
    return Response.of(call.show.reaction(reaction), 201 if len(item.reactions) > before else 200)


@route("GET", "~/issues/{number}/reactions")
@route("POST", "~/issues/{number}/reactions")
def issue_reactions(call: Call) -> Response:
    return _reactions(call, call.issue())


@route("GET", "~/issues/comments/{id}/reactions")
@route("POST", "~/issues/comments/{id}/reactions")
def comment_reactions(call: Call) -> Response:
    return _reactions(call, call.item(Comment))


@route("GET", "~/pulls/comments/{id}/reactions")
@route("POST", "~/pulls/comments/{id}/reactions")
def inline_reactions(call: Call) -> Response:
    return _reactions(call, call.item(Inline))
