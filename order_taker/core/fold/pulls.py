"""The thread's pull requests."""

from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.records import (
    Pulls,
)
from order_taker.core.thread import Thread
from order_taker.core.values import Closing, PullRequest, Revision
from order_taker.core.wording import pull_text


def apply(thread: Thread, event: e.Event, at: float) -> Pulls:
    pulls, current = _text(thread, event), thread.pull
    match event:
        case e.Enrolled():
            return replace(pulls, current=event.pull, subject=event.pull)
        case e.PullJoined(pull) if pull.number not in pulls.numbers:
            subject = pull if pull.number == thread.number else pulls.subject
            return replace(pulls, current=pull, subject=subject, merged=False, numbers=[*pulls.numbers, pull.number])
        case e.PullChanged():
            return replace(pulls, current=event.pull)
        case e.WorkspaceOpened(workspace) if current and current.head != workspace.branch:
            is_own = pulls.subject and pulls.subject.head == workspace.branch
            return replace(pulls, current=pulls.subject if is_own else None, merged=False)
        case e.Closed(how="merged") if current and current.number == event.number and not pulls.merged:
            return replace(pulls, merged=True, closing_owed=not thread.is_pull)
        case e.WriteQueued(Closing()) | e.CleanedUp():
            return replace(pulls, closing_owed=False)
    return pulls


def _text(thread: Thread, event: e.Event) -> Pulls:
    pulls, wanted = thread.pulls, thread.own_pull and thread.pulls.wanted
    match event:
        case e.WriteQueued(PullRequest() as proposal):
            written = pull_text.parts_of(proposal, thread.gates.verdict if thread.gates else None)
            return replace(pulls, proposed=proposal.head, written=written, wanted=written)
        case e.WriteDone() if (item := thread.outgoing(event.write)) and isinstance(item.write, Revision):
            return replace(pulls, written=item.write.wanted)
        case e.ReplyDrafted(verdict) if wanted:
            return replace(pulls, wanted=pull_text.renamed(wanted, verdict.title, verdict.description))
        case e.CandidateMade() if wanted and wanted.summary == pull_text.TAKEN_BACK and thread.draft:
            return replace(pulls, wanted=pull_text.renamed(wanted, None, thread.draft.reply))
        case e.Undone() if wanted and (turn := thread.undo.last):
            before = turn.verdict_before
            title, summary = (before.title, before.reply) if before else (None, pull_text.TAKEN_BACK)
            return replace(pulls, wanted=turn.text_before or pull_text.renamed(wanted, title, summary))
    return pulls
