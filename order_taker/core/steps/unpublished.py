"""What may be published: which of the changes in a workspace are handed in, handed back or withheld."""

from collections.abc import Collection

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.records import Request, Unpublished
from order_taker.core.steps.conversation import report
from order_taker.core.steps.feedback import answer_feedback
from order_taker.core.thread import Thread
from order_taker.core.values import PERSON, may_commit
from order_taker.core.wording import unpublished as wording


def hand_in(thread: Thread, settings: Repo) -> a.Action:
    """The next step from a `done`, a `/publish` or a sync to a candidate."""
    work = thread.unpublished
    if not work.is_current:
        return a.TakeInventory()
    if work.handed_in is None:
        rule = _on_publish if work.requested else _on_done if thread.draft else _on_sync
        return a.Record(rule(thread, settings))
    authors = work.handed_in.authors
    if not (_holds_news(work, authors) or thread.work.syncing or (thread.pull is None and _is_on_origin(thread))):
        return a.Conclude(e.NothingCommitted())
    title = (thread.draft and thread.draft.title) or thread.title or f"Work on #{thread.number}"
    return a.MakeCandidate(thread.pull is None, thread.work.syncing, authors, " ".join(title.split()))


def _on_done(thread: Thread, settings: Repo) -> list[e.Event]:
    work = thread.unpublished
    if _withholds_commits(work, work.finished):
        return [e.WorkWithheld(), *answer_feedback(thread, settings, "", wording.NOT_SYNCED * thread.work.syncing)]
    if leftovers := _to_hand_back(thread):
        return [e.AgentPrompted("leftovers", "\n".join(leftovers))]
    authors = _without_commits(work.finished)
    if work.inventory.is_refused and _has_files(work, authors):
        return [e.WorkWithheld(), *answer_feedback(thread, settings, "", wording.REFUSED_BY_A_HOOK)]
    return [e.WorkHandedIn(authors, "all" if work.is_carried_on else "finished")]


def _on_publish(thread: Thread, settings: Repo) -> list[e.Event]:
    work, gates = thread.unpublished, thread.gates
    authors = (PERSON, *(run for request in work.requests for run in request.runs))
    failed = gates and gates.state == "failed" and gates.candidate.head == work.inventory.head
    if failed and not (_has_files(work, authors) or work.inventory.elsewhere):
        return [e.WorkWithheld(), *report(thread, settings, wording.STILL_FAILED)]
    return [e.WorkHandedIn(authors, "all")]


def _on_sync(thread: Thread, settings: Repo) -> list[e.Event]:
    """Taking in the origin's commits must not carry out any that were never handed in."""
    work = thread.unpublished
    waiting = _withholds_commits(work, [one for one in work.requests if one.handed_in and not one.unfinished])
    ahead = (waiting or work.inventory.by_person) and not work.inventory.is_pushed
    if ahead or work.inventory.elsewhere or work.inventory.unfinished:
        why = wording.NOT_SYNCED if thread.work.syncing else wording.UNDO_WAITS if thread.undoing else wording.MOVED
        return [e.WorkWithheld(), *report(thread, settings, why)]
    return [e.WorkHandedIn()]


def _withholds_commits(work: Unpublished, going: list[Request]) -> bool:
    staying = [request for request in work.requests if not any(request is one for one in going)]
    made = any(request.committed or request.handed_in for request in staying)
    return (made and work.inventory.has_commits) or bool(staying and work.inventory.unfinished)


def _to_hand_back(thread: Thread) -> list[str]:
    work, inventory = thread.unpublished, thread.unpublished.inventory
    runs = [run for request in work.finished for run in request.runs]
    if not runs or runs[-1] in work.handed_back:
        return []
    new = set(runs).difference(work.handed_back)
    groups = [group for group in inventory.uncommitted if new.intersection(group.by)]
    return wording.leftovers(work, groups, with_branches=_is_on_origin(thread))


def _without_commits(requests: list[Request]) -> tuple[str, ...]:
    """Their runs. A request that was cut short is judged together with those that carried it on."""
    return tuple(
        run
        for index, request in enumerate(requests)
        if not any(one.committed for one in (requests[index:] if request.unfinished else [request]))
        for run in request.runs
    )


def _holds_news(work: Unpublished, authors: Collection[str]) -> bool:
    return work.inventory.has_commits or _has_files(work, authors)


def _has_files(work: Unpublished, authors: Collection[str]) -> bool:
    return any(may_commit(group.by, authors) and not group.nested for group in work.inventory.uncommitted)


def _is_on_origin(thread: Thread) -> bool:
    """A workspace's branch has another name here when it is not ours."""
    workspace = thread.workspace
    return bool(
        thread.pull or thread.unpublished.unproposed or (workspace and workspace.branch != workspace.local_branch)
    )
