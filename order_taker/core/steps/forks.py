"""A fork is a thread of its own. Its origin only starts it, and the family hear of each other's merges."""

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake.orders import carry_out
from order_taker.core.outlook import Outlook
from order_taker.core.records import Fork
from order_taker.core.steps.conversation import remark, say
from order_taker.core.thread import Thread
from order_taker.core.values import Place, Pull
from order_taker.core.wording import changes


def next_in_forks(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    for position, fork in thread.forks.pending.items():
        if fork.number:
            other = outlook.family[fork.number]
            told = say(Place(fork.asked.orders.place.number), changes.forked_to(fork.number))
            begun = _begin(thread, settings, position, fork, outlook)
            return [a.RecordAnyTime([e.ForkSettled(position), *told], other, begun)]
    for sibling, pull in _merged(outlook).items() if thread.live and not thread.muted else ():
        if sibling != thread.number and pull.number not in thread.forks.merged:
            return [
                a.RecordAnyTime([e.SiblingMerged(pull.number), *remark(thread, changes.sibling_merged(sibling, pull))])
            ]
    return []


def _merged(outlook: Outlook) -> dict[int, Pull]:
    return {number: one.pull for number, one in outlook.family.items() if one.pull and one.pulls.merged}


def _begin(thread: Thread, settings: Repo, position: int, fork: Fork, outlook: Outlook) -> list[e.Event]:
    """Someone may have commented there first, and so have enrolled it."""
    asked, other, place = fork.asked, outlook.family[fork.number], Place(fork.number)
    url = f"{thread.conversation.url.rsplit('/', 2)[0]}/issues/{fork.number}"
    events: list[e.Event] = [
        *([] if other.enrolled else [e.Enrolled(fork.created)]),
        e.ForkAssigned(
            thread.number, position, asked.session, tuple(pull.number for pull in _merged(outlook).values())
        ),
        e.HistoryRead((), changes.fork_title(thread), url),
        *([e.AgentChosen(asked.agent)] if asked.agent and not other.agent else []),
        *([e.ModelChosen(asked.model)] if thread.choices.had_model and not other.agent else []),
        *([e.BaseChosen(asked.base)] if asked.base else []),
    ]
    said = (one for one in asked.orders.messages if not one.is_blank)
    messages = tuple(replace(one, place=place, kind=one.kind.replace("issue", "comment"), title="") for one in said)
    orders = replace(asked.orders, place=place, messages=messages, ends=False)
    opening = changes.forked_from(thread.number, orders) + f" {changes.FORK_WAITS}" * (not messages)
    return [*events, *carry_out(after(other, *events), settings, orders, outlook.machines, [opening])]


def may_copy_session(thread: Thread, origin: Thread, settings: Repo) -> bool:
    """Only while it is as it was at the fork. In the sandbox, no thread can read another's."""
    assigned = thread.forks.origin
    if not assigned or thread.session.id or settings.sandbox or (origin.workspace and origin.workspace.sandboxed):
        return False
    is_same = (origin.machine, origin.agent, origin.session.id) == (thread.machine, thread.agent, assigned.session)
    return bool(assigned.session) and is_same and origin.session.used_at < assigned.position
