"""Whether something that was said is meant for the agent. What is not goes along with the next turn."""

from collections.abc import Sequence

from order_taker.config import AGENTS
from order_taker.core.intake import starting
from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door
from order_taker.core.steps.conversation import is_selective, waits_for_reply
from order_taker.core.text.commands import command_in
from order_taker.core.text.words import said
from order_taker.core.thread import Thread
from order_taker.core.values import Message


def is_for_others(thread: Thread, note: Note, message: Message, door: Door, review: Sequence[Note]) -> bool:
    """`review` is the rest of the review that it came in, which is answered as a whole."""
    settings = door.settings
    if not is_selective(thread, settings):
        return False
    texts = [(note.body, message.text), *((one.body, one.body) for one in review if one.author == note.author)]
    me = door.me.login.removesuffix("[bot]")
    words = (settings.go_word, settings.cleanup_word, f"@{me}", *(f"#{agent}" for agent in AGENTS))
    if any(said(body, text, word) for body, text in texts for word in words):
        return False
    if note.kind == "comment":
        prefixed = settings.pr_prefix and starting.without_prefix(message.text, settings) is not None
        return not (prefixed or command_in(message.text) or is_answer(thread, note))
    if note.kind == "review" and note.title == "Approved" and not any(one.kind == "inline" for one in review):
        return True
    if is_answer(thread, note):
        return False
    return not is_on_our_pull(thread, note) or all(starting.is_courtesy(text, settings) for _, text in texts)


def is_on_our_pull(thread: Thread, note: Note) -> bool:
    """One that was taken back is theirs."""
    is_ours = thread.live and not thread.life.withdrawn
    return is_ours and thread.pull is not None and thread.pull.number == note.place.number != thread.number


def is_answer(thread: Thread, note: Note) -> bool:
    """Whether it stands where the agent waits for a reply."""
    return waits_for_reply(thread) and note.place.number == thread.place.number
