"""The names of our branches, and the forks that they may be in."""

import re

from order_taker.config import Repo
from order_taker.core.thread import Thread
from order_taker.core.values import Pull

# Under any prefix, since `branch_prefix` may have changed since a thread began. A name alone proves nothing.
OUR_BRANCH = re.compile(r".*(?P<stem>issue-(?P<number>\d{1,12})(?:-\d+)?)")


def issue_of(branch: str) -> int:
    """The thread that would give a branch this name, or zero."""
    return int(named["number"]) if (named := OUR_BRANCH.fullmatch(branch)) else 0


def is_within_reach(pull: Pull, thread: Thread, settings: Repo) -> bool:
    """Whether its branch is in the watched repo, or in a fork that the config names or this thread has pushed to."""
    if not (pull.fork and pull.head_repo):
        return not pull.fork
    workspace = thread.workspace or thread.work.retired
    # One that joined an issue's thread came of that thread's own branch.
    joined = not thread.is_pull and pull.number in thread.pulls.numbers
    return joined or pull.head_repo in (settings.push_repo, workspace and workspace.push_repo)


def is_from_workspace(pull: Pull, thread: Thread) -> bool:
    """Anyone can give a branch of their own fork the same name."""
    workspace = thread.workspace
    return bool(
        workspace
        and (pull.head, pull.head_repo, pull.fork) == (workspace.branch, workspace.push_repo, bool(workspace.push_repo))
    )


def may_move(thread: Thread) -> bool:
    """Whether its branch is still free to go wherever `push_repo` says now."""
    return not (thread.pull or (thread.gates and thread.gates.push))
