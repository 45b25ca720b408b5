"""Looks after a workspace and its pull request: the repo's hooks, and red checks."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.speech import say
from order_taker.core.thread import Thread
from order_taker.core.values import Place, Stage
from order_taker.core.wording import messages

MAX_FIXES_FOR_A_COMMIT, MAX_FIXES_IN_A_ROW = 2, 5


def command(thread: Thread, settings: Repo, stage: Stage) -> str:
    """`take --verify` wins over the user's config, and that over the repo's own file. An empty one is off."""
    taken = thread.taken.verify if thread.taken and stage == "verify" else None
    choices = (taken, getattr(settings, stage), getattr(thread.project, stage))
    return next((str(choice) for choice in choices if choice is not None), "")


def run_hook(thread: Thread, settings: Repo, stage: Stage, now: float) -> a.Action | None:
    if stage in thread.hooks_owed and (line := command(thread, settings, stage)):
        return a.Record([e.CommandStarted(thread.run_id(now), stage, line)])
    return None


def fix_checks(thread: Thread, settings: Repo) -> a.Action | None:
    red, pull = thread.red, thread.open_pull
    if not (settings.fix_checks and red and red.failures and not red.given_up and pull and thread.approved):
        return None
    # A person already has the turn.
    if thread.asking or (thread.gates and thread.gates.state in ("held", "failed")):
        return None
    place = Place(pull.number)
    if red.fixes >= MAX_FIXES_FOR_A_COMMIT or thread.nudges.count("checks") >= MAX_FIXES_IN_A_ROW:
        return a.Record(
            [e.ChecksGivenUp(red.head), *say(place, messages.still_red([one.name for one in red.failures]))]
        )
    detail = "\n\n".join(f"## {one.name}\n{one.detail}" for one in red.failures)
    return a.Record([e.AgentPrompted("checks", detail, place)])
