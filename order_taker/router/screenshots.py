"""Fetches the images in a turn's messages, and names any that the agent will not see."""

import time

from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.text.images import image_addresses
from order_taker.core.thread import Thread
from order_taker.core.values import Message, Picture
from order_taker.forge.downloads import Unavailable
from order_taker.prompts.building import Screenshot
from order_taker.router.fetching import end_if_stopped, short
from order_taker.router.pictures import Unreadable, shrink

MAX_IMAGES, MAX_FROM_HISTORY = 20, 10
MAX_DOWNLOAD = 20 * 2**20
MAX_SECONDS = 120


def fetch_screenshots(
    context: Context, thread: Thread, new: list[Message], history: list[Message]
) -> tuple[list[Screenshot], list[e.Event]]:
    attachments, deadline = context.forge.attachments(context.name(thread.key.repo)), time.monotonic() + MAX_SECONDS
    wanted = _wanted(new, history)
    shots: list[Screenshot] = []
    tried = 0
    for address, message in wanted.items():
        end_if_stopped(context, thread)
        tried += attachments.holds(address)
        try:
            if tried > MAX_IMAGES:
                raise Unavailable(f"one run takes {MAX_IMAGES} images at most")
            if time.monotonic() > deadline:
                raise Unavailable("the images before it took too long to download")
            picture = attachments.fetch(address, message, MAX_DOWNLOAD, _picture)
        except Unavailable as error:
            shots.append(Screenshot(short(address), problem=str(error)))
            continue
        shots.append(Screenshot(short(address), picture))
    missed = tuple((context.redact(shot.address), shot.problem) for shot in shots if not shot.picture)
    return shots, [e.ImagesMissed(missed, tuple(dict.fromkeys(one.id for one in wanted.values())))] if missed else []


def _wanted(new: list[Message], history: list[Message]) -> dict[str, Message]:
    """The new messages' images go first, so that a cap falls on the history, of which the oldest go."""
    fresh = _shown_in(new)
    earlier = [item for item in _shown_in(history).items() if item[0] not in fresh]
    room = min(MAX_FROM_HISTORY, MAX_IMAGES - len(fresh))
    return fresh | dict(earlier[-room:] if room > 0 else [])


def _shown_in(said: list[Message]) -> dict[str, Message]:
    people = [message for message in said if message.trusted and message.kind not in ("host", "reply")]
    return {address: message for message in people for address in image_addresses(message.text)}


def _picture(data: bytes) -> Picture:
    try:
        return shrink(data)
    except Unreadable as error:
        raise Unavailable(str(error)) from None
