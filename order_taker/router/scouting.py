"""Looks up what an issue has on GitHub before its work starts."""

from msgspec.structs import replace

from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.steps.epics import may_split
from order_taker.core.steps.scouting import choose, specs_among
from order_taker.core.thread import Thread
from order_taker.host.site import Site


def scout(context: Context, site: Site, thread: Thread, action: a.Scout) -> e.Event:
    repo, settings = thread.key.repo, site.settings
    # No list shows a deletion, and a part is not reread while it waits.
    if thread.parent and context.github(repo).is_deleted(thread.number):
        return e.Closed(thread.number, max(thread.since, int(context.now())), "deleted")
    links = context.github(repo).links(repo, thread.number)
    authorized = context.store.machine().authorized(settings)
    sub_issues = links.sub_issues if may_split(thread) else []
    left_out = tuple(number for number, author in sub_issues if author not in authorized)
    found = e.Scouted(left_out=left_out, elsewhere=links.elsewhere if may_split(thread) else 0)
    if parts := tuple(number for number, author in sub_issues if author in authorized):
        return replace(found, parts=parts)
    base = context.base_branch(repo, settings)
    known = context.store.machine().repo(repo)
    branches = [name for name in links.branches if name not in (base, known and known.default_branch)]
    if (branch := choose(branches, action.said)) is None:
        return e.ChoiceNeeded("linked branch", tuple(branches))
    if not branch:
        return found
    trusted = authorized | {context.account().id}
    strangers = [(who.login, commit) for who, commit in context.github(repo).pushes(branch) if who.id not in trusted]
    for login, commit in strangers[:1]:
        if commit != thread.doubted:
            return e.BranchDoubted(branch, commit, login)
    with site.clone() as clone:
        specs = specs_among(clone.added_by(branch, base), settings)
    if (spec := choose(specs, action.said)) is None:
        return e.ChoiceNeeded("spec", tuple(specs))
    return replace(found, branch=branch, spec=spec)
