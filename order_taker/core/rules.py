"""What a thread is still owed. Recovery after a crash is this same call."""

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.batches import batch
from order_taker.core.gates import next_gate
from order_taker.core.outlook import Outlook
from order_taker.core.states import Cleanup
from order_taker.core.steps.board import reconcile_cards
from order_taker.core.steps.checks import fix_checks
from order_taker.core.steps.commands import next_in_commands
from order_taker.core.steps.conversation import post_draft, remark
from order_taker.core.steps.epics import next_in_epic
from order_taker.core.steps.forks import next_in_forks
from order_taker.core.steps.labels import reconcile_labels
from order_taker.core.steps.life import end
from order_taker.core.steps.outbox import next_writes
from order_taker.core.steps.placement import on_its_machine, seen_from
from order_taker.core.steps.reviews import next_in_review, next_review, unjudged
from order_taker.core.steps.scouting import scout
from order_taker.core.steps.session import agent_for, obstacle
from order_taker.core.steps.showing import next_showing
from order_taker.core.steps.steering import steer
from order_taker.core.steps.terminal import announce_terminal
from order_taker.core.steps.undo import next_in_undo
from order_taker.core.steps.work import open_workspace, run_hook
from order_taker.core.thread import Thread
from order_taker.core.wording import messages


def decide(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    return on_its_machine(thread, settings, outlook, _owed(thread, settings, seen_from(thread, settings, outlook)))


def _owed(thread: Thread, settings: Repo, outlook: Outlook) -> list[a.Action]:
    step = next_step(thread, settings, outlook)
    return [
        *next_writes(thread, outlook.now),
        *(a.Interrupt(run.id) for run in thread.runs if run.stopping),
        *next_in_commands(thread, settings, outlook),
        *next_showing(thread, outlook),
        *announce_terminal(thread, outlook.now),
        *next_in_forks(thread, settings, outlook),
        *next_in_epic(thread, outlook.parts),
        *reconcile_labels(thread, settings),
        *reconcile_cards(thread, outlook),
        *(a.AwaitRun(run) for run in thread.runs),
        *steer(thread, outlook),
        *([step] if step else []),
    ]


def is_called_off(thread: Thread, action: a.Action, owed: list[a.Action]) -> bool:
    """Whether an action that is under way should give up whatever it is waiting for."""
    if isinstance(action, a.AwaitRun):
        return a.Interrupt(action.run.id) in owed
    return (thread.halted or thread.ending or thread.moving) and action not in owed and not isinstance(action, a.Leave)


def next_step(thread: Thread, settings: Repo, outlook: Outlook) -> a.Action | None:
    """The order of a thread's life: finish what runs, end if told to, listen to people, and only then publish."""
    if thread.terminal and not thread.runs:
        return a.AwaitTerminal()
    if thread.moving and not thread.pushing:
        return None
    # What a `/publish` or an `/undo` is about is fixed before a later comment can add to it.
    listens = bool(thread.inbox) and not thread.undoing
    review, interrupted = thread.reviews.current, thread.run or listens or thread.halted
    if review and (thread.reviews.reviewers or not (interrupted and unjudged(review))):
        return next_in_review(thread, settings, review, outlook)
    if thread.runs:
        return None
    if thread.pushing and thread.gates and (interrupted or thread.ending):
        return a.FindPush(thread.gates.candidate)
    if thread.life.cleanup == Cleanup.OWED:
        return end(thread, settings, outlook)
    if thread.halted:
        return a.Record(post_draft(thread, settings, messages.STOPPED_SHORT)) if thread.draft else None
    if thread.undo.asked:
        return next_in_undo(thread, settings)
    if listens and not thread.unpublished.requested:
        return _converse(thread, settings, outlook)
    if thread.work.placement.carried:
        # So that `/sync` and the checks find it on the new machine.
        return open_workspace(thread, settings)
    if thread.publishing:
        return next_gate(thread, settings, outlook.now)
    return next_review(thread, settings) or fix_checks(thread, settings)


def _converse(thread: Thread, settings: Repo, outlook: Outlook) -> a.Action | None:
    stage, agent = thread.stage, agent_for(thread, settings)
    if thread.choices.base_asked or thread.choices.agent or thread.commands.held:
        return None  # The commands come first.
    if thread.draft and thread.queued:
        return a.Record(post_draft(thread, settings, messages.NOT_PUSHED_YET))
    if not thread.conversation.has_history and (thread.approved or not thread.session.id):
        return None  # The poller is reading it.
    if thread.conversation.unusable:
        return a.Record([e.TextRequested(), *remark(thread, messages.text_unusable(thread.conversation.unusable))])
    if waiting := obstacle(thread, settings, agent, outlook):
        return waiting
    if scouting := scout(thread):
        return scouting
    if thread.uses_workspace and not thread.work.is_fresh:
        return open_workspace(thread, settings)
    if stage == "work" and (setup := run_hook(thread, settings, "setup", outlook.now)):
        return setup
    given = tuple(message.id for message in batch(thread.conversation.unheard + thread.inbox))
    return a.StartRun(
        thread.conversation.waiting_since, stage, [e.RunStarted(thread.run_id(outlook.now), stage, agent, given)]
    )
