"""Once a follow-up is merged, the author's branch is verified, and only then are its review threads resolved."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.conversation import say
from order_taker.core.steps.feedback import resolve
from order_taker.core.steps.work import command, start_command
from order_taker.core.thread import Thread
from order_taker.core.values import Place
from order_taker.core.wording import reports


def next_after_merge(thread: Thread, settings: Repo, now: float) -> a.Action | None:
    follow_up, theirs = thread.follow_up, thread.pulls.subject
    if not (follow_up.is_merged and theirs and thread.workspace) or theirs.number in thread.life.closed:
        return None
    if not follow_up.head:
        return a.FindMerge(theirs.head)
    # What it passed comes first, since `take --verify` may have named it.
    if verify := (thread.gates and thread.gates.verified) or command(thread, settings, "verify"):
        return start_command(thread, "recheck", verify, now)
    return a.Record(settle(thread, settings, None))


def settle(thread: Thread, settings: Repo, outcome: e.CommandEnded | e.MergeFound | None) -> list[e.Event]:
    """With no outcome, there is no command to pass."""
    passed = outcome is None or (isinstance(outcome, e.CommandEnded) and outcome.status == "succeeded")
    resolutions = [event for place in thread.follow_up.fixes if passed for event in resolve(settings, place)]
    return [e.FollowUpSettled(), *say(Place(thread.number), reports.merged(thread.follow_up, outcome)), *resolutions]
