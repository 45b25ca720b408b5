"""Answers review threads: each once, and only when what it says is true of the origin."""

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.records import Feedback
from order_taker.core.steps.conversation import answer, report, say
from order_taker.core.text.splitting import close_fence
from order_taker.core.thread import Thread
from order_taker.core.values import Place, Resolution
from order_taker.core.wording import messages

LABELS = {"deferred": "Deferred", "rejected": "Not changed", "needs_human": "Needs a human"}


def answer_feedback(thread: Thread, settings: Repo, commit: str, note: str, with_draft: bool = True) -> list[e.Event]:
    """`commit` is what was just pushed, or empty when the work needed none."""
    draft = thread.draft if with_draft else None
    if not thread.draft and not (thread.gates and thread.gates.released):
        # No verdict is about this commit, so what the agent once said of the threads may not be true of it.
        return report(thread, settings, note, commit) if with_draft else []
    # A question that was asked in one review thread alone is answered there in full.
    lone = next((one for one in thread.feedback.values() if draft and thread.conversation.asked == [one.place]), None)
    events: list[e.Event] = [e.FeedbackAnswered()] if thread.feedback else []
    if lone and draft:
        status = _status(lone, commit) if commit or lone.outcome else ""
        reply = draft.reply or (lone.outcome.reply if lone.outcome else "")
        events += [e.DraftPosted(), *answer(thread, settings, reply, status, inline=True, pushed=commit)]
    elif with_draft:
        events += report(thread, settings, note, commit)
    for one in thread.feedback.values():
        if one is not lone:
            reason = close_fence(one.outcome.reply) if one.outcome else "The agent gave no outcome for this thread."
            events += say(one.place, messages.paragraphs(_status(one, commit), reason))
        if _is_fixed(one, commit):
            # A fix that went to a follow-up pull request is not in this one yet.
            is_in = thread.pull and thread.pull.number == one.place.number
            events += resolve(settings, one.place) if is_in else [e.FixProposed(one.place)]
    return events


def resolve(settings: Repo, place: Place) -> list[e.Event]:
    return [e.WriteQueued(Resolution(place))] if settings.forge.resolves_threads else []


def _is_fixed(one: Feedback, commit: str) -> bool:
    return bool(commit and one.outcome and one.outcome.outcome == "fixed")


def _status(one: Feedback, commit: str) -> str:
    if _is_fixed(one, commit):
        return f"**Fixed** in {commit}."
    outcome = one.outcome.outcome if one.outcome else "needs_human"
    if outcome == "fixed":
        return "**Needs a human:** the agent calls this fixed, but nothing was pushed."
    return f"**{LABELS[outcome]}**" + (f", as of {commit}." if commit else ".")
