"""The thread so far, for a session that has not seen it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.batches import MAX_PROMPT
from order_taker.core.thread import Thread
from order_taker.core.values import Message, Place


def inheritance(parent: Thread, entries: Iterable[e.Entry]) -> list[Message]:
    """What a part is told of its epic: the plan, and all that was said of it."""
    said = [
        *transcript(entries, parent.conversation.unheard)[0],
        *(one for one in parent.conversation.unheard if one.kind != "host"),
    ]
    return [replace(one, kind="plan", place=Place(parent.number)) if one.kind == "reply" else one for one in said]


def before_the_fork(origin: Thread, entries: Iterable[e.Entry], inherited: Sequence[Message]) -> list[Message]:
    """All that was said up to a fork, answered or not. `origin` and its `entries` are as they were then."""
    waiting = [one for one in (*origin.conversation.unheard, *origin.inbox) if one.kind != "host"]
    return [*transcript(entries, waiting, inherited)[0], *waiting]


def transcript(
    entries: Iterable[e.Entry], new: list[Message], inherited: Sequence[Message] = ()
) -> tuple[list[Message], int]:
    """What came before `new`, and how many of its oldest comments were left out to fit the prompt."""
    earlier: list[Message] = []
    accepted: dict[str, Message] = {}
    told: dict[str, Message] = {}
    turns: set[str] = set()
    for entry in entries:
        match entry.event:
            case e.HistoryRead(messages=messages):
                earlier = list(messages)
            case e.MessageAccepted(message=message) | e.MessageNoted(message=message):
                accepted[message.id] = message
            case e.RunStarted(run=run, messages=given):
                turns.add(run)
                told |= {key: accepted[key] for key in given if key in accepted}
            case e.AnswersFound(messages=answered) | e.Steered(messages=answered):
                told |= {key: accepted[key] for key in answered if key in accepted}
            # A reviewer's run is no turn of the conversation.
            case e.RunEnded(status="succeeded") as ended if ended.run in turns:
                if text := ended.verdict.reply if ended.verdict else ended.text:
                    told[ended.run] = Message(ended.run, "reply", Place(0), text)
    fresh = {message.id for message in new}
    # An imported thread has its opening text twice: as history, and as the Ruby tool queued it.
    reopened = any(message.kind == "issue" and message.asks for message in [*told.values(), *new])
    earlier = [message for message in earlier if not (reopened and message.kind == "issue")]
    history = [message for message in [*earlier, *told.values()] if message.id not in fresh]
    # The opening text says what the thread is for, so it is never the one to go.
    whole = [*history[:1], *inherited, *history[1:]] if earlier else [*inherited, *history]
    opening, rest = whole[:1], whole[1:]
    excess = sum(message.size for message in [*opening, *rest, *new]) - MAX_PROMPT
    cut = 0
    while excess > 0 and cut < len(rest):
        excess -= rest[cut].size
        cut += 1
    return opening + rest[cut:], cut
