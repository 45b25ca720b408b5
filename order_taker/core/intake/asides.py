"""A comment that one authorized person writes to another, and not to the agent."""

import re

from order_taker.config import AGENTS
from order_taker.core.intake.door import Door
from order_taker.core.text.commands import command_in
from order_taker.core.text.words import runs_on, says
from order_taker.core.values import Message

# `@acme/team` names a team.
MENTION = re.compile(r"\n* {0,3}@([A-Za-z0-9_-]++)(?!/\w)[,:，：]?")


def is_aside(message: Message, door: Door) -> bool:
    text, settings = message.text, door.settings
    found = MENTION.match(text)
    if not found or runs_on(found[1], text[found.end(1) : found.end(1) + 1]):
        return False
    if found[1].lower() not in door.people - {message.author.lower()}:
        return False
    me = door.me.login.removesuffix("[bot]")
    words = (settings.go_word, settings.cleanup_word, f"@{me}", *(f"#{agent}" for agent in AGENTS))
    return not (any(says(text, word) for word in words) or any(map(command_in, text[found.end() :].split("\n"))))
