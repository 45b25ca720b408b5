"""The workspace, and what is owed in it."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Work,
)
from order_taker.core.states import ends_round
from order_taker.core.thread import Thread
from order_taker.core.values import Workspace


def apply(thread: Thread, event: e.Event, at: float) -> Work:
    work = _orders(thread, _workspace(thread, event), event)
    match event:
        case e.WorkspaceOpened(made=True):
            return replace(work, hooks_owed=["setup", "teardown"])
        case e.Imported(workspace=Workspace()):
            return replace(work, hooks_owed=["teardown"])
        case e.RunStarted(stage="work") | e.CommandEnded(stage="setup", status="succeeded"):
            return replace(work, hooks_owed=[stage for stage in work.hooks_owed if stage != "setup"])
        case e.CommandEnded(stage="teardown") | e.CleanedUp():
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
    return work


def _orders(thread: Thread, work: Work, event: e.Event) -> Work:
    match event:
        case e.Taken():
            return replace(work, taken=event)
        case e.SyncRequested():
            return replace(work, syncing=True)
        case e.CandidateMade(synced=True) | e.NothingCommitted(synced=True) | e.Conflicted() | e.WorkWithheld():
            return replace(work, syncing=False)
        case e.StepFailed() | e.StopRequested() | e.AnswersFound(overtaken=True):
            return replace(work, syncing=False)
        case e.ReplyDrafted(verdict):
            return replace(work, evidence=(verdict.evidence or "").strip() or work.evidence)
        case e.Pushed() if thread.gates:
            return replace(work, taken=None, evidence="", has_evidence=work.has_evidence or bool(thread.gates.evidence))
        case e.CleanedUp():
            return replace(work, taken=None, evidence="", has_evidence=False)
    return replace(work, syncing=False) if ends_round(thread, event) else work
