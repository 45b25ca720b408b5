"""Learns who is who on the forge: ids outlive the names in the config."""

from order_taker import takeover
from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake import ruby
from order_taker.core.machine import MACHINE
from order_taker.forge.cursor import DEEP_OVERLAP, OVERLAP
from order_taker.forge.errors import Refused
from order_taker.forge.values import Repository


def identify(context: Context, settings: Repo, polling: bool = True) -> e.RepoWatched:
    """A repo's id and its name today. At its first poll, that answer's own time is the baseline."""
    context.account()
    store, name = context.store, settings.name
    known = store.machine().repos.get(name)
    memo = (store.cursor(f"identity:{name}", dict[str, str]) if known and known.polled else None) or {}
    found = context.forge.identify(known.full_name if known else name, known.id if known else 0, memo)
    if found.repo:
        with store.transaction():
            _record(context, settings, found.repo, found.time, polling)
            store.save_cursor(f"identity:{name}", found.memo)
    return store.machine().repos[name]


def _record(context: Context, settings: Repo, found: Repository, time: int, polling: bool) -> None:
    store, machine = context.store, context.store.machine()
    known, earlier = machine.repos.get(settings.name), machine.repo(found.id)
    # Once: a repo that was deleted and made again under its name is not the one that the Ruby tool knew.
    inherited = None if known or earlier else (machine.ruby or {}).get(settings.name)
    if earlier and earlier.polled:
        baseline, polling = earlier.baseline, True
    elif inherited:
        baseline, polling = ruby.baseline(inherited, time), True
    elif known and known.polled:
        # It has taken the name of one that was being watched, so what was filed since is meant to be heard.
        since = found.created if found.created > time - DEEP_OVERLAP else time - OVERLAP
        baseline, polling = e.Baseline(since, since, since, since), True
    else:
        baseline = e.Baseline(time, time, time, time)
    repo = e.RepoWatched(settings.name, found.id, found.full_name, baseline, found.default_branch, polling)
    store.append(MACHINE, [repo] if repo != known else [])
    if inherited:
        takeover.import_threads(store, context.paths, repo, settings, inherited)


def pin_authors(context: Context) -> None:
    context.account()
    store, unknown = context.store, []
    handles = {
        handle
        for settings in context.config.repos.values()
        for handle in settings.authorized_authors + settings.review_bots
    }
    for handle in sorted(handles - store.machine().pins.keys()):
        try:
            store.append(MACHINE, [e.AuthorPinned(handle, context.forge.account(handle).id)])
        except Refused as refusal:
            if refusal.status != 404:
                raise
            unknown.append(handle)
    cause = f"{context.forge.title} has no account named {', '.join(unknown)}."
    problem = f"{cause} Mend authorized_authors or review_bots in the config."
    context.report("authorized_authors", problem if unknown else "")
