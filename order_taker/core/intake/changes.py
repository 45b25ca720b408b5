"""The commands that change a thread's course. Each gives its events and its answer, or says why it cannot."""

import re

from order_taker.config import AGENTS, LOCAL, Repo
from order_taker.core import events as e
from order_taker.core.intake.commands import Order
from order_taker.core.outlook import Presence, agents_for
from order_taker.core.steps.conversation import say
from order_taker.core.steps.session import agent_for
from order_taker.core.steps.work import pull_in_hand
from order_taker.core.text.commands import command_in
from order_taker.core.thread import Thread
from order_taker.core.values import NewIssue
from order_taker.core.wording import changes as wording
from order_taker.core.wording import placement
from order_taker.core.wording.pull_text import MAX_TITLE
from order_taker.errors import Problem

MODEL = re.compile(r"[A-Za-z0-9][\w.:/@\[\]-]{0,199}", re.ASCII)
# What `git check-ref-format --branch` refuses, and what would read as a flag or a refspec's prefix.
NO_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|\.lock(?:/|$)|^[-+/]|[./]$|^(?:@|HEAD|)$|.{201}"
)


def _argument(order: Order) -> str:
    """Phones end a sentence with a full stop, and people put names in backticks."""
    return order.rest.removesuffix(".").strip("`")


def undo(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if order.rest:
        raise Problem(wording.UNDO_TAKES_NOTHING)
    retrying = len(thread.inbox) > len(thread.queued)
    if (thread.run and thread.run.stage != "plan") or thread.publishing or thread.pushing or retrying:
        raise Problem(wording.UNDO_TOO_EARLY)
    if thread.ending or not (thread.workspace and thread.undo.last):
        merged = wording.UNDO_AFTER_MERGE.format(forge=settings.forge.title)
        moved = wording.UNDO_AFTER_MOVE * bool(thread.work.placement.has_moved and thread.open_pull)
        raise Problem(merged if thread.pulls.merged else moved or wording.NOTHING_TO_UNDO)
    return [e.UndoRequested(order.by)]


def plan(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if thread.epic:
        raise Problem(wording.EPIC_PLANS)
    if thread.stage == "plan":
        return [*[e.PlanningResumed(order.by)] * thread.has_held_order, *say(order.place, wording.ALREADY_PLANNING)]
    stops = [e.StopRequested(order.by)] if thread.can_stop and not thread.undoing else []
    return [*stops, e.PlanningResumed(order.by), *say(order.place, wording.planning_again(thread))]


def base(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    opening = thread.approved and thread.scouting.found and not thread.halted
    if ((thread.workspace or opening) and not thread.ending) or pull_in_hand(thread) or thread.epic:
        raise Problem(wording.BASE_TOO_LATE)
    if NO_BRANCH.search(branch := _argument(order)):
        raise Problem(wording.no_name("branch", order.rest, "/base release-2"))
    earlier = thread.choices.base_asked.answers if thread.choices.base_asked else ()
    return [e.BaseRequested(branch, order.place, (*earlier, *order.answers))]


def agent(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not (wanted := next((one for one in AGENTS if one == _argument(order).lower().removeprefix("#")), None)):
        raise Problem(wording.no_agent(order.rest))
    if wanted == thread.next_agent:
        return say(order.place, wording.same_agent(wanted))
    if wanted not in agents_for(thread, settings, order.machines):
        raise Problem(wording.not_installed(wanted))
    return [e.AgentRequested(wanted), *say(order.place, wording.agent_changed(thread, wanted))]


def model(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    if not MODEL.fullmatch(name := _argument(order)):
        raise Problem(wording.no_name("model", order.rest, "/model NAME", "/model default"))
    name, whose = "" if name.lower() == "default" else name, agent_for(thread, settings)
    # A model belongs to one agent, so no stage's settings may choose the other.
    pinned = [e.AgentChosen(whose)] if name and not thread.next_agent else []
    chosen = [e.ModelChosen(name)] if name != thread.choices.model else []
    return [*pinned, *chosen, *say(order.place, wording.model_changed(thread, whose, name))]


def move(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    wanted, now = _argument(order).lower(), thread.work.placement
    if not thread.enrolled:
        raise Problem(placement.NOTHING_TO_MOVE)
    if now.moving_to:
        raise Problem(placement.already_moving(now.moving_to))
    if wanted and wanted == now.machine:
        return say(order.place, placement.already_there(wanted))
    if wanted not in settings.run_on:
        raise Problem(placement.not_listed(wanted, [name for name in settings.run_on if name != now.machine]))
    if thread.terminal:
        raise Problem(placement.IN_A_TERMINAL)
    _check_destination(thread, settings, wanted, order)
    return [e.MoveRequested(order.by, wanted), *say(order.place, placement.AFTER_THE_PUSH * thread.pushing)]


def _check_destination(thread: Thread, settings: Repo, wanted: str, order: Order) -> None:
    """Before the session and the workspace are given up for it."""
    there, agent = order.machines.get(wanted, Presence()), agent_for(thread, settings)
    if there.state == "away" and thread.work.placement.machine:
        raise Problem(placement.is_away(wanted))
    if there.state == "up" and wanted != LOCAL and settings.name not in there.repos:
        raise Problem(placement.has_no_clone(wanted))
    changes_agent = order.below and "agent" in map(command_in, order.below.lines)
    if there.state == "up" and (needed := thread.next_agent or agent) not in there.agents and not changes_agent:
        raise Problem(placement.has_no_agent(wanted, needed))


def fork(thread: Thread, settings: Repo, order: Order) -> list[e.Event]:
    assert order.below
    if not thread.enrolled or thread.muted:
        dry = wording.FORK_OF_A_DRY_RUN.format(forge=settings.forge.title)
        raise Problem(dry if thread.enrolled else wording.NOTHING_TO_FORK)
    if "fork" in map(command_in, order.below.lines):
        raise Problem(wording.ONE_FORK)
    is_whole = not (thread.run or thread.inbox or thread.conversation.unheard or thread.choices.agent)
    base = thread.pulls.subject.base if thread.pulls.subject else thread.choices.base
    title = wording.fork_title(thread)[:MAX_TITLE]
    return [
        e.ForkRequested(order.below, thread.next_agent, thread.choices.model, base, thread.session.id * is_whole),
        e.WriteQueued(NewIssue(0, title, wording.fork_body(thread.number), fork=thread.version + 1)),
    ]
