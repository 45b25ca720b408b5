"""What the `pull_request` settings add to a new pull request. A refusal of either costs only itself."""

from collections.abc import Sequence

from order_taker.core import events as e
from order_taker.core.steps.conversation import say
from order_taker.core.thread import Thread
from order_taker.core.values import Place, Pull, PullRequest, ReviewRequest
from order_taker.core.wording import proposals


def after_opening(thread: Thread, write: int, pull: Pull, is_draft: bool, forge: str) -> list[e.Event]:
    """For one that we opened. One that a person opened first is left as they made it."""
    item = thread.outgoing(write)
    if not item or not isinstance(proposal := item.write, PullRequest):
        return []
    told = say(Place(pull.number), proposals.NOT_A_DRAFT.format(forge=forge)) if proposal.draft and not is_draft else []
    return [*told, *([e.WriteQueued(ReviewRequest(pull.number, proposal.reviewers))] if proposal.reviewers else [])]


def after_asking(thread: Thread, write: int, refused: Sequence[str], reason: str) -> list[e.Event]:
    item = thread.outgoing(write)
    if not item or not isinstance(item.write, ReviewRequest):
        return []
    told = say(Place(item.write.number), proposals.reviewers_refused(refused, reason)) if refused else []
    return [e.WriteDone(write), *told]
