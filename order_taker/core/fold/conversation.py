"""What waits for the agent, where people are listening, and the reply in hand."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.fold.undo import NEW_WORK
from order_taker.core.records import (
    Conversation,
)
from order_taker.core.states import BY_BOARD, ends_round, is_persons_word
from order_taker.core.thread import Thread
from order_taker.core.values import OPENING, Message, Orders, Place
from order_taker.core.wording.objections import listed
from order_taker.core.wording.unpublished import lines

SPOKEN = ("comment", "review", "inline", "terminal")
# How many of a thread's latest comments are watched for edits.
MAX_WATCHED = 200


def apply(thread: Thread, event: e.Event, at: float) -> Conversation:
    talk = _waiting(thread, event, at)
    talk = _plans(thread, _reply(thread, _watched(talk, event), event), event)
    return _retries(thread, talk, event)


def _waiting(thread: Thread, event: e.Event, at: float) -> Conversation:
    talk = thread.conversation
    match event:
        case e.HistoryRead():
            read = replace(talk, has_history=True, first_read=None)
            return replace(read, title=event.title, url=event.url, unusable=event.unusable)
        case e.MessageAccepted(message):
            says_what = message.trusted and message.kind in SPOKEN
            timed = message if message.at else replace(message, at=int(at))
            return replace(_enqueue(talk, timed, at), unusable="" if says_what else talk.unusable)
        case e.MessageNoted(message):
            return _note(talk, message)
        case e.AgentPrompted():
            return _enqueue(talk, _from_host(thread, event.prompt, event.detail), at)
        case e.WorkApproved() | e.MovedToReady():
            return replace(talk, go_messages=[*talk.go_messages, *(message.id for message in talk.inbox[-1:])])
        case e.RunStarted() | e.Steered():
            inbox, unheard = (
                [one for one in some if one.id not in event.messages] for some in (talk.inbox, talk.unheard)
            )
            given_at = max([talk.given_at, *(one.at for one in thread.given(event))])
            return replace(talk, inbox=inbox, unheard=unheard, go_messages=[], given_at=given_at)
        case e.RunEnded() if thread.run and thread.run.id == event.run and not _stays_heard(thread, event):
            return replace(talk, unheard=thread.run.messages + talk.unheard)
        case e.Moved():
            inbox, unheard = (list(filter(_travels, some)) for some in (talk.inbox, talk.unheard))
            return replace(talk, inbox=inbox, unheard=unheard)
        case e.SessionLost():
            return replace(talk, inbox=talk.unheard + talk.inbox, unheard=[])
        case e.AnswersFound():
            inbox = [one for one in (thread.queued if event.overtaken else talk.inbox) if one.id not in event.messages]
            return replace(talk, inbox=inbox, answered_at=max(talk.answered_at, event.until))
        case e.StopRequested() | e.RetryCancelled():
            return replace(talk, inbox=thread.queued)
        case e.CleanupRequested():
            return replace(talk, inbox=[], unheard=[one for one in talk.unheard if one.role], go_messages=[])
        case e.Withdrawn() if not thread.halted:
            return replace(talk, inbox=[], unheard=talk.unheard + thread.queued, go_messages=[])
        case e.PartDeferred() if thread.life.go == BY_BOARD:
            return _set_the_go_aside(talk)
        case e.BranchDoubted() | e.EpicResumed():
            return _set_the_go_aside(talk)
        case e.EpicPlanned(parts) if not parts[0].title:
            return _set_the_go_aside(talk)
        case e.ReviewOpened() if not talk.inbox:
            return replace(talk, waiting_since=at)
        case e.ReviewConcluded():
            # People answer a posted review, so the session is given it along with whatever they say next.
            others = [one for one in talk.unheard if (one.kind, one.title) != ("host", "reviewed")]
            posted = event.review.pull and event.objections
            return replace(
                talk, unheard=others + [_from_host(thread, "reviewed", listed(event.objections))] * bool(posted)
            )
        case e.UndoRequested() if thread.halted:
            # What a `/stop` kept still waits for the next comment.
            return replace(talk, inbox=[], unheard=talk.unheard + thread.queued)
        case e.Undone():
            return replace(talk, unheard=[*talk.unheard, _from_host(thread, "undone", "\n".join(lines(event.files)))])
        case e.ForkAssigned():
            return replace(talk, unheard=[*talk.unheard, _from_host(thread, "forked", "")])
        case e.CleanedUp() if event.rescued:
            return replace(talk, unheard=[*talk.unheard, _from_host(thread, "rescued", "\n".join(event.rescued))])
    return talk


def _stays_heard(thread: Thread, ended: e.RunEnded) -> bool:
    """The session of a turn that a move has cut short stays behind."""
    return ended.heard and not (thread.moving and ended.status == "stopped")


def _travels(message: Message) -> bool:
    """The host's other prompts are about a workspace that stays behind."""
    return message.kind != "host" or message.title in (*NEW_WORK, "reviewed", "forked")


def _enqueue(talk: Conversation, message: Message, at: float) -> Conversation:
    return replace(talk, inbox=[*talk.inbox, message], waiting_since=talk.waiting_since if talk.inbox else at)


def _note(talk: Conversation, message: Message) -> Conversation:
    """Of several edits between two turns, the agent is told the sum."""
    unheard = []
    for one in talk.unheard:
        if message.changes and (one.role, one.changes) == (message.role, message.changes):
            message = replace(message, was=one.was)
        else:
            unheard.append(one)
    return replace(talk, unheard=[*unheard, message], title=message.title if message.role == "title" else talk.title)


def _watched(talk: Conversation, event: e.Event) -> Conversation:
    match event:
        case e.HistoryRead():
            said = event.messages
        case e.MessageAccepted(message) | e.MessageNoted(message) if not message.changes:
            said = (message,)
        case e.OrdersHeld(Orders() as orders) | e.CommandRefused(held=Orders() as orders):
            said = orders.messages
        case e.MessageDeclined() if event.first_read:
            return replace(talk, first_read=event.first_read)
        case e.EditSeen():
            return replace(talk, digests=talk.digests | {event.origin: event.digest})
        case _:
            return talk
    editable = [
        one for one in said if one.origin == OPENING or (one.trusted and one.kind in ("comment", "review", "inline"))
    ]
    digests = talk.digests | {one.origin: one.digest for one in editable}
    for origin in [origin for origin in digests if origin != OPENING][:-MAX_WATCHED]:
        del digests[origin]
    return replace(talk, digests=digests)


def _from_host(thread: Thread, prompt: str, detail: str) -> Message:
    return Message(f"host:{thread.version + 1}", "host", thread.place, detail, title=prompt)


def _set_the_go_aside(talk: Conversation) -> Conversation:
    """The host has answered the go itself. Any other comment, or a question beside the go, still needs the agent."""

    def needs_answer(message: Message) -> bool:
        return message.kind in SPOKEN and (message.id not in talk.go_messages or bool({"?", "？"} & set(message.text)))

    aside = [message for message in talk.inbox if not needs_answer(message)]
    return replace(talk, unheard=talk.unheard + aside, inbox=list(filter(needs_answer, talk.inbox)), go_messages=[])


def _reply(thread: Thread, talk: Conversation, event: e.Event) -> Conversation:
    match event:
        case e.MessageAccepted(message) if message.trusted:
            asker = talk.asker if message.kind == "terminal" else message.author
            return replace(talk, latest_place=message.place, asker=asker)
        case e.CommandGiven():
            return replace(talk, latest_place=event.place, asker=talk.asker if event.only_asks else event.by)
        case e.AgentPrompted(place=Place() as place):
            return replace(talk, asked=[place], latest_place=place, asks_for=None)
        case e.SyncRequested() if thread.pull and not thread.run:
            return replace(talk, asked=[Place(thread.pull.number)])
        case e.RunStarted() | e.Steered():
            places = [*talk.asked] if isinstance(event, e.Steered) else []
            asking = [message for message in thread.given(event) if message.asks]
            places += [message.place for message in asking]
            if asking:
                talk = replace(talk, asks_for=next(filter(None, (one.asks_for for one in reversed(asking))), None))
            return replace(talk, asked=list(dict.fromkeys(reversed(places)))[::-1] or talk.asked)
        case e.ReplyDrafted():
            return replace(talk, draft=event.verdict)
        case e.DraftPosted() | e.AnswersFound(overtaken=True) | e.Moved():
            return replace(talk, draft=None)
    return talk


def _plans(thread: Thread, talk: Conversation, event: e.Event) -> Conversation:
    match event:
        case e.RunEnded() if thread.run and thread.run.id == event.run:
            is_plan = (thread.run.stage, event.status) == ("plan", "succeeded")
            return replace(talk, plan_id=-1 if is_plan else 0, plans=talk.plans + is_plan)
        case e.WriteDone() if event.url and talk.plan_id < 0:
            return replace(talk, plan_id=event.github_id, planned_at=event.at)
        case e.PlanningResumed() if thread.approved:
            # The work so far stands for the first.
            return replace(talk, plans=1)
        case e.PartStarted():
            return replace(talk, asker=talk.asker or event.asker)
        case e.Withdrawn():
            # No phrase approves it any more, and a move to Ready is triaged.
            return replace(talk, plan_id=0) if not thread.approved else talk
    is_over = isinstance(event, e.WorkApproved) or ends_round(thread, event)
    return replace(talk, plans=0) if is_over and talk.plans else talk


def _retries(thread: Thread, talk: Conversation, event: e.Event) -> Conversation:
    match event:
        case e.AgentPrompted():
            return replace(talk, nudges=[*talk.nudges, event.prompt])
        case e.CommandEnded(status="died"):
            return replace(talk, nudges=[*talk.nudges, "died"])
        case e.BranchMoved():
            return replace(talk, nudges=[*talk.nudges, "branch_moved"])
        case e.Pushed() if thread.workspace:
            return replace(talk, nudges=[one for one in talk.nudges if one not in ("conflict", "branch_moved")])
        case e.PlanWritten():
            return replace(talk, nudges=[])
        case e.CommandGiven() if not event.only_asks:
            return replace(talk, nudges=[])
        case e.RunStarted() if not all(message.trusted for message in thread.given(event)):
            return replace(talk, bot_rounds=talk.bot_rounds + 1)
    return replace(talk, nudges=[], bot_rounds=0) if is_persons_word(thread, event) else talk
