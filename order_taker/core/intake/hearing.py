"""The one door in: who may speak, what they visibly said, and what it meant. What is declined is recorded too."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.fold import after
from order_taker.core.intake import addressing, starting, vouching, withdrawing
from order_taker.core.intake.activity import NOBODY, Note, Subject
from order_taker.core.intake.asides import is_aside
from order_taker.core.intake.door import Door
from order_taker.core.intake.orders import carry_out
from order_taker.core.states import BY_BOARD, BY_LABEL
from order_taker.core.steps.conversation import is_selective, say
from order_taker.core.text.characters import INVISIBLE, SMUGGLED
from order_taker.core.text.commands import command_in, split_commands
from order_taker.core.text.marker import read_marker
from order_taker.core.text.visible import MAX_NESTING, TooDeep, visible
from order_taker.core.text.words import chosen_agent, holds, said
from order_taker.core.thread import Thread
from order_taker.core.values import OPENING, Message, Orders, Place, Reaction
from order_taker.core.wording import messages, team

# GitHub's "Close with comment" makes two records, this many seconds apart at most.
CLOSING_SECONDS = 2
MAX_HUNK = 4000
MAX_BOT_ROUNDS = 2
OWN_ACCOUNT = 'the account that replies wrote it, and own_account is "bot"'
SAID = ("comment", "review", "inline")
ACTS = {"assigned": "Assigned this to you.", "labeled": "Added this label.", "moved": "Moved this to Ready."}


class Backstory(Struct, frozen=True):
    """What is needed to enrol a thread: its subject, and what was said on it before."""

    subject: Subject
    notes: list[Note]
    # When it was last assigned or labelled for us, if that is known.
    handed_at: int = 0


class Declined(Exception):
    def __init__(self, reason: str, tell: bool = False, answer: str = "") -> None:
        self.reason, self.tell, self.answer = reason, tell, answer

    def events(self, note: Note, door: Door) -> list[e.Event]:
        answer = messages.declined(note.url, self.reason) if self.tell else self.answer
        if self.tell and len(door.people) > 1 and note.author.login.lower() in door.people:
            # Or the turn would be given to whoever was last heard.
            answer = team.naming(answer, note.author.login)
        declined = e.MessageDeclined(note.author.login, note.url, self.reason)
        return [declined, *say(Place(note.place.number), answer)]


def hear(
    thread: Thread, note: Note, door: Door, backstory: Backstory | None, review: Sequence[Note] = ()
) -> list[e.Event]:
    """What a new note means. `review` is the rest of the review that it came in. Never empty."""
    opening = note if note.origin == OPENING else backstory and backstory.subject.opening
    note, backstory = vouching.as_first_read(thread, note, door), backstory and _as_first_read(thread, backstory, door)
    if note.is_unvouched and note.kind in SAID:
        # A new one is asked for only in place of one that would have been acted on.
        first = _hear(thread, replace(note, untouched=True), door, backstory, review)[0]
        if isinstance(first, e.MessageDeclined):
            return [first]
        tell = note.author.id in door.authorized and not isinstance(first, e.MessageNoted)
        return Declined(vouching.why_doubted(note, door), tell).events(note, door)
    events = _hear(thread, note, door, backstory, [one for one in review if not one.is_unvouched])
    kinds = set(map(type, events))
    if isinstance(events[0], e.MessageDeclined) and not thread.conversation.has_history:
        return [replace(events[0], first_read=vouching.remember(note, door)), *events[1:]]
    if not (opening and backstory and e.Enrolled in kinds):
        return events
    # A go that came with the beginning needs no advice on how to give one.
    told = vouching.about_the_opening(thread, opening, door, needs_go=e.WorkApproved not in kinds)
    return [*events, *_inform(opening, told, vouching.about_the_history(backstory.notes, door))]


def _inform(opening: Note, *texts: str) -> list[e.Event]:
    return say(opening.place, f"ℹ️ {messages.paragraphs(*texts)}") if any(texts) else []


def _as_first_read(thread: Thread, backstory: Backstory, door: Door) -> Backstory:
    opening, *notes = (
        vouching.as_first_read(thread, one, door) for one in (backstory.subject.opening, *backstory.notes)
    )
    return replace(backstory, subject=replace(backstory.subject, opening=opening), notes=notes)


def _hear(thread: Thread, note: Note, door: Door, backstory: Backstory | None, review: Sequence[Note]) -> list[e.Event]:
    try:
        if note.kind in withdrawing.REMOVALS:
            return withdrawing.hear_removal(thread, note, door)
        if note.author.id in door.bots:
            message = _from_a_bot(thread, note, door)
            if is_selective(thread, door.settings) and not addressing.is_on_our_pull(thread, note):
                return [e.MessageNoted(replace(message, role="aside"))]
            return [e.MessageAccepted(message)]
        if note.kind == "moved" and note.author == NOBODY and not note.unchecked:
            return [
                e.MessageDeclined("", note.url, "it is not known who moved it"),
                *say(note.place, messages.WHO_MOVED),
            ]
        message = _admit(note, door)
        if note.kind in ACTS and _is_overtaken(thread, note):
            raise Declined("its thread was closed after it")
        if note.kind == "moved":
            return _moved_to_ready(thread, note, replace(message, text=ACTS[note.kind]), door, backstory)
        if note.kind in ACTS:
            return _act(thread, note, replace(message, text=ACTS[note.kind]), door, backstory)
        if any(is_hushed(one, door) for one in (note, *(one for one in review if one.kind == "review"))):
            raise Declined("it holds the ignore word")
        # Or the rest of the review would revive the thread that it ends.
        if not _ends(note, door) and any(_ends(one, door) for one in review):
            raise Declined("its review holds the cleanup word")
        if note.kind in SAID and _is_between_people(thread, note, message, door, backstory, review):
            if not thread.enrolled:
                raise Declined("it is addressed to someone else")
            return [e.MessageNoted(replace(message, role="aside"))]
        eyes = Reaction(note.kind, note.place.number if note.kind in ("issue", "pull") else note.id, note.node_id)
        return [*_meaning(thread, note, message, door, backstory), e.WriteQueued(eyes)]
    except Declined as refusal:
        return refusal.events(note, door)


def _is_between_people(
    thread: Thread, note: Note, message: Message, door: Door, backstory: Backstory | None, review: Sequence[Note]
) -> bool:
    if door.is_addressed or _needs_prefix(thread, note, door, backstory):
        return False
    if is_aside(message, door):
        return True
    is_first = not thread.enrolled and _follows_a_handing_over(note, door, backstory)
    return not (is_first or message.is_blank) and addressing.is_for_others(thread, note, message, door, review)


def _follows_a_handing_over(note: Note, door: Door, backstory: Backstory | None) -> bool:
    """A comment from before an assignment is its history."""
    is_later = backstory and note.kind == "comment" and note.at > backstory.handed_at
    return bool(backstory and is_later and starting.is_handed_over(backstory.subject, door.settings, door.me.login))


def _too_late(thread: Thread, note: Note) -> list[e.Event]:
    coming = thread.run or thread.queued
    told = f"{team.PLAN_REDONE} {team.GO_WHEN_POSTED if coming else team.GO_WHEN_READ}"
    return [e.GoDeclined(note.author.login), *say(Place(note.place.number), told)]


def _admit(note: Note, door: Door) -> Message:
    if note.author.id not in door.authorized:
        if note.author == door.me and read_marker(note.body):
            raise Declined("order_taker wrote it")
        is_listed_bot = note.author == door.me and door.me.login.lower() in door.settings.authorized_authors
        raise Declined(OWN_ACCOUNT if is_listed_bot else "its author is not in authorized_authors")
    sealed = marker.id if (marker := read_marker(note.body)) and marker.intact else ""
    if sealed != door.demo:
        raise Declined("order_taker wrote it" if sealed else "it is no part of the demo")
    if note.unchecked:
        raise Declined(note.unchecked)
    if reason := _edited_by_a_stranger(note, door):
        raise Declined(reason, tell=True)
    return message_of(note, trusted=not note.is_unvouched)


def _edited_by_a_stranger(note: Note, door: Door) -> str:
    strangers = [one.login for one in (*note.editors, note.renamed_by) if one and one.id not in door.authorized]
    return f"it was edited by {messages.code(strangers[0])}, who is not authorized" if strangers else ""


def _from_a_bot(thread: Thread, note: Note, door: Door) -> Message:
    """Feedback and nothing else: no word or command in it is looked for."""
    if note.kind not in ("review", "inline"):
        raise Declined("only a review bot's reviews are heard")
    if not (thread.live and thread.open_pull and thread.open_pull.number == note.place.number):
        raise Declined("a review bot neither starts nor revives a thread")
    if note.outdated:
        raise Declined("it reviews an earlier commit")
    if thread.conversation.bot_rounds >= MAX_BOT_ROUNDS:
        raise Declined(f"review bots have had {MAX_BOT_ROUNDS} rounds with no word from a person")
    message = _admit(note, replace(door, authorized=door.authorized | {note.author.id}))
    if message.is_blank:
        raise Declined("it has no visible text")
    return replace(message, trusted=False)


def _act(thread: Thread, note: Note, message: Message, door: Door, backstory: Backstory | None) -> list[e.Event]:
    """An assignment or a label."""
    label, approves = door.settings.labels.approved, starting.is_approval(note, door.settings)
    seen = [e.LabelSeen(thread.number, label, True)] if approves else []
    if thread.live and not thread.life.withdrawn and (thread.approved or not approves):
        raise Declined("its work is already approved" if approves else "its thread is already going")
    if backstory and is_hushed(backstory.subject.opening, door):
        raise Declined("its issue holds the ignore word")
    if approves and starting.is_about_an_old_plan(thread, note):
        return [*seen, *_too_late(thread, note)]
    woken = [] if thread.live else _wake(thread, note, message, door, backstory)
    approval = [e.WorkApproved(message.author, BY_LABEL)] if approves else []
    eyes = [e.WriteQueued(Reaction("issue", note.place.number))] if woken else []
    return [*woken, e.MessageAccepted(message), *seen, *approval, *eyes]


def _moved_to_ready(
    thread: Thread, note: Note, message: Message, door: Door, backstory: Backstory | None
) -> list[e.Event]:
    """A move to Ready is a go. With no plan for it to approve, a spec or triage comes first."""
    if backstory and is_hushed(backstory.subject.opening, door):
        raise Declined("its issue holds the ignore word")
    if starting.is_about_an_old_plan(thread, note):
        return _too_late(thread, note)
    woken = [] if thread.live else _wake(thread, note, None, door, backstory)
    is_pull = thread.is_pull or bool(backstory and backstory.subject.pull)
    # A move can be heard late, and approves no plan that was posted after it.
    settled = (
        is_pull
        or thread.approved
        or (thread.live and thread.conversation.plan_id > 0 and note.at >= thread.conversation.planned_at)
    )
    go = e.WorkApproved(message.author, BY_BOARD) if settled else e.MovedToReady(message.author)
    return [*woken, e.MessageAccepted(message), go]


def message_of(note: Note, trusted: bool = True) -> Message:
    try:
        text, quotes = visible(note.body, by_mail=note.kind in ("comment", "inline"))
    except TooDeep:
        raise Declined(f"it nests quotes or lists more than {MAX_NESTING} deep", tell=True) from None
    return Message(
        id=note.key,
        kind=note.kind,
        place=note.place,
        text=messages.paragraphs(text, note.attached) if note.attached else text,
        author=note.author.login,
        title=shown_title(note.title),
        trusted=trusted,
        path=note.path,
        line=note.line,
        # The commented line is the hunk's last.
        hunk=SMUGGLED.sub("", note.hunk[-MAX_HUNK:]),
        at=note.at,
        quotes=quotes,
        start_line=note.start_line,
        side=note.side,
        start_side=note.start_side,
        outdated=note.lines_outdated,
        digest=note.digest,
    )


def shown_title(title: str) -> str:
    return INVISIBLE.sub("", SMUGGLED.sub("", title))


def is_hushed(note: Note, door: Door) -> bool:
    word = door.settings.ignore_word
    return bool(word) and (holds(note.title, word) or said(note.body, message_of(note).text, word))


def _ends(note: Note, door: Door) -> bool:
    word = door.settings.cleanup_word
    try:
        return bool(word) and said(note.body, _admit(note, door).text, word) and not is_hushed(note, door)
    except Declined:
        return False


def _addressed(message: Message, settings: Repo) -> Message:
    """Something said on a pull request, less the prefix that a comment there needs."""
    if not (settings.pr_prefix and message.kind == "comment"):
        return message
    if (text := starting.without_prefix(message.text, settings)) is None:
        raise Declined("it does not begin with pr_prefix")
    return replace(message, text=text)


def _on_a_pull(thread: Thread, note: Note, backstory: Backstory | None) -> bool:
    return thread.is_pull or note.place.number != thread.number or bool(backstory and backstory.subject.pull)


def _needs_prefix(thread: Thread, note: Note, door: Door, backstory: Backstory | None) -> bool:
    is_comment = bool(door.settings.pr_prefix) and note.kind == "comment" and _on_a_pull(thread, note, backstory)
    if is_comment and addressing.is_answer(thread, note):
        return starting.without_prefix(note.body, door.settings) is not None
    return is_comment


def _meaning(thread: Thread, note: Note, message: Message, door: Door, backstory: Backstory | None) -> list[e.Event]:
    if _needs_prefix(thread, note, door, backstory) and not command_in(message.text):
        message = _addressed(message, door.settings)
    if message.is_blank and note.kind not in ("issue", "pull"):
        raise Declined("it has no visible text")
    if note.kind == "pull" and thread.enrolled:
        raise Declined("its thread is already going")
    may_command = note.kind in ("comment", "issue") and message.trusted
    lines, rest = split_commands(message.text) if may_command else ((), message.text)
    orders, text = Orders(message.author, note.place, note.id, lines), replace(message, text=rest)
    # Of the commands only `/review` wakes a thread, since any pull request may be reviewed.
    reviews = "review" in map(command_in, lines) and _on_a_pull(thread, note, backstory)
    events = _wake(thread, note, None, door, backstory) if reviews and not thread.live else []
    declined: list[e.Event] = []
    if note.kind in ("issue", "pull") or not text.is_blank:
        try:
            events += _wake_for(after(thread, *events), note, text, lines, door, backstory)
            orders = _with_text(orders, after(thread, *events), note, text, door)
        except Declined as refusal:
            if not lines or note.kind == "issue":
                raise
            declined = refusal.events(note, door)
    if orders.go and "/fork" not in lines and starting.is_about_an_old_plan(thread, note):
        # A go alone needs no answer from the agent, which would only be another plan.
        said_too = () if starting.is_only(rest, door.settings.go_word) else orders.messages
        events += carry_out(thread, door.settings, replace(orders, go="", messages=said_too), door.machines)
        return [*events, *_too_late(after(thread, *events), note)]
    if note.kind == "pull" and "pull_request" in door.settings.start_on:
        return [*events, e.ReviewRequested(message.author, thread.number, door.settings.review == "deep")]
    return [*events, *carry_out(after(thread, *events), door.settings, orders, door.machines), *declined]


def _wake_for(
    thread: Thread, note: Note, text: Message, lines: tuple[str, ...], door: Door, backstory: Backstory | None
) -> list[e.Event]:
    if note.kind in SAID and said(note.body, text.text, door.settings.cleanup_word):
        if not (thread.live or thread.ending):
            raise Declined("the cleanup word neither enrols nor revives a thread")
        return []
    is_kept = lines[-1:] == ("/stop",) and note.kind != "issue"
    is_for_others = thread.enrolled and bool(lines) and ("/fork" in lines or is_aside(text, door))
    if thread.live or is_kept or is_for_others or _is_overtaken(thread, note):
        return []
    return _wake(thread, note, text, door, backstory)


def _with_text(orders: Orders, thread: Thread, note: Note, text: Message, door: Door) -> Orders:
    if orders.lines and "/fork" not in orders.lines and note.kind == "comment" and is_aside(text, door):
        return replace(orders, messages=(replace(text, role="aside"),))
    ends = note.kind in SAID and said(note.body, text.text, door.settings.cleanup_word)
    if _is_overtaken(thread, note):
        # As if it had been heard in time: it is answered, but the closing has taken back any go.
        return replace(orders, messages=(text,), ends=ends)
    if not text.trusted:
        return replace(orders, messages=(text,))
    go, agent = (
        door.go or starting.how_approved(thread, note, text.text, door.settings, door.me.login),
        chosen_agent(text.title, note.body, text.text),
    )
    return replace(orders, messages=(text,), go=go, ends=ends, agent=agent)


def _is_overtaken(thread: Thread, note: Note) -> bool:
    """GitHub can list a comment only after the closing that followed it."""
    closings = (thread.life.closed.get(number, 0) for number in thread.numbers)
    return thread.enrolled and note.at + CLOSING_SECONDS < max(closings)


def _wake(
    thread: Thread, note: Note, message: Message | None, door: Door, backstory: Backstory | None
) -> list[e.Event]:
    """With no message it was asked for outright, and `start_on` has no say."""
    closed_at = thread.life.closed.get(note.place.number) or (backstory and backstory.subject.closed_at)
    if note.kind not in ("issue", "pull") and closed_at and abs(note.at - closed_at) <= CLOSING_SECONDS:
        is_go = message and said(note.body, message.text, door.settings.go_word)
        raise Declined("it came with the closing", answer=messages.CLOSED_WITH_A_GO if is_go else "")
    if thread.enrolled:
        return [e.Revived(note.at)]
    if not backstory:
        raise Declined("its issue could not be read")
    subject = backstory.subject
    if _follows_a_handing_over(note, door, backstory):
        reason = starting.why_excluded(subject, door.settings)
    else:
        reason = starting.why_not_start(note, message.text, subject, door.settings, door.me.login) if message else ""
    if message and reason:
        raise Declined(reason)
    history = _read(backstory, door)
    events: list[e.Event] = [e.Enrolled(note.at, subject.pull), history]
    for opening in history.messages[:1]:
        if (
            opening.kind in ("issue", "pull")
            and opening.trusted
            and (agent := chosen_agent(opening.title, subject.opening.body, opening.text))
        ):
            events.append(e.AgentChosen(agent))
    if subject.closed_at and subject.closed_at < note.at:
        events.append(e.Closed(subject.number, subject.closed_at, "merged" if subject.merged else "closed"))
    return [*events, *(choices_in(history, after(thread, *events), door) if note.kind != "issue" else [])]


def choices_in(history: e.HistoryRead, thread: Thread, door: Door) -> list[e.Event]:
    """An issue that something else starts may still name its base, agent and model. Its other commands are history."""
    opening = next((one for one in history.messages[:1] if one.kind == "issue" and one.trusted), None)
    if not opening:
        return []
    own = takewhile(lambda line: line != "/fork", split_commands(opening.text)[0])
    lines = tuple(line for line in own if command_in(line) in ("base", "agent", "model"))
    return carry_out(thread, door.settings, Orders(opening.author, opening.place, lines=lines), door.machines)


def catch_up(thread: Thread, backstory: Backstory | None, door: Door) -> list[e.Event]:
    """A sub-issue that a person wrote, or a thread of the Ruby tool's, is enrolled before its history is read."""
    if not thread.enrolled or thread.conversation.has_history:
        return []
    if not backstory:
        return [e.HistoryRead(unusable="it could not be read" if thread.epics.parent else "")]
    opening, given = backstory.subject.opening, _as_first_read(thread, backstory, door)
    history, joined = (
        _read(given, door),
        [e.PullJoined(pull)] if (pull := given.subject.pull) and not thread.pull else [],
    )
    if not thread.epics.parent:
        return [replace(history, unusable=""), *joined]
    # Nobody gives a part a go of its own, so a text that cannot be vouched for must not be built.
    unusable = history.unusable or vouching.why_doubted(given.subject.opening, door)
    unusable = unusable or "it holds the ignore word" * is_hushed(opening, door)
    told = "" if unusable else vouching.about_the_opening(thread, opening, door, needs_go=False)
    events = [replace(history, unusable=unusable), *joined]
    return [*events, *_inform(opening, told, vouching.about_the_history(backstory.notes, door))]


def _read(backstory: Backstory, door: Door) -> e.HistoryRead:
    history = tuple(_history(backstory, door))
    # As the edit check left it.
    opening = next((note for note in backstory.notes if note.kind in ("issue", "pull")), backstory.subject.opening)
    unusable = ""
    if not any(message.id == opening.key for message in history):
        unusable = opening.unchecked or _edited_by_a_stranger(opening, door) or "it could not be read"
    is_strangers = unusable and opening.renamed_by and opening.renamed_by.id not in door.authorized
    return e.HistoryRead(history, "" if is_strangers else backstory.subject.opening.title, opening.url, unusable)


def linked(backstory: Backstory, door: Door) -> tuple[list[Message], dict[str, str]]:
    """Another thread, judged as history is. With why each note that is not given is not, by its key."""
    door = replace(door, settings=replace(door.settings, pr_prefix=""))
    ours = {note.key: note for note in backstory.notes if note.author.id == door.me.id and read_marker(note.body)}
    theirs = [note for note in backstory.notes if note.key not in ours]
    # A plan is often what is pointed at. But an agent may have repeated a stranger's words.
    own_door = replace(door, authorized=door.authorized | {door.me.id})
    replies = _history(replace(backstory, notes=[replace(one, untouched=None) for one in ours.values()]), own_door)
    given = [*_history(replace(backstory, notes=theirs), door), *(replace(one, trusted=False) for one in replies)]
    order = {note.key: _order(note) for note in backstory.notes}
    given.sort(key=lambda message: order[message.id])
    keys = {message.id for message in given}
    return given, {note.key: _why_withheld(note, door) for note in backstory.notes if note.key not in keys}


def is_doubted(note: Note, door: Door) -> bool:
    return bool(_why_doubted(note, door))


def _why_doubted(note: Note, door: Door) -> str:
    return note.unchecked or _edited_by_a_stranger(note, door) or vouching.why_doubted(note, door)


def _why_withheld(note: Note, door: Door) -> str:
    if note.author.id not in door.authorized and door.settings.history != "everyone":
        return "its author is not in authorized_authors"
    return _why_doubted(note, door) or "it holds the ignore word, or no text to give"


def _order(note: Note) -> tuple[bool, int, int]:
    return note.kind not in ("issue", "pull"), note.at, note.id


def _history(backstory: Backstory, door: Door) -> Iterable[Message]:
    """History is context: no word in it is acted on."""
    for note in sorted(backstory.notes, key=_order):
        opening = note.kind in ("issue", "pull")
        stranger = note.author.id not in door.authorized
        trusted = not (stranger or _why_doubted(note, door))
        # A stranger's issue is what the authorized person pointed at, so it is given, marked. So is an unvouched one.
        if not (trusted or (opening and (stranger or note.is_unvouched)) or door.settings.history == "everyone"):
            continue
        try:
            message = message_of(note, trusted)
            if backstory.subject.pull or note.place.number != backstory.subject.number:
                message = _addressed(message, door.settings)
            if opening or not (message.is_blank or is_hushed(note, door)):
                yield message
        except Declined:
            continue


def notice(thread: Thread, subject: Subject) -> list[e.Event]:
    """What a change in the state of one of the thread's issues or pull requests means."""
    if not thread.enrolled:
        return []
    changed = subject.pull and thread.pull and subject.number == thread.pull.number and subject.pull != thread.pull
    return [*([e.PullChanged(subject.pull)] if changed and subject.pull else []), *_closing(thread, subject)]


def _closing(thread: Thread, subject: Subject) -> list[e.Event]:
    known = thread.life.closed.get(subject.number)
    if subject.closed_at is None:
        # A lagging read can still show it open.
        return [e.Reopened(subject.number)] if known and subject.updated > known else []
    is_current = thread.pull is not None and thread.pull.number == subject.number
    if known is None or subject.closed_at > known or (subject.merged and is_current and not thread.pulls.merged):
        how: Literal["merged", "fixed", "closed"] = (
            "merged" if subject.merged else "fixed" if subject.is_fixed else "closed"
        )
        return [e.Closed(subject.number, subject.closed_at, how)]
    return []
