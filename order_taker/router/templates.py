"""Gets the pull request template for a working turn. Work goes on without one."""

import structlog

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.records import Run
from order_taker.core.thread import Thread
from order_taker.forge.errors import ForgeError, Refused
from order_taker.host import api

log = structlog.get_logger()


def templates_for(context: Context, thread: Thread, settings: Repo, run: Run) -> dict[str, str]:
    try:
        return _read(context, context.scope(thread, settings)) if _is_owed(context, thread, run) else {}
    except (api.Failed, ForgeError) as error:
        log.warning("could not read the pull request template", repo=settings.name, error=context.redact(str(error)))
        return {}


def _is_owed(context: Context, thread: Thread, run: Run) -> bool:
    """Once to a session for each pull request of ours. Another author's description is theirs."""
    if run.stage != "work" or (thread.pull and not thread.pull.is_by(context.account().login)):
        return False
    if not (thread.session.id and "work" in thread.session.briefed):
        return True
    return not thread.pull and _begins_a_round(context, thread)


def _begins_a_round(context: Context, thread: Thread) -> bool:
    for entry in reversed(list(context.store.entries(thread.key))):
        match entry.event:
            case e.WorkspaceOpened(made=True):
                return True
            case e.RunEnded(heard=True):
                return False
    return False


def _read(context: Context, scope: api.Scope) -> dict[str, str]:
    known = context.store.machine().repo(scope.key.repo)
    assert known
    if own := context.host.ask(api.ReadTemplates(scope, known.default_branch)):
        return own
    if not (name := context.forge.shared_templates):
        return {}
    try:
        shared = context.forge.open(f"{scope.full_name.partition('/')[0]}/{name}").repository()
    except Refused:
        return {}
    # The forge takes defaults from a public one only, and a private one's text must not reach a public description.
    return {} if shared.private else context.host.ask(api.ReadTemplates(scope, shared.default_branch, shared.full_name))
