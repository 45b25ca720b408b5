"""What fetching images, files and links for a turn have in common."""

from order_taker.context import Context
from order_taker.core.thread import Thread
from order_taker.host import api

MAX_ADDRESS = 200


def end_if_stopped(context: Context, thread: Thread) -> None:
    now = context.store.thread(thread.key)
    if any(one.stopping for one in now.runs) if now.runs else now.halted:
        raise api.Cancelled


def short(address: str) -> str:
    """Without its query, which may be a signature."""
    return address.partition("?")[0][:MAX_ADDRESS]
