"""Our own writing on GitHub that the log lacks. The log was restored from a backup, or another daemon is at work."""

from collections.abc import Sequence

from msgspec import Struct

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.branches import is_within_reach, issue_of
from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.core.steps.conversation import remark
from order_taker.core.text.commands import split_commands
from order_taker.core.text.marker import Marker, read_marker
from order_taker.core.thread import Thread
from order_taker.core.values import Message, Pull
from order_taker.core.wording import messages

# What a comment that was answered still leaves behind.
LASTING = (
    *(e.Enrolled, e.HistoryRead, e.Revived, e.AgentChosen, e.MessageAccepted, e.MessageDeclined),
    *(e.WorkApproved, e.MovedToReady, e.LabelSeen, e.Closed, e.CleanupRequested),
    *(e.PlanningResumed, e.AgentRequested, e.ModelChosen, e.BaseChosen, e.TriggerSeen, e.Withdrawn),
)


class Unchecked(Struct, frozen=True):
    """The threads of a repo whose writes this process has yet to look for on GitHub. They begin nothing until then."""

    # Whether it is every thread but those of `numbers`, or only those.
    all_but: bool = True
    numbers: frozenset[int] = frozenset()

    def __contains__(self, number: int) -> bool:
        return self.all_but != (number in self.numbers)

    def after(self, read: set[int], unread: set[int], has_every_comment: bool) -> "Unchecked":
        """What is left after a poll, which read some threads and had to postpone others."""
        if self.all_but and not has_every_comment:
            return Unchecked(True, self.numbers | (read - unread))
        return Unchecked(False, frozenset(number for number in unread if number in self))


class Progress(Struct):
    """How one thread was brought up to GitHub."""

    # What was answered: of the log's messages, and of the new notes.
    earlier: list[Message] = []
    taken: list[Note] = []
    joined: Pull | None = None
    # Whether something that the log had under way was dropped.
    dropped: bool = False


def own_marker(note: Note, me: Account) -> Marker | None:
    """Anyone can type a marker, and any writer can edit one into a comment of ours."""
    marker = read_marker(note.body) if note.author.id == me.id and not note.unchecked else None
    # A pull request is always touched, and is known by its branch too.
    is_doubted = note.is_unvouched and note.kind != "pull"
    is_untouched = marker and marker.intact and not is_doubted and all(one.id == me.id for one in note.editors)
    # A review's inline comments are no writes of their own.
    return marker if marker and is_untouched and marker.write else None


def is_from_branch_of(subject: Subject | None, thread: Thread, settings: Repo) -> bool:
    pull = subject and subject.pull
    return bool(pull and is_within_reach(pull, thread, settings) and issue_of(pull.head) == thread.number)


def is_answer(note: Note) -> bool:
    """Not a remark on the way, such as a place in the queue."""
    return note.kind in ("pull", "review") or messages.is_answer(note.body.partition("\n")[2])


def unanswered(thread: Thread) -> list[Message]:
    return [
        message for message in (*(thread.run.messages if thread.run else ()), *thread.inbox) if message.kind != "host"
    ]


def awaits_review(thread: Thread, notes: Sequence[Note]) -> bool:
    """Whether an answer would be a review or an inline reply, which no list of the whole repo shows."""
    places = [*(message.place for message in unanswered(thread)), *(thread.conversation.asked if thread.busy else [])]
    asks = any(note.kind == "pull" or "/review" in " ".join(split_commands(note.body)[0]) for note in notes)
    return bool(asks or thread.reviews.asked or thread.reviews.current or any(one.review_thread for one in places))


def as_answered(thread: Thread, note: Note, events: list[e.Event], unlogged: Sequence[Note]) -> list[e.Event] | None:
    """What is left of a note's meaning if it was answered, by one of these or by one that was found earlier.

    A command is answered by whatever follows it.
    """
    is_command = any(isinstance(event, e.CommandGiven) for event in events)
    later = (one for one in unlogged if (one.at, one.id) > (note.at, note.id))
    if note.at >= thread.conversation.answered_at and not any(is_command or is_answer(one) for one in later):
        return None
    # Whether the origin had the branch is found out again when work starts from it.
    events = [e.BaseChosen(one.branch) if isinstance(one, e.BaseRequested) else one for one in events]
    lasting: list[e.Event] = [event for event in events if isinstance(event, LASTING)]
    return lasting or [e.MessageDeclined(note.author.login, note.url, "it was answered already")]


def answers_found(thread: Thread, unlogged: Sequence[Note], is_idle: bool) -> e.AnswersFound | None:
    """What these answer of all that the log has waiting. Unless the thread `is_idle`, its run is really under way."""
    if not (until := max((note.at for note in unlogged if is_answer(note)), default=0)):
        return None
    overtaken = is_idle and thread.conversation.given_at < until
    waiting = unanswered(thread) if overtaken else thread.queued
    return e.AnswersFound(tuple(message.id for message in waiting if message.at < until), overtaken, until)


def tell(thread: Thread, progress: Progress) -> list[e.Event]:
    if not thread.enrolled or progress == Progress():
        return []
    said = [(one.author, "", one.text) for one in progress.earlier]
    said += [(one.author.login, one.url, one.title or one.body) for one in progress.taken]
    taken = [e.AnswersFound(tuple(note.key for note in progress.taken))] if progress.taken else []
    return [*taken, *remark(thread, messages.log_behind(said, progress.joined))]
