"""Opens a review, and words each reviewer's prompt."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.records import Run
from order_taker.core.steps.reviews import REFUTE, raised
from order_taker.core.thread import Thread
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.prompts.building import Brief, review_prompt


def open_review(context: Context, thread: Thread, settings: Repo, action: a.OpenReview) -> e.ReviewOpened:
    base = context.base_branch(thread.key.repo, settings)
    request = api.OpenReview(context.scope(thread, settings), action.facets, action.since, base, action.candidate)
    if not action.pull:
        return context.host.ask(request)
    found = context.open(thread.key.repo).pull(action.pull)
    opened = context.host.ask(replace(request, pull=found.as_pull, pull_base=found.base))
    return replace(opened, focus=action.focus, own=found.as_pull.is_by(context.account().login))


def reviewer_prompt(context: Context, thread: Thread, settings: Repo, run: Run) -> str:
    if not (review := thread.reviews.current):
        raise Problem("The review was called off.")
    scope = context.scope(thread, settings)
    material = context.host.ask(api.ReadReviewMaterial(scope, review.opened.standards))
    brief = Brief(
        repo=scope.full_name,
        history=context.transcript(thread, [])[0],
        standards=material.standards,
        diff=material.diff,
        whole_diff=material.whole_diff,
        since=review.opened.since,
        focus=review.opened.focus,
        earlier=thread.reviews.last.objections if thread.reviews.last else (),
        to_refute=raised(review) if run.facet == REFUTE else (),
    )
    return review_prompt(thread, run, brief)
