"""Looks after a pull request that we opened: its red checks, and conflicts with its base."""

from collections.abc import Collection

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.conversation import say
from order_taker.core.thread import Thread
from order_taker.core.values import FailedCheck, Place
from order_taker.core.wording import messages

MAX_FIXES_FOR_A_COMMIT, MAX_FIXES_IN_A_ROW = 2, 5


def is_looked_after(thread: Thread, me: str) -> bool:
    pull = thread.open_pull
    return bool(pull and pull.is_by(me) and thread.phase == "working" and thread.workspace and not thread.muted)


def counts(name: str, required: Collection[str], red_on_base: Collection[str]) -> bool:
    """Where the repo requires some checks, the others are not the agent's to fix. Nor is what the base fails too."""
    return (not required or name in required) and name not in red_on_base


def notice_checks(thread: Thread, head: str, failures: tuple[FailedCheck, ...]) -> list[e.Event]:
    red = thread.checks
    is_news = (red.head, red.failures) != (head, failures) if red and red.failures else bool(failures)
    return [e.ChecksChanged(head, failures)] if is_news else []


def notice_conflict(thread: Thread) -> list[e.Event]:
    """A sync must not overtake a question, or work that waits for a person."""
    return [] if thread.busy or thread.halted or _waits_for_a_person(thread) else [e.SyncRequested("fix_conflicts")]


def _waits_for_a_person(thread: Thread) -> bool:
    return (
        thread.session.asking
        or thread.life.withdrawn
        or bool(thread.gates and thread.gates.state in ("held", "failed"))
    )


def fix_checks(thread: Thread, settings: Repo) -> a.Action | None:
    red, pull = thread.checks, thread.open_pull
    if not (settings.fix_checks and red and red.failures and not red.given_up and pull and thread.approved):
        return None
    if _waits_for_a_person(thread):
        return None
    place = Place(pull.number)
    if red.fixes >= MAX_FIXES_FOR_A_COMMIT or thread.conversation.nudges.count("checks") >= MAX_FIXES_IN_A_ROW:
        return a.Record(
            [e.ChecksGivenUp(red.head), *say(place, messages.still_red([one.name for one in red.failures]))]
        )
    detail = "\n\n".join(f"## {one.name}\n{one.detail}" for one in red.failures)
    return a.Record([e.AgentPrompted("checks", detail, place)])
