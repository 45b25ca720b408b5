"""Reviews and inline comments."""

from ..model import Inline, Note, Review
from ..routing import Call, route
from ..wire import Json, Refused, Response, invalid, unprocessable


def _note(call: Call, fields: Json) -> Note:
    path, line = call.need("path", str, fields), call.need("line", int, fields)
    return Note(call.comment_text(fields), path, line, fields.get("side", "RIGHT"))


def _reply(call: Call, identity: int) -> Response:
    pull, parent = call.pull(), call.item(Inline, identity)
    call.unlocked(pull)
    if parent.reply_to or parent.review.pull is not pull:
        raise invalid("PullRequestReviewComment", "Not a top-level comment of this pull request", "in_reply_to")
    return Response.of(call.show.inline(call.site.reply(parent, call.comment_text(), by=call.user)), 201)


@route("GET", "~/pulls/{number}/reviews")
def reviews(call: Call) -> Response:
    return call.page(call.listed(call.pull().reviews, sortable=False), call.show.review)


@route("POST", "~/pulls/{number}/reviews")
def create(call: Call) -> Response:
    pull, event = call.pull(), call.body.get("event")
    call.unlocked(pull)
    body = call.comment_text() if call.body.get("body") else ""
    notes = [_note(call, fields) for fields in call.body.get("comments", [])]
    if event is None:
        review = call.site.draft_review(pull, body, notes, by=call.user)
    elif body or notes or event == "APPROVE":
        review = call.site.review(pull, body, notes, event=event, by=call.user)
    else:
        raise unprocessable("Review body is required")
    return Response.of(call.show.review(review))


@route("GET", "~/pulls/{number}/reviews/{id}")
def review(call: Call) -> Response:
    return Response.of(call.show.review(call.item(Review)))


@route("GET", "~/pulls/{number}/reviews/{id}/comments")
def review_comments(call: Call) -> Response:
    return call.page(call.listed(call.item(Review).comments, sortable=False), call.show.inline)


@route("GET", "~/pulls/comments")
def all_inline(call: Call) -> Response:
    comments = (comment for pull in call.repo.pulls for comment in pull.inline)
    return call.page(call.listed(comments, sortable="sort" in call.query), call.show.inline)


@route("GET", "~/pulls/comments/{id}")
def one_inline(call: Call) -> Response:
    return Response.of(call.show.inline(call.item(Inline)))


@route("DELETE", "~/pulls/comments/{id}")
def delete_inline(call: Call) -> Response:
    call.site.delete(call.item(Inline))
    return Response(204)


@route("GET", "~/pulls/{number}/comments")
def inline(call: Call) -> Response:
    return call.page(call.listed(call.pull().inline, sortable="sort" in call.query), call.show.inline)


@route("POST", "~/pulls/{number}/comments")
def create_inline(call: Call) -> Response:
    if "in_reply_to" in call.body:
        return _reply(call, call.need("in_reply_to", int))
    pull, note = call.pull(), _note(call, call.body)
    call.need("commit_id", str)
    call.unlocked(pull)
    try:
        comment = call.site.inline(pull, note.body, note.path, note.line, side=note.side, by=call.user)
    except Refused:
        field = "pull_request_review_thread.line"
        raise invalid("PullRequestReviewComment", f"{field} must be part of the diff", field) from None
    return Response.of(call.show.inline(comment), 201)


@route("POST", "~/pulls/{number}/comments/{id}/replies")
def reply(call: Call) -> Response:
    if call.user.type == "Bot":
        raise Refused(403, "Resource not accessible by integration")
    return _reply(call, int(call.args["id"]))
