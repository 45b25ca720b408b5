"""The workspace, the machine that it is on, and what is owed in it."""

from msgspec.structs import replace

from order_taker.config import LOCAL
from order_taker.core import events as e
from order_taker.core.records import (
    Departure,
    Placement,
    Work,
)
from order_taker.core.states import ends_round, is_persons_word
from order_taker.core.thread import Thread
from order_taker.core.values import Workspace


def apply(thread: Thread, event: e.Event, at: float) -> Work:
    work = _orders(thread, _workspace(thread, event), event)
    if (placement := _placement(thread, event)) is not work.placement:
        work = replace(work, placement=placement)
    match event:
        case e.WorkspaceOpened(made=True):
            return replace(work, hooks_owed=["setup", "teardown"])
        case e.Imported(workspace=Workspace()):
            return replace(work, hooks_owed=["teardown"])
        case e.RunStarted(stage="work") | e.CommandEnded(stage="setup", status="succeeded"):
            return replace(work, hooks_owed=[stage for stage in work.hooks_owed if stage != "setup"])
        case e.CommandEnded(stage="teardown", status="stopped") if thread.moving:
            return work  # It is run again as the thread leaves.
        case e.CommandEnded(stage="teardown") | e.CleanedUp() | e.Moved():
            return replace(work, hooks_owed=[])
    return work


def _workspace(thread: Thread, event: e.Event) -> Work:
    work, workspace = thread.work, thread.workspace
    match event:
        case e.Imported():
            return replace(work, workspace=event.workspace, rounds=event.rounds)
        case e.WorkspaceOpened():
            rounds, project = max(work.rounds, event.workspace.round), event.project or work.project
            return replace(work, workspace=event.workspace, is_fresh=True, retired=None, rounds=rounds, project=project)
        case e.RunEnded() if thread.run and thread.run.id == event.run:
            return replace(work, is_fresh=False)
        case e.UndoRequested():
            return replace(work, is_fresh=False)
        case e.BaseChanged() if workspace:
            return replace(work, workspace=replace(workspace, base=event.base))
        case e.BaseChanged() if work.retired:
            return replace(work, retired=replace(work.retired, base=event.base))
        case e.PullChanged(pull) if workspace and workspace.branch == pull.head:
            return replace(work, workspace=replace(workspace, base=pull.base))
        case e.CandidateMade(candidate) if workspace and candidate.onto:
            return replace(work, workspace=replace(workspace, published=candidate.onto))
        case e.Pushed() if workspace:
            return replace(work, workspace=replace(workspace, published=event.head))
        case e.CleanedUp():
            retired = None if event.branch_deleted else workspace or work.retired
            return replace(work, workspace=None, is_fresh=False, retired=retired)
        case e.Moved():
            # A branch that was never pushed can have the same name again.
            rounds = work.rounds - bool(workspace and workspace.round == work.rounds > 0 and not _carried(thread))
            return replace(work, workspace=None, is_fresh=False, retired=None, rounds=rounds)
    return work


def _placement(thread: Thread, event: e.Event) -> Placement:
    placement = thread.work.placement
    match event:
        case e.Placed():
            return replace(placement, machine=event.machine)
        case e.RunStarted() | e.ReviewOpened() | e.TerminalOpened() | e.Imported() if not placement.machine:
            return replace(placement, machine=LOCAL)
        case e.WorkspaceOpened():
            return replace(placement, machine=thread.machine, carried="")
        case e.WorkRefused() | e.CleanedUp() if placement.carried:
            return replace(placement, carried="")
        case e.MoveRequested():
            return replace(placement, moving_to=event.machine)
        case e.RunEnded(status="stopped") | e.CommandEnded(status="stopped") if thread.moving:
            is_turn = bool(thread.run and thread.run.id == event.run and thread.run.agent)
            return replace(placement, cut=(*placement.cut, event.run), cut_a_turn=placement.cut_a_turn or is_turn)
        case e.Moved():
            workspace, owes_teardown = thread.workspace or thread.work.retired, "teardown" in thread.work.hooks_owed
            departure = Departure(thread.version + 1, thread.machine, workspace, placement.cut, owes_teardown)
            left = [*_retried(placement, event.machine), *[departure] * bool(placement.machine)]
            return Placement(event.machine, left=left, carried=_carried(thread), has_moved=bool(placement.machine))
        case e.MachineLeft() if event.cause:
            left = [replace(one, has_failed=True) if one.move == event.move else one for one in placement.left]
            return replace(placement, left=left)
        case e.MachineLeft():
            return replace(placement, left=[one for one in placement.left if one.move != event.move])
    if placement.left and is_persons_word(thread, event):
        return replace(placement, left=_retried(placement, thread.machine))
    return placement


def _retried(placement: Placement, machine: str) -> list[Departure]:
    return [replace(one, has_failed=False) if one.machine == machine else one for one in placement.left]


def _carried(thread: Thread) -> str:
    workspace, gates = thread.workspace, thread.gates
    if not workspace or thread.ending:
        return "" if thread.ending else thread.work.placement.carried
    is_out = thread.open_pull or thread.unpublished.unproposed or (gates and gates.push)
    return workspace.branch if is_out or workspace.branch != workspace.local_branch else ""


def _orders(thread: Thread, work: Work, event: e.Event) -> Work:
    match event:
        case e.Taken():
            return replace(work, taken=event)
        case e.SyncRequested():
            return replace(work, syncing=True)
        case e.CandidateMade(synced=True) | e.NothingCommitted(synced=True) | e.Conflicted() | e.WorkWithheld():
            return replace(work, syncing=False)
        case e.StepFailed() | e.StopRequested() | e.AnswersFound(overtaken=True) | e.Moved() | e.WorkRefused():
            return replace(work, syncing=False)
        case e.ReplyDrafted(verdict):
            return replace(work, evidence=(verdict.evidence or "").strip() or work.evidence)
        case e.Pushed() if thread.gates:
            return replace(work, taken=None, evidence="", has_evidence=work.has_evidence or bool(thread.gates.evidence))
        case e.CleanedUp():
            return replace(work, taken=None, evidence="", has_evidence=False)
    return replace(work, syncing=False) if ends_round(thread, event) else work
