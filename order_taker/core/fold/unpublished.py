"""What the workspace holds, and what became of each request that changed it."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Request,
    Unpublished,
)
from order_taker.core.states import ends_round
from order_taker.core.thread import Thread
from order_taker.core.values import Comment, Inventory

CUT_SHORT = ("stopped", "timed_out", "failed", "died", "stalled")


def apply(thread: Thread, event: e.Event, at: float) -> Unpublished:
    if isinstance(event, e.CleanedUp):
        return Unpublished()
    if isinstance(event, e.Moved):
        return Unpublished(unproposed=thread.unpublished.unproposed)
    work = _telling(thread, _handing_in(thread, event), event)
    if isinstance(event, e.StepFailed) and event.step == "publish" and thread.draft:
        work = replace(work, verdict=thread.draft)
    elif work.verdict and isinstance(event, e.CandidateMade | e.ReplyDrafted | e.Undone):
        work = replace(work, verdict=None)
    requests = _left(thread, event) if isinstance(event, e.Undone) else _requests(thread.unpublished, event)
    return work if requests is work.requests else replace(work, requests=requests)


def _handing_in(thread: Thread, event: e.Event) -> Unpublished:
    work = thread.unpublished
    match event:
        case e.InventoryTaken():
            return replace(work, inventory=event.inventory, is_current=True)
        case e.CandidateLost():
            return replace(work, inventory=Inventory(deeds=work.inventory.deeds), is_current=False)
        case e.RunStarted(stage="work"):
            return replace(
                work, is_current=False, handed_in=None, handed_back=work.handed_back + [event.run] * work.tidying
            )
        case e.SyncRequested():
            return replace(work, is_current=False, handed_in=None)
        case e.Undone():
            return replace(work, handed_in=None, carries_unfinished=False)
        case e.CandidateRequested():
            return replace(work, is_current=False, handed_in=None, requested=True)
        case e.AgentPrompted(prompt="leftovers"):
            return replace(work, tidying=True, handed_back=[run for request in work.finished for run in request.runs])
        case e.ReplyDrafted() | e.DraftPosted():
            return replace(work, tidying=False)
        case e.WorkHandedIn():
            carries = event.requests == "all" and work.has_unfinished_commits and not work.requested
            return replace(work, handed_in=event, carries_unfinished=work.carries_unfinished or carries)
        case e.CandidateMade() | e.Conflicted():
            # The files are committed by now, and another try must not commit newer ones.
            return replace(work, requested=False, handed_in=e.WorkHandedIn())
        case e.Pushed():
            inventory = replace(work.inventory, head="") if work.inventory.head == event.head else work.inventory
            return replace(work, inventory=inventory, handed_in=None, carries_unfinished=False)
        case e.NothingCommitted():
            return replace(work, requested=False, handed_in=None, carries_unfinished=False)
        case e.WorkWithheld() | e.CandidateHeld() | e.StepFailed() | e.StopRequested() | e.AnswersFound(overtaken=True):
            return replace(work, requested=False, handed_in=None)
    return replace(work, requested=False) if ends_round(thread, event) else work


def _telling(thread: Thread, work: Unpublished, event: e.Event) -> Unpublished:
    match event:
        case e.InventoryReported():
            return replace(work, reported=work.inventory.deeds, reported_empty=work.inventory.empty_submodules)
        case e.RunEnded() if work.requests and event.run in work.requests[-1].runs:
            return replace(work, notice=thread.version + 1, notice_id=0)
        case e.WriteDone() if 0 < work.notice < event.write and _is_comment(thread, event.write):
            return replace(work, notice_id=work.notice_id or event.github_id)
        case e.Pushed():
            return replace(work, unproposed="" if thread.pull else event.head)
        case e.PullJoined():
            return replace(work, unproposed="")
    return work


def _is_comment(thread: Thread, write: int) -> bool:
    """In a conversation. Other things are numbered apart."""
    item = thread.outgoing(write)
    return item is not None and isinstance(item.write, Comment) and not item.write.place.review_thread


def _requests(work: Unpublished, event: e.Event) -> list[Request]:
    requests = work.requests
    match event:
        case e.RunStarted(stage="work"):
            *earlier, last = requests if requests and not requests[-1].over else [*requests, Request()]
            is_persons = last.is_persons or any(not message.startswith("host:") for message in event.messages)
            return [*earlier, replace(last, runs=[*last.runs, event.run], is_persons=is_persons)]
        case e.Steered():
            return [replace(one, is_persons=True) if event.run in one.runs else one for one in requests]
        case e.InventoryTaken(run="") if not event.inventory.has_commits:
            return [replace(one, committed=one.committed and one.handed_in) for one in requests]
        case e.StopRequested():
            return [replace(one, over=True, unfinished=True) for one in requests]
        case e.WorkHandedIn() if event.requests != "none":
            # A `/publish` is a request too, so that a `/stop` withholds what the host commits for it.
            every = requests + [Request(over=True)] * work.requested
            stays = event.requests == "finished"
            return [
                one if one.unfinished and stays else replace(one, unfinished=False, handed_in=True) for one in every
            ]
        case e.CandidateMade() | e.Conflicted() | e.NothingCommitted() if (
            work.handed_in and work.handed_in.requests != "none"
        ):
            # Whatever of theirs is uncommitted now was left out, and stays out.
            requests = [one if one.unfinished else replace(one, runs=[]) for one in requests]
    if isinstance(event, e.CandidateHeld | e.Pushed | e.NothingCommitted):
        return [one for one in requests if one.unfinished or one.runs or not one.handed_in]
    if requests and (last := _latest(work, requests[-1], event)) is not requests[-1]:
        return [*requests[:-1], last]
    return requests


def _left(thread: Thread, undone: e.Undone) -> list[Request]:
    """The requests that still have something in the workspace."""
    earlier = [turn for turn in thread.undo.turns if set(turn.runs).difference(undone.runs)]
    if all(turn.is_pushed for turn in earlier):
        return []
    kept = {run for turn in earlier for run in turn.runs}
    return [replace(one, over=True) for one in thread.unpublished.requests if kept & set(one.runs) or not one.runs]


def _latest(work: Unpublished, request: Request, event: e.Event) -> Request:
    match event:
        case e.InventoryTaken() if event.run in request.runs:
            unfinished = {run for one in work.requests if one.unfinished for run in one.runs}
            reverted = request.reverted or not (work.tidying or unfinished.isdisjoint(event.reverted))
            handed_in = request.handed_in and not event.committed
            return replace(
                request, committed=request.committed or event.committed, handed_in=handed_in, reverted=reverted
            )
        case e.RunEnded(status=status, verdict=verdict) if event.run in request.runs:
            gave_up = verdict.status == "failed" if verdict else status == "succeeded" and not work.tidying
            # With no inventory, it may have committed.
            request = replace(request, committed=request.committed or not work.is_current)
            return replace(request, over=True, unfinished=True) if gave_up or status in CUT_SHORT else request
        case e.AgentPrompted(prompt="died" | "stalled" | "verdict"):
            return replace(request, over=False, unfinished=False)
        case e.DraftPosted():
            return replace(request, over=True)
    return request
