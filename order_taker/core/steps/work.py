"""Where work starts, and the repo's hooks."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.branches import is_within_reach
from order_taker.core.thread import Thread
from order_taker.core.values import Hooks, Pull, Stage
from order_taker.core.wording import messages


def pull_in_hand(thread: Thread) -> Pull | None:
    pulls = (thread.pull, thread.pulls.subject)
    return next((pull for pull in pulls if pull and pull.number not in thread.life.closed), None)


def open_workspace(thread: Thread, settings: Repo) -> a.Action:
    pull = pull_in_hand(thread)
    if pull and not is_within_reach(pull, thread, settings):
        return a.Conclude(e.WorkRefused(messages.FORK))
    kept = thread.work.retired if pull and thread.work.retired and thread.work.retired.branch == pull.head else None
    delivery = (thread.work.taken and thread.work.taken.delivery) or settings.delivery
    linked = thread.work.placement.carried or (thread.scouting.found.branch if thread.scouting.found else "")
    return a.OpenWorkspace(thread.workspace or kept, pull, thread.work.rounds + 1, delivery == "follow_up", linked)


def start_of_work(
    action: a.OpenWorkspace, settings: Repo, default: str, me: str, chosen: str = ""
) -> Pull | str | e.WorkRefused:
    """The pull request to commit to, or else the base of a new branch."""
    if not (pull := action.pull):
        return chosen or settings.base_branch or default
    if action.follow_up and not pull.is_by(me):
        return e.WorkRefused(messages.FOLLOW_UP_IN_A_FORK) if pull.fork else pull.head
    return e.WorkRefused(messages.OWN_BASE) if pull.head in (default, settings.base_branch, pull.base) else pull


def own_command(thread: Thread, settings: Repo, stage: Stage) -> str | None:
    """`take --verify` wins over the user's config. None leaves it to the repo's own file, and an empty one is off."""
    taken = thread.work.taken.verify if thread.work.taken and stage == "verify" else None
    return next((str(choice) for choice in (taken, getattr(settings, stage)) if choice is not None), None)


def command(thread: Thread, settings: Repo, stage: Stage) -> str:
    own = own_command(thread, settings, stage)
    return (getattr(thread.work.project, stage) or "") if own is None else own


def hooks_of(thread: Thread, settings: Repo) -> Hooks:
    """The repo's inputs say nothing of a `setup` that the user has put in place of the repo's."""
    project, setup = thread.work.project, command(thread, settings, "setup")
    repos = project.setup_inputs if project.setup in (None, setup) else ()
    inputs = repos if settings.setup_inputs is None else tuple(settings.setup_inputs)
    return Hooks(setup, command(thread, settings, "teardown"), inputs)


def sets_up_ahead(thread: Thread, settings: Repo, stage: Stage) -> bool:
    """Whether `verify`'s checkout is set up beside a run of this stage."""
    hooks = hooks_of(thread, settings)
    return bool(stage == "work" and hooks.setup and hooks.inputs and command(thread, settings, "verify"))


def run_hook(thread: Thread, settings: Repo, stage: Stage, now: float) -> a.Action | None:
    if stage in thread.work.hooks_owed and (line := command(thread, settings, stage)):
        return start_command(thread, stage, line, now)
    return None


def start_command(thread: Thread, stage: Stage, line: str, now: float) -> a.StartRun:
    return a.StartRun(thread.conversation.waiting_since, stage, [e.CommandStarted(thread.run_id(now), stage, line)])
