"""Turns what there is to say into writes, and chooses where each goes."""

from order_taker.core import events as e
from order_taker.core import messages
from order_taker.core.splitting import close_fence, split
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Place, PullRequest

MAX_TITLE = 256


def say(place: Place, text: str) -> list[e.Event]:
    return [e.WriteQueued(Comment(place, part, continues=index > 0)) for index, part in enumerate(split(text))]


def answer(thread: Thread, reply: str, note: str = "") -> list[e.Event]:
    """Reply once, where the last question was asked, and point there from wherever else one was."""
    asked = thread.asked or [thread.place]
    number = asked[-1].number
    here = [place for place in asked if place.number == number]
    elsewhere = dict.fromkeys(place.number for place in asked if place.number != number)
    text = "\n\n".join(part for part in (close_fence(reply.strip("\n")), note) if part.strip())
    return [
        *say(here[0] if len(here) == 1 else Place(number), text or messages.NO_ANSWER),
        *(write for other in elsewhere for write in say(Place(other), messages.answered_on(number))),
    ]


def release_draft(thread: Thread, note: str = "") -> list[e.Event]:
    return [e.ReplyReleased(), *answer(thread, thread.draft.reply, note)] if thread.draft else []


def propose(thread: Thread) -> list[e.Event]:
    """The held reply becomes the body of a pull request."""
    if not thread.draft or not thread.workspace:
        return []
    title = " ".join((thread.draft.title or "").split()) or thread.title or f"Work on #{thread.number}"
    text, *overflow = split(thread.draft.reply) or [""]
    footer = f"Follows #{thread.number}" if thread.is_pull else f"Closes #{thread.number}"
    workspace = thread.workspace
    proposal = PullRequest(workspace.branch, workspace.base, title[:MAX_TITLE], text, footer, tuple(overflow))
    return [e.ReplyReleased(), e.WriteQueued(proposal)]
