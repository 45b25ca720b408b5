"""A second pair of eyes: fresh, read-only sessions judge a candidate, or any pull request on request."""

from order_taker.config import Agent, Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake.activity import Subject
from order_taker.core.outlook import Outlook
from order_taker.core.records import Review
from order_taker.core.steps.conversation import say
from order_taker.core.steps.session import obstacle
from order_taker.core.text.splitting import split
from order_taker.core.thread import Thread
from order_taker.core.values import LineComment, Objection, Place, ReviewPost
from order_taker.core.wording import objections

WHOLE, PLAN, REFUTE = "whole", "plan", "refute"
FACETS = ("scope", "correctness", "standards", "security")
# Tries for one reviewer that is lost, stalls or gives no verdict.
MAX_TRIES = 3
MAX_OBJECTIONS = 50


def facets(deep: bool) -> tuple[str, ...]:
    return FACETS if deep else (WHOLE,)


def reviewed(thread: Thread, deep: bool) -> str:
    """The commit up to which a review as thorough has been made."""
    last = thread.reviews.last
    return last.review.head if last and (not deep or len(last.review.facets) > 1) else ""


def next_review(thread: Thread, settings: Repo) -> a.Action | None:
    """On request, or after a person's push."""
    reviews, pull = thread.reviews, thread.open_pull
    if asked := reviews.asked:
        since = "" if asked.focus else reviewed(thread, asked.deep)
        return a.OpenReview(facets(asked.deep), since, pull=asked.pull, focus=asked.focus)
    if (
        settings.review_pushes
        and reviews.is_behind
        and reviews.last
        and pull
        and thread.live
        and not thread.life.withdrawn
    ):
        return a.Record([e.ReviewRequested("review_pushes", pull.number, len(reviews.last.review.facets) > 1)])
    return None


def notice_push(thread: Thread, subject: Subject, settings: Repo, authorized: frozenset[int]) -> list[e.Event]:
    """Only a writer can push here. In a fork anyone can, and would spend our runs."""
    reviews, pull = thread.reviews, thread.open_pull
    if not (settings.review_pushes and thread.live and pull and pull.number == subject.number and subject.head):
        return []
    is_new = (reviews.last or reviews.current) and subject.head not in reviews.heads
    may_push = not pull.fork or subject.opening.author.id in authorized or pull == thread.own_pull
    return [e.HeadSeen(subject.head)] if is_new and may_push else []


def reviewer(thread: Thread, settings: Repo) -> Agent:
    return settings.stages.review.agent or thread.agent or settings.default_agent


def next_in_review(thread: Thread, settings: Repo, review: Review, outlook: Outlook) -> a.Action | None:
    """Each reviewer asks for an agent by itself and holds none while it waits, so a pool of one is only slower."""
    running = {run.facet for run in thread.reviews.reviewers}
    if pending := [facet for facet in unjudged(review) if facet not in running]:
        agent = reviewer(thread, settings)
        started = e.ReviewerStarted(thread.run_id(outlook.now), agent, pending[0])
        return obstacle(thread, settings, agent, outlook) or a.StartRun(review.since, "review", [started])
    return None if running else a.Conclude(_concluded(review))


def unjudged(review: Review) -> list[str]:
    needed = [*review.opened.facets, *([REFUTE] if _needs_refuting(review) else [])]
    return [facet for facet in needed if facet not in review.verdicts]


def raised(review: Review) -> tuple[Objection, ...]:
    found = (
        one for facet in review.opened.facets if facet in review.verdicts for one in review.verdicts[facet].objections
    )
    return tuple(sorted(dict.fromkeys(found), key=lambda one: one.rank))[:MAX_OBJECTIONS]


def _needs_refuting(review: Review) -> bool:
    facets = review.opened.facets
    return len(facets) > 1 and all(facet in review.verdicts for facet in facets) and bool(raised(review))


def _concluded(review: Review) -> e.ReviewConcluded:
    first, *others = review.opened.facets
    last = review.verdicts.get(REFUTE if others else first)
    standing = tuple(sorted(last.objections, key=lambda one: one.rank))[:MAX_OBJECTIONS] if last else ()
    return e.ReviewConcluded(review.opened, last.reply if last else objections.NONE_RAISED, standing)


def why_failed(review: Review, facet: str, ended: e.RunEnded) -> str:
    """Empty when the reviewer gave a verdict, or may try again. A failure is never taken for an approval."""
    if facet in review.verdicts:
        return ""
    if ended.verdict:
        return ended.verdict.reply or "The reviewer could not judge the change."
    if ended.status in ("died", "stalled", "succeeded") and review.tries.count(facet) < MAX_TRIES:
        return ""
    how = "gave no verdict" if ended.status == "succeeded" else ended.status.replace("_", " ")
    return f"The reviewer {how}.\n{ended.error}"


def post(concluded: e.ReviewConcluded) -> list[e.Event]:
    """One GitHub review. A comment on a line outside the diff would have GitHub refuse all of it."""
    opened = concluded.review
    inline = [
        one
        for one in concluded.objections
        if any(lo <= (one.line or 0) <= hi for lo, hi in opened.lines.get(one.file or "", ()))
    ]
    serious = any(one.is_serious for one in concluded.objections)
    outside = [one for one in concluded.objections if one not in inline]
    text, *overflow = split(objections.summary(concluded, outside))
    comments = tuple(LineComment(one.file or "", one.line or 0, objections.inline(one)) for one in inline)
    # GitHub lets no account approve, or request changes on, its own pull request.
    event = "COMMENT" if opened.own else "REQUEST_CHANGES" if serious else "APPROVE"
    review = ReviewPost(opened.pull, opened.head, event, text, comments)
    return [e.WriteQueued(review), *say(Place(opened.pull), "\n\n".join(overflow))]
