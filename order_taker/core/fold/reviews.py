"""The review that is under way, and its reviewers."""

from order_taker.core import events as e
from order_taker.core.fold.runs import from_host, pay
from order_taker.core.thread import Review, Run, Thread
from order_taker.core.wording.objections import listed


def apply(thread: Thread, event: e.Event, at: float) -> None:
    review = thread.review
    match event:
        case e.ReviewRequested():
            thread.review_asked, thread.halted, thread.trouble = event, False, ""
        case e.ReviewOpened():
            thread.review = Review(event, at)
            thread.review_asked = None if event.pull else thread.review_asked
            thread.waiting_since = thread.waiting_since if thread.inbox else at
        case e.ReviewerStarted():
            thread.reviewers.append(Run(event.run, "review", at, event.agent, facet=event.facet))
        case e.RunEnded() if run := next((run for run in thread.reviewers if run.id == event.run), None):
            thread.reviewers.remove(run)
            pay(thread, event)
            if review and not run.stopping and event.status not in ("usage_limit", "logged_out"):
                thread.waits = []
                review.tries.append(run.facet)
                if event.verdict and event.verdict.status == "done":
                    review.verdicts[run.facet] = event.verdict
        case e.ReviewConcluded():
            thread.review, thread.reviewed = None, event
            # People answer a posted review, so the session is given it along with whatever they say next.
            thread.unheard = [one for one in thread.unheard if (one.kind, one.title) != ("host", "reviewed")]
            if event.review.pull and event.objections:
                thread.unheard.append(from_host(thread, "reviewed", listed(event.objections)))
        case e.RunStarted() if review and not review.opened.pull:
            _drop(thread)
        case e.StepFailed(step="review"):
            thread.review_asked = thread.review_asked if review or thread.publishing else None
            _drop(thread)
        case e.StopRequested():
            thread.review_asked = None
            _drop(thread)
        case e.CleanupRequested() | e.Closed() if thread.ending:
            thread.review_asked = None
            _drop(thread)
        case e.CleanedUp():
            thread.reviewed = None


def _drop(thread: Thread) -> None:
    thread.review = None
    for run in thread.reviewers:
        run.stopping = True
