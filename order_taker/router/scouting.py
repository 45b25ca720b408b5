"""Looks up what an issue has on the forge before its work starts."""

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake.activity import Subject
from order_taker.core.intake.door import door_of
from order_taker.core.steps import scouting
from order_taker.core.steps.epics import is_left_to
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.forge.errors import Unless
from order_taker.host import api


def scout(context: Context, thread: Thread, settings: Repo, action: a.Scout) -> e.Event:
    """Each thing is read only if the one before it has not settled the matter."""
    repo, reader, machine = thread.key.repo, context.open(thread.key.repo), context.store.machine()
    # No list shows a deletion, and a part is not reread while it waits.
    if thread.epics.parent and reader.is_deleted(thread.number):
        return e.Closed(thread.number, max(thread.life.since, int(context.now())), "deleted")
    links, authorized = reader.links(repo, thread.number), machine.authorized(settings)
    if number := thread.epics.parent or links.parent:
        parent = context.store.thread(Key(repo, number))
        if is_left_to(parent, thread, parent.key in context.ready):
            return e.PartDeferred(number)
    base, known = thread.choices.base or context.base_branch(repo, settings), machine.repo(repo)
    branches = [name for name in links.branches if name not in (base, known and known.default_branch)]
    parts = links.sub_issues if settings.forge.has_sub_issues else _listed_parts(context, thread)
    found = scouting.judge_links(thread, action, parts, links.elsewhere, branches, authorized)
    if not (isinstance(found, e.Scouted) and found.branch):
        return found
    if doubt := scouting.doubt(thread, found.branch, reader.pushes(found.branch), authorized | {context.account().id}):
        return doubt
    added = context.host.ask(api.ListAdded(context.scope(thread, settings), found.branch, base))
    return scouting.judge_specs(found, action, added, settings)


def _listed_parts(context: Context, thread: Thread) -> list[tuple[int, int]]:
    """The open issues among them, each with its author's id."""
    reader, found = context.open(thread.key.repo), list[Subject]()
    waiting = [*thread.conversation.unheard, *thread.inbox]
    said = [*context.transcript(thread, waiting)[0], *waiting]
    for number in scouting.listed_parts(thread, said, context.forge.server, reader.name):
        with Unless(404):
            found.append(reader.locate(number)[1])
    return [(one.number, one.opening.author.id) for one in found if one.opening.kind == "issue" and not one.closed_at]


def scout_part(context: Context, thread: Thread, settings: Repo, action: a.ScoutPart) -> e.PartScouted:
    reader = context.open(thread.key.repo)
    assignees, closers = reader.subject(action.number).assignees, reader.links(thread.key.repo, action.number).closers
    door = door_of(settings, context.config.file, context.store.machine(), context.account())
    # A stranger's pull request holds nothing up.
    theirs = {*assignees, *({login.casefold() for login in closers} & set(door.people))}
    return e.PartScouted(action.part, () if door.assignee in assignees else tuple(sorted(theirs)))
