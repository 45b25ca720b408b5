"""Gitea's API has no review threads. Its pages show the comments on one line as a conversation, and so does this."""

from collections.abc import Iterable

from order_taker.core.text.marker import read_marker
from order_taker.gitea.payloads import InlineComment


def firsts(comments: Iterable[InlineComment]) -> dict[int, InlineComment]:
    """The first comment of each one's thread, by id. A later review begins anew on a line that was resolved."""
    found: dict[int, InlineComment] = {}
    on_line: dict[object, InlineComment] = {}
    in_review: dict[object, InlineComment] = {}
    for comment in sorted(comments, key=lambda one: one.id):
        place = comment.pull_request_review_id, comment.spot
        if place not in in_review:
            earlier = on_line.get(comment.spot)
            goes_on = earlier and (not earlier.resolver or read_marker(comment.body))
            in_review[place] = on_line[comment.spot] = earlier if earlier and goes_on else comment
        found[comment.id] = in_review[place]
    return found
