"""Turns what there is to say into writes, and chooses where each goes."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.text.splitting import close_fence, split
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Place, PullRequest
from order_taker.core.wording import changes, messages, objections, reports, unpublished
from order_taker.core.wording.pull_text import MAX_TITLE


def say(place: Place, text: str) -> list[e.Event]:
    return [e.WriteQueued(Comment(place, part, continues=index > 0)) for index, part in enumerate(split(text))]


def remark(thread: Thread, text: str) -> list[e.Event]:
    """The daemon's own word, in the conversation where people last spoke."""
    return say(Place(thread.place.number), text)


def answer(
    thread: Thread, settings: Repo, reply: str, note: str = "", inline: bool = True, pushed: str = ""
) -> list[e.Event]:
    """Reply once, where the last question was asked, and point there from wherever else one was."""
    working = thread.session.last_stage == "work" and thread.workspace is not None
    asked = thread.conversation.asked or [thread.place]
    number = asked[-1].number
    here = [place for place in asked if place.number == number]
    elsewhere = dict.fromkeys(place.number for place in asked if place.number != number)
    said = close_fence(reply.strip("\n")).rstrip() or ("" if note or pushed else messages.NO_ANSWER)
    account = unpublished.line(thread, pushed) if working else messages.offline(thread.session.offline)
    text = messages.paragraphs(said, account, changes.other_agent(thread), note, _signature(thread, settings))
    return [
        *(_reported(thread) if working else []),
        *say(here[0] if inline and len(here) == 1 else Place(number), text),
        *(write for other in elsewhere for write in say(Place(other), messages.answered_on(number))),
    ]


def is_selective(thread: Thread, settings: Repo) -> bool:
    """Whether only what is addressed to the agent starts a run."""
    only_reviewed = thread.is_pull and thread.reviews.was_asked and not (thread.life.go or thread.work_has_begun)
    return settings.answer == "addressed" or only_reviewed


def waits_for_reply(thread: Thread) -> bool:
    if not (thread.live and thread.needs_you) or thread.life.withdrawn:
        return False
    if thread.halted or thread.life.trouble or (thread.gates and thread.gates.state == "held"):
        return True
    if thread.epic and thread.epic.is_paused:
        return True
    # There a planning answer is no plan, and people go on talking to each other after it.
    chatting = thread.session.last_stage == "plan" and (thread.is_pull or thread.is_finished)
    return thread.session.asking and (thread.session.questioned or not chatting)


def whose_turn(thread: Thread) -> str:
    """Nothing, while the rest of a comment has yet to be answered."""
    return "" if thread.commands.held and not thread.commands.held.is_empty else messages.YOUR_TURN


def _signature(thread: Thread, settings: Repo) -> str:
    ref = f"{settings.name}#{thread.number}"
    return (
        messages.signature(thread.agent, thread.session.seconds, thread.session.cost, ref)
        if thread.agent and thread.session.id
        else ""
    )


def _reported(thread: Thread) -> list[e.Event]:
    return [e.InventoryReported()] if unpublished.has_news(thread.unpublished) else []


def report(thread: Thread, settings: Repo, note: str = "", pushed: str = "") -> list[e.Event]:
    """Say what became of the work: under the held reply, or else alone."""
    if thread.draft:
        return post_draft(thread, settings, note, pushed)
    if not thread.workspace:
        return remark(thread, note)
    return [*_reported(thread), *remark(thread, messages.paragraphs(unpublished.line(thread, pushed), note))]


def post_draft(thread: Thread, settings: Repo, note: str = "", pushed: str = "") -> list[e.Event]:
    """Post the held reply. It stays out of review threads, which hear only of what is on the origin."""
    if not thread.draft:
        return []
    return [e.DraftPosted(), *answer(thread, settings, thread.draft.reply, note, inline=False, pushed=pushed)]


def propose(thread: Thread, settings: Repo) -> list[e.Event]:
    """The verdict that made the candidate becomes a pull request."""
    gates, workspace = thread.gates, thread.workspace
    assert gates and workspace
    verdict = gates.verdict
    title = " ".join(((verdict and verdict.title) or "").split()) or thread.title or f"Work on #{thread.number}"
    account = unpublished.line(thread, gates.candidate.head)
    text, *overflow = split(
        messages.paragraphs(close_fence(verdict.reply) if verdict else "", account, reports.evidence(gates))
    )
    link = f"Follows #{thread.number}" if thread.is_pull else f"Closes #{thread.number}"
    footer = messages.paragraphs(
        objections.minor(gates.objections or ()), reports.checks(gates), link, _signature(thread, settings)
    )
    proposal = PullRequest(workspace.branch, workspace.base, title[:MAX_TITLE], text, footer, tuple(overflow))
    wanted = settings.pull_request
    proposal = replace(proposal, head_repo=workspace.push_repo, draft=wanted.draft, reviewers=tuple(wanted.reviewers))
    # A later answer that changed nothing is not the description, and is still owed.
    if thread.draft and thread.draft != verdict:
        return [*post_draft(thread, settings, pushed=gates.candidate.head), e.WriteQueued(proposal)]
    return [e.DraftPosted(), *_reported(thread), e.WriteQueued(proposal)]
