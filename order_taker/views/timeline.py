"""A thread's events in plain words."""

from msgspec import Struct

from order_taker.core import events as e
from order_taker.core.fold import apply
from order_taker.core.thread import Thread
from order_taker.core.values import AnyWrite, Key, Message
from order_taker.core.wording import writes
from order_taker.core.wording.messages import duration, how_it_ended
from order_taker.core.wording.objections import listed
from order_taker.views.status import timestamp
from order_taker.views.text import counted

SAID = {
    "issue": "opened the issue",
    "comment": "commented",
    "review": "reviewed",
    "inline": "commented on a line",
    "assigned": "assigned it",
    "labeled": "added a label",
    "moved": "moved it to Ready",
    "terminal": "said, from this machine",
}
COMMANDS = {"before": "evidence on the base", "after": "evidence on the head", "recheck": "verify after the merge"}


class Moment(Struct):
    at: str | None
    type: str
    summary: str
    text: str
    event: e.Event


def timeline(entries: list[e.Entry], forge: str) -> list[Moment]:
    def write(position: int) -> AnyWrite | None:
        event = entries[position - 1].event
        return event.write if isinstance(event, e.WriteQueued) else None

    moments, thread = [], Thread(Key(0, 0))
    for entry in entries:
        event = entry.event
        tag = str(event.__struct_config__.tag)
        summary, text = _describe(event, write(event.write) if isinstance(event, e.WriteOutcome) else None, forge)
        if isinstance(event, e.RunEnded) and (facet := facet_of(thread, event.run)):
            summary = summary.replace("The run", f"The {facet} reviewer", 1)
        thread = apply(thread, event, entry.at)
        if thread.muted and isinstance(event, e.WriteQueued):
            summary = f"Kept {writes.name(event.write)} off {forge}, as this is a dry run"
        moments.append(Moment(timestamp(entry.at), tag, summary or tag.replace("_", " ").capitalize(), text, event))
    return moments


def facet_of(thread: Thread, run: str) -> str:
    """What a reviewer that is under way is to judge. Empty for any other run."""
    return next((one.facet for one in thread.reviews.reviewers if one.id == run), "")


def is_routine(moment: Moment) -> bool:
    """Bookkeeping that people reading a timeline can do without."""
    event = moment.event
    if isinstance(event, e.WorkspaceOpened):
        return not event.made
    if isinstance(event, e.WriteQueued):
        return not event.write.creates
    if isinstance(event, e.WriteDone):
        return not event.url
    if isinstance(event, e.Scouted):
        return event == e.Scouted()
    if isinstance(
        event, e.InventoryTaken | e.InventoryReported | e.WorkHandedIn | e.PushBegun | e.EditSeen | e.FollowUpSettled
    ):
        return True
    if isinstance(event, e.OrdersHeld | e.OrdersResumed | e.CommandCorrected | e.BaseChecked | e.ForkSettled):
        return True
    if isinstance(event, e.TriggerSeen | e.PartScouted):
        return True
    showing = e.StatusRequested | e.StatusReported | e.ProgressReported | e.WritesDropped
    return isinstance(event, e.WriteAttempted | e.DraftPosted | e.FeedbackAnswered | showing)


def _said(message: Message) -> str:
    where = f" ({message.path}:{message.lines}".rstrip(":") + ")" if message.path else ""
    return f"{message.author} {SAID.get(message.kind, 'wrote')} on #{message.place.number}{where}"


def _text(message: Message) -> str:
    return message.worded(lambda mail: "\n".join(f"> {line}" for line in mail.split("\n")))


def _describe(event: e.Event, write: AnyWrite | None, forge: str) -> tuple[str, str]:
    """A line, and the text that goes with it."""
    match event:
        case e.Enrolled():
            return "The thread started", ""
        case e.Imported():
            return "Taken over from the Ruby tool", ""
        case e.HistoryRead():
            return f"Read its history: {counted(len(event.messages), 'message')}", event.title
        case e.AnswersFound(messages=()):
            return f"The log was behind {forge}", ""
        case e.AnswersFound():
            return f"The log was behind {forge}: took {counted(len(event.messages), 'message')} as answered", ""
        case e.AgentChosen():
            return f"The agent is {event.agent}", ""
        case e.MessageAccepted():
            return _said(event.message), _text(event.message)
        case e.MessageNoted(message) if message.role == "title":
            return f"{message.author} retitled it", message.title
        case e.MessageNoted(message) if message.role == "edit":
            return f"What {message.author} wrote on #{message.place.number} was edited", _text(message)
        case e.MessageNoted():
            return f"{_said(event.message)}; it goes with the next turn", _text(event.message)
        case e.MessageDeclined():
            return f"Declined what {event.author} wrote: {event.reason}", event.url
        case e.WorkApproved():
            return f"{event.by} approved work, with {event.how}", ""
        case e.CommandGiven():
            return f"{event.by} commented /{event.command}", ""
        case e.CommandRefused():
            held = "\n\n".join(map(_text, event.held.messages)) if event.held else ""
            return f"Refused /{event.command}" + "; the text below it waits" * bool(held), held
        case e.GoDeclined():
            return f"{event.by}'s go was about an earlier plan", ""
        case e.Withdrawn():
            return f"Withdrawn, since {event.how}", event.by
        case e.PartDeferred():
            return f"It waits for its turn in #{event.parent}", ""
        case e.NothingNeeded():
            return "It needed no commit", ""
        case e.ChoreAssigned():
            return "It is a chore", ""
        case e.HeadSeen():
            return f"Someone pushed {event.head[:7]}", ""
        case e.PlanningResumed():
            return f"{event.by} went back to planning", ""
        case e.BaseRequested():
            return f"Looking for the branch {event.branch}", ""
        case e.BaseChosen():
            return f"The base is {event.branch}", ""
        case e.AgentRequested():
            return f"Moving to {event.agent}", ""
        case e.ModelChosen():
            return f"The model is {event.model or 'the usual one'}", ""
        case e.UndoRequested():
            return f"{event.by} asked to undo the last turn", ""
        case e.Undone():
            return f"Took back the changes to {counted(event.files.count, 'file')}", event.saved or event.commit
        case e.UndoFailed():
            return "The undo changed nothing", event.cause or "\n".join(event.conflicts.first)
        case e.ForkRequested():
            return f"{event.orders.by} asked for a fork", "\n\n".join(map(_text, event.orders.messages))
        case e.ForkCreated():
            return f"The fork is #{event.number}", ""
        case e.ForkAssigned():
            return f"It is a fork of #{event.origin}", ""
        case e.SessionForked():
            return "Its session begins as a copy", ""
        case e.SiblingMerged():
            return f"Another try was merged, in #{event.pull}", ""
        case e.Placed():
            return f"It works on {event.machine}", ""
        case e.MachineReturned():
            return "It no longer waits for a machine", ""
        case e.MoveRequested():
            return f"{event.by} asked to move it to {event.machine}", ""
        case e.Moved():
            return f"Moved to {event.machine}", ""
        case e.MachineLeft(is_gone=True):
            return "Stopped waiting for its old machine", ""
        case e.MachineLeft(cause=""):
            saving = ", saving unpublished work" * bool(event.rescued)
            failed = ", where teardown failed" * bool(event.teardown)
            return f"Cleaned up on its old machine{failed}{saving}", "\n".join(event.rescued)
        case e.MachineLeft():
            return "Could not clean up on its old machine", event.cause
        case e.TerminalOpened():
            return f"{event.by} opened the session in a terminal", ""
        case e.TerminalRecalled():
            return f"{event.by} took it back from the terminal", ""
        case e.TerminalClosed():
            return "The terminal is closed", ""
        case e.PublishRequested():
            return f"{event.by} released {event.head[:7]}", ""
        case e.CandidateRequested():
            return f"{event.by} asked to publish the workspace", ""
        case e.InventoryTaken(inventory=held):
            loose = [f"{name} ({', '.join(group.by)})" for group in held.uncommitted for name in group.files.first]
            return f"The workspace {f'is at {held.head[:7]}' if held.head else 'has no new commit'}", "\n".join(loose)
        case e.WorkWithheld():
            return "The work stays in the workspace", ""
        case e.BaseChanged():
            return f"The base is now {event.base}", ""
        case e.PushMissed():
            return "The interrupted push had not arrived", ""
        case e.Taken():
            return f"{event.by} took it" + ("" if event.publish else ", as a dry run"), ""
        case e.CommandStarted():
            return f"Started {COMMANDS.get(event.stage, event.stage)} ({event.run})", event.command
        case e.CommandEnded():
            name = COMMANDS.get(event.stage, event.stage).capitalize()
            if event.status == "succeeded":
                return f"{name} passed in {duration(event.seconds)}", ""
            return f"{name} {how_it_ended(event)}", "\n".join(event.output.splitlines()[-5:])
        case e.PolicyChecked():
            result = "blocks" if event.blocks else "holds" if event.holds else "passes"
            return f"The policy {result} {event.head[:7]}", "\n".join(event.blocks or event.holds)
        case e.CandidateHeld():
            return f"{event.head[:7]} waits to be published", ""
        case e.CandidateLost():
            return "The commit that waited no longer exists", ""
        case e.StruckOut():
            return f"Stopped after {counted(event.strikes, 'strike')}", ""
        case e.StopRequested():
            return f"{event.by} stopped it", ""
        case e.SyncRequested():
            return f"{event.by} asked to merge the base", ""
        case e.WaitAnnounced():
            return f"Waiting: {event.reason.replace('_', ' ')}", ""
        case e.ChecksChanged():
            red = ", ".join(one.name for one in event.failures)
            return f"Red on {event.head[:7]}: {red}" if red else f"No check is red on {event.head[:7]}", ""
        case e.ChecksGivenUp():
            return f"Stopped trying to fix the checks on {event.head[:7]}", ""
        case e.ReviewRequested():
            return f"{event.by} asked for a {'deep ' * event.deep}review of #{event.pull}", ""
        case e.ReviewOpened():
            return f"Reviewing {event.head[:7]}" + (f", since {event.since[:7]}" if event.since else ""), ""
        case e.ReviewerStarted():
            return f"Started a reviewer: {event.facet} ({event.run})", ""
        case e.ReviewConcluded():
            return f"The review ended with {counted(len(event.objections), 'objection')}", listed(event.objections)
        case e.LabelSeen():
            return f"The label {event.name} is {'on' if event.on else 'off'} #{event.number}", ""
        case e.MovedToReady():
            return f"{event.by} moved it to Ready on the board", ""
        case e.CardSeen():
            return f"The card of #{event.number} is in {(event.column or '').capitalize() or 'another column'}", ""
        case e.Scouted():
            found = {"Linked branch": event.branch, "Spec": event.spec, "Sub-issues": " ".join(map(str, event.parts))}
            return "Looked for a spec and sub-issues", "\n".join(f"{name}: {it}" for name, it in found.items() if it)
        case e.ChoiceNeeded():
            return f"There is more than one {event.of}", "\n".join(event.options)
        case e.EpicPlanned():
            return f"It is split into {counted(len(event.parts), 'part')}", "\n".join(
                one.title or f"#{one.number}" for one in event.parts
            )
        case e.PartCreated():
            return f"Part {event.part + 1} is #{event.number}", ""
        case e.PartChanged():
            return f"Part {event.part + 1}: {event.state}", ""
        case e.PartAssigned():
            return f"It is a part of #{event.parent}", ""
        case e.CleanupRequested():
            return f"{event.by} asked for a cleanup; queued comments were dropped", ""
        case e.Closed():
            return f"#{event.number} was {event.how}", ""
        case e.Reopened():
            return f"#{event.number} was reopened", ""
        case e.Revived():
            return "The thread was revived", ""
        case e.RunStarted():
            return f"Started a {event.stage} run ({event.run})", ""
        case e.SteeringTried():
            return f"Passed {counted(len(event.messages), 'comment')} to the turn under way", ""
        case e.Steered():
            return f"The turn took up {counted(len(event.messages), 'comment')}", ""
        case e.RunEnded():
            return f"The run ended after {duration(event.seconds)}: {event.status.replace('_', ' ')}", event.error
        case e.AgentPrompted():
            return f"The agent is asked to carry on: {event.prompt.replace('_', ' ')}", event.detail
        case e.SessionLost(full=True):
            return "The agent's session is full; a new session follows", ""
        case e.PlannedOffline():
            return "The origin could not be asked, so it reads what the clone has", event.cause
        case e.SessionLost():
            return "The agent's transcript is gone; a new session follows", ""
        case e.Throttled():
            return f"Held back after {event.limit} runs in an hour", ""
        case e.ReplyDrafted():
            return "The agent says that it is done", event.verdict.title or ""
        case e.WorkspaceOpened():
            return (
                f"{'Made' if event.made else 'Updated'} the workspace, on {event.workspace.branch}",
                event.workspace.path,
            )
        case e.WorkRefused():
            return f"Cannot work on it: {event.reason}", ""
        case e.CandidateMade():
            return f"The candidate is {event.candidate.head[:7]}, on {event.candidate.base[:7]}", ""
        case e.NothingCommitted():
            return "There is nothing new to push", ""
        case e.Conflicted():
            return "A merge conflicted", "\n".join(event.files)
        case e.BranchMoved():
            return "The branch moved on the origin", ""
        case e.Pushed():
            return f"Pushed {event.head[:7]}", ""
        case e.PullJoined():
            return f"Pull request #{event.pull.number} joined the thread", ""
        case e.FixProposed():
            return f"The follow-up fixes a review thread of #{event.place.number}", ""
        case e.MergeFound():
            return f"After the merge, the author's branch is {event.head[:7] or 'out of reach'}", event.cause
        case e.StepFailed():
            return f"The {event.step} step failed", event.cause
        case e.CleanedUp():
            return "Cleaned up" + (", saving unpublished work" if event.rescued else ""), "\n".join(event.rescued)
        case e.WriteQueued():
            return f"Queued {writes.name(event.write)}", getattr(event.write, "text", "")
        case e.WriteDone():
            return f"Posted {writes.name(write)}", event.url
        case e.WriteRefused():
            return f"{forge} refused {writes.name(write)}", event.reason
        case e.WriteDelayed():
            return f"{forge} keeps failing on {writes.name(write)}", event.reason
        case e.WriteAbandoned():
            return f"Abandoned {writes.name(write)}: {event.reason}", getattr(write, "text", "")
    return "", ""
