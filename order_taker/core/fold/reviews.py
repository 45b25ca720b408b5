"""The review that is under way, and its reviewers."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Review,
    Reviews,
    Run,
)
from order_taker.core.states import ends_round
from order_taker.core.thread import Thread

# A list that lags can show an earlier one.
KEPT_HEADS = 10


def apply(thread: Thread, event: e.Event, at: float) -> Reviews:
    reviews, review = thread.reviews, thread.reviews.current
    match event:
        case e.ReviewRequested():
            return replace(reviews, asked=event, was_asked=True, is_behind=False)
        case e.ReviewOpened():
            reviews = replace(_with_head(reviews, event.head), is_behind=False)
            return replace(reviews, current=Review(event, at), asked=None if event.pull else reviews.asked)
        case e.PushBegun() | e.Pushed():
            return _with_head(reviews, event.head)
        case e.HeadSeen():
            return replace(_with_head(reviews, event.head), is_behind=True)
        case e.ReviewerStarted():
            run = Run(event.run, "review", at, event.agent, facet=event.facet)
            return replace(reviews, reviewers=[*reviews.reviewers, run])
        case e.RunEnded() if reviewer := thread.reviewer(event.run):
            others = [run for run in reviews.reviewers if run.id != event.run]
            return replace(reviews, reviewers=others, current=review and _judged(review, reviewer, event))
        case e.ReviewConcluded():
            return replace(reviews, current=None, last=event)
        case e.RunStarted() if review and not review.opened.pull:
            return _dropped(reviews)
        case e.StepFailed(step="review"):
            return replace(_dropped(reviews), asked=reviews.asked if review or thread.publishing else None)
        case e.Closed() if not (thread.ending or ends_round(thread, event)):
            return reviews
        case e.StopRequested() | e.CleanupRequested() | e.Closed() | e.AnswersFound(overtaken=True):
            return replace(_dropped(reviews), asked=None)
        case e.MoveRequested() if review and (opened := review.opened).pull:
            again = e.ReviewRequested(event.by, opened.pull, len(opened.facets) > 1, opened.focus)
            return replace(_dropped(reviews), asked=again)
        case e.MoveRequested():
            return _dropped(reviews)
        case e.Moved():
            # One may have been opened since, and its checkout stays behind too.
            return apply(thread, e.MoveRequested("", event.machine), at)
        case e.CleanedUp():
            return replace(reviews, last=None, is_behind=False)
    return reviews


def _with_head(reviews: Reviews, head: str) -> Reviews:
    return reviews if head in reviews.heads else replace(reviews, heads=[*reviews.heads, head][-KEPT_HEADS:])


def _judged(review: Review, reviewer: Run, ended: e.RunEnded) -> Review:
    if reviewer.stopping or ended.status in ("usage_limit", "logged_out"):
        return review
    verdict = {reviewer.facet: ended.verdict} if ended.verdict and ended.verdict.status == "done" else {}
    return replace(review, tries=[*review.tries, reviewer.facet], verdicts=review.verdicts | verdict)


def _dropped(reviews: Reviews) -> Reviews:
    return replace(reviews, current=None, reviewers=[replace(run, stopping=True) for run in reviews.reviewers])
