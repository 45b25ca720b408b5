"""Settles where a thread's branch will be pushed, before an agent is paid to work on it."""

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core.thread import Thread
from order_taker.forge.forks import find_fork
from order_taker.forge.values import Repository
from order_taker.host import api


def destination(context: Context, thread: Thread, settings: Repo, watched: Repository, fork: str) -> str:
    """The fork as the forge names it today, or empty for the watched repo. Raises `Problem` if no push would pass."""
    repo = find_fork(context.forge, fork, watched) if fork else watched
    name = "" if repo.id == watched.id else repo.full_name.lower()
    is_dry_run = thread.work.taken and not thread.work.taken.publish
    # git has the last word: an App's rights do not show here, and the origin may be reached as someone else.
    if not (is_dry_run or repo.may_push):
        context.host.ask(api.TryPush(context.scope(thread, settings), name))
    return name
