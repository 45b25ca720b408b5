"""Tells what the daemon did and wrote, as a person on GitHub would want it told."""

import re

from order_taker.core import events as e
from order_taker.core.text.marker import JOINER, MARKER
from order_taker.demo.screen import Screen
from order_taker.views.text import one_line


def narrate(screen: Screen, event: e.Event) -> None:
    aside = screen.aside
    match event:
        case e.MessageDeclined():
            aside(f"The daemon declined it: {event.reason}.")
        case e.RunStarted(stage="plan"):
            aside("The agent reads your clone. While planning, it cannot write.")
        case e.WorkApproved():
            aside("The daemon heard the go word.")
        case e.WorkspaceOpened(made=True):
            aside(f"It made a worktree on {event.workspace.branch}, leaving your clone as it is.")
        case e.RunStarted(stage="work"):
            aside("The agent works in the worktree, in the same session.")
        case e.CommandStarted(stage="verify"):
            aside(f"It says that it is done. The daemon checks, with `{event.command}`.")
        case e.CommandEnded(stage="verify", status="succeeded"):
            aside("Verification passed.", "green")
        case e.CommandEnded(stage="verify"):
            aside("Verification failed, so nothing is pushed.", "yellow")
            if failure := re.search(r"^\w*Error: .*", event.output, re.MULTILINE):
                aside(one_line(failure[0]))
        case e.AgentPrompted(prompt="verify_failed"):
            aside("The daemon hands the output back to the agent.")
        case e.Pushed():
            aside(f"The daemon pushed {event.head[:7]}. The agent has no token.")
        case e.CleanedUp():
            aside("The daemon removed the worktree and archived the thread.")


def as_shown(body: str) -> str:
    """GitHub hides the marker, and shows a commit's id short."""
    return re.sub(r"\b([0-9a-f]{7})[0-9a-f]{33}\b", r"\1", MARKER.sub("", body).replace(JOINER, ""))
