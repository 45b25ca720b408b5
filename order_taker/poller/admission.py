"""Takes what a survey found through intake: first reading what intake needs to know, then in one transaction."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import chain

import structlog
from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.branches import is_from_workspace, issue_of
from order_taker.core.intake import hearing, withdrawing
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.intake.door import door_of
from order_taker.core.intake.hearing import CLOSING_SECONDS, Backstory
from order_taker.core.intake.starting import is_approval, start_labels
from order_taker.core.intake.unlogged import Unchecked
from order_taker.core.steps.labels import is_our_labelling, notice_labels
from order_taker.core.steps.reviews import notice_push
from order_taker.core.text.marker import in_flight, read_marker, repeated
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.forge.errors import Refused
from order_taker.forge.values import GONE
from order_taker.poller.edits import Edits
from order_taker.poller.survey import COMMENTS, Survey
from order_taker.poller.unlogged import Unlogged
from order_taker.store.orders import ready_on, waiting_on

# A new issue can answer 404 for a moment, so a refusal is believed only when it is repeated.
MAX_REFUSALS = 5
ACTS_LAG = 120
# Private: set for the daemon of `demo --on` alone.
DEMO_SEAL = "ORDER_TAKER_DEMO_SEAL"
log = structlog.get_logger()


class Admission:
    def __init__(self, context: Context, settings: Repo, survey: Survey) -> None:
        self._context, self._store, self._survey = context, context.store, survey
        self._repo, self._refusals, self._postponed = survey.repo, survey.routes.refusals, survey.feeds.cursor.postponed
        self._door = door_of(settings, context.config.file, context.store.machine(), context.account())
        self._door = replace(self._door, demo=context.environ.get(DEMO_SEAL, ""), machines=context.machines())
        self._backstories: dict[int, Backstory] = {}
        self._unlogged = Unlogged(context, settings, survey)
        self._notes: list[Note] = []
        self._edits = Edits(self._store, self._door, survey)
        self._ties: dict[int, int] = {}
        self._handed_at: dict[int, int] = {}
        self._judged: set[int] = set()
        self._unjudged: set[int] = set()
        self._unreadable: list[int] = []
        self._reviews: dict[int, list[Note]] = {}

    def prepare(self, wanted: list[int]) -> None:
        """`wanted` are the threads to look at though nothing new is listed for them."""
        by_number: dict[int, list[Note]] = defaultdict(list, {number: [] for number in wanted})
        subjects = self._survey.subjects.values()
        for note in chain(self._survey.notes.values(), (one.opening for one in subjects if _is_stub(one.opening))):
            if self._is_new(note):
                by_number[note.place.number].append(note)
        for subject in subjects:
            if (subject.updated >= self._survey.horizon and self._acts_wanted(subject)) or self._is_closing_to_read(
                subject
            ):
                by_number.setdefault(subject.number, [])
        self._ties = self._unlogged.ties(chain(*self._postponed.values(), *by_number.values()))
        families: defaultdict[int, dict[int, list[Note]]] = defaultdict(dict)
        for number in {**self._postponed, **by_number}:
            kin = self._kin(number)
            families[kin[-1]] |= {one: by_number[one] for one in reversed(kin)}
        for head, family in families.items():
            self._prepare_family(head, family)
        self._edits.prepare()

    def _kin(self, number: int) -> list[int]:
        """What has to be heard together with this number, while the log may be behind. The last heads them all."""
        kin, thread = [number], self._thread(number)
        if self._context.is_unchecked(thread.key):
            kin += reversed(thread.numbers)
        while (head := self._ties.get(kin[-1])) and head not in kin:
            kin.append(head)
        return kin

    @property
    def unchecked(self) -> Unchecked:
        """What is left of them, once this is committed."""
        read, unread = ({self._thread(number).number for number in some} for some in (self._judged, self._unjudged))
        return self._context.unchecked_in(self._repo.id).after(read, unread, COMMENTS in self._survey.listed)

    @property
    def complete(self) -> bool:
        return not self._postponed

    @property
    def read_history(self) -> bool:
        return bool(self._backstories or self._unreadable)

    @property
    def _hears_pulls(self) -> bool:
        return any(start in self._door.settings.start_on for start in ("pull_request", "mention"))

    def _thread(self, number: int) -> Thread:
        return self._store.thread(self._store.owner(self._repo.id, number))

    def _is_new(self, note: Note) -> bool:
        baseline = self._repo.baseline
        since = {"issue": baseline.issues, "comment": baseline.comments, "inline": baseline.review_comments}
        # A card that is in Ready is waiting to be taken, however long ago it was put there.
        if note.kind != "moved" and note.at < since.get(note.kind, baseline.reviews):
            return False
        if note.kind == "pull" and self._unlogged.claimant(note):
            return True
        if note.kind == "pull" and not (note.id and self._hears_pulls and not self._thread(note.place.number).enrolled):
            return False
        if self._is_early_draft(note) and self._store.seen(f"early:{note.key}"):
            return False
        # The forge wraps every lone inline comment in a review that says nothing.
        if (note.kind == "review" and not note.body.strip()) or self._store.seen(note.key):
            return False
        marker = read_marker(note.body)
        is_sending = marker and in_flight(marker, self._store.thread(Key(self._repo.id, marker.number)))
        return not (is_sending and note.author.id == self._context.account().id)

    def _prepare_family(self, head: int, listed: dict[int, list[Note]]) -> None:
        """What cannot be judged now waits in the cursor, with its kin, and so does all that is said there after it."""
        stale = {number for number in listed if number in self._postponed}
        # What the log lacks can be taken up only by a thread that is enrolled.
        stale |= {number for number in self._ties.values() if number in listed and not self._thread(number).enrolled}
        family = {number: self._with_postponed(number, notes) for number, notes in listed.items()}
        self._survey.routes.attempt(f"#{head}", partial(self._judge_family, family, stale))
        if head in self._judged:
            return
        self._postponed |= family
        self._unjudged.update(family)
        for number in family:
            # A closing must not be noticed ahead of the merge that caused it.
            if (subject := self._survey.subjects.get(number)) and (
                len(family) > 1 or self._is_closing_to_read(subject)
            ):
                del self._survey.subjects[number]

    def _with_postponed(self, number: int, listed: list[Note]) -> list[Note]:
        # It may be edited or deleted while it waits.
        earlier = {one.key: replace(one, maybe_edited=True) for one in self._postponed.pop(number, [])}
        notes = earlier | _by_key(listed)
        self._survey.notes = notes | self._survey.notes
        return list(filter(self._is_new, notes.values()))

    def _judge_family(self, family: dict[int, list[Note]], stale: set[int]) -> None:
        # A take that was ordered first says how its issue is heard: as a dry run, perhaps.
        waiting = (one for number in family for one in ready_on(self._store, self._thread(number).key))
        if any(order.given.kind == "take" for order in waiting):
            return
        judged: list[Note] = []
        for number, notes in family.items():
            if (investigated := self._judge(number, notes, number in stale)) is None:
                return
            judged += investigated
        if any(self._context.is_unchecked(self._thread(number).key) for number in family):
            self._unlogged.require_lists(judged)
        self._notes += judged
        self._judged.update(family)
        for number in family:
            del self._refusals[number]

    def _judge(self, number: int, notes: list[Note], is_stale: bool) -> list[Note] | None:
        """None if they have to wait."""
        notes = [note for note in notes if not _is_stub(note)]
        try:
            if is_stale:
                self._survey.resume(number)
            unlisted = self._unlogged.read_unlisted(self._thread(number), number, notes)
            if (is_stale or number in self._ties) and (subject := self._survey.subjects.get(number)):
                unlisted += [] if _is_stub(subject.opening) else [subject.opening]
            notes = list((_by_key(list(filter(self._is_new, unlisted))) | _by_key(notes)).values())
            investigated = self._investigate(number, notes)
        except Refused as refusal:
            self._refusals[number] += 1
            if self._refusals[number] < MAX_REFUSALS:
                raise
            log.warning("could not read a thread", repo=self._repo.name, number=number, error=str(refusal))
            self._unreadable.append(number)
            investigated = [replace(note, unchecked=f"it could not be checked ({refusal})") for note in notes]
        if any(note.unchecked == GONE for note in investigated or ()):
            # GraphQL can lag behind the lists.
            self._refusals[number] += 1
            if self._refusals[number] < MAX_REFUSALS:
                return None
        if (subject := self._survey.subjects.get(number)) and (pull := self._pull_to_read(subject)):
            with suppress(Refused):
                self._survey.add(self._survey.reader.pull(pull))
        if subject and self._may_be_fixed(subject):
            self._survey.subjects[number] = replace(subject, is_fixed=self._survey.reader.is_fixed(subject))
        return investigated

    def _investigate(self, number: int, notes: list[Note]) -> list[Note] | None:
        """Strangers' notes cost no request: they are declined as they are."""
        reader, thread = self._survey.reader, self._thread(number)
        acts, lagging = self._acts(number)
        # A new issue waits for its label's event, or it would be planned when that says to work.
        if lagging and not thread.enrolled:
            return None
        if lagging:
            self._postponed[number] = []
        notes = notes + acts
        if any(note.commit and note.author.id in self._door.bots for note in notes) and thread.live:
            head = reader.pull(number).head
            notes = [replace(note, outdated=note.commit != head) for note in notes]
        # Whatever their times say, since an edit can come in the second of the writing.
        marked = reader.with_editors([replace(one, maybe_edited=True) for one in notes if self._unlogged.writer(one)])
        notes = list((_by_key(notes) | _by_key(marked)).values())
        if not any(map(self._may_speak, notes)) and (thread.conversation.has_history or not thread.enrolled):
            return notes
        if not (thread.live and thread.conversation.has_history):
            # Whether it was just closed, or just opened, may not have reached the lists yet.
            is_opening = any(note.kind == "issue" for note in notes)
            subject = self._survey.subjects[number] if is_opening else reader.subject(number)
            self._survey.add(subject)
            if subject.opening.key not in {note.key for note in notes} and self._is_new(subject.opening):
                notes = [subject.opening, *notes]
            thread = self._adopter(subject) or thread
            if not thread.conversation.has_history:
                self._backstories[thread.number] = self._backstory(thread, subject, notes)
        return reader.with_editors([note for note in notes if self._may_speak(note)]) + [
            note for note in notes if not self._may_speak(note)
        ]

    def _may_speak(self, note: Note) -> bool:
        return note.author.id in self._door.authorized or (note.author.id in self._door.bots and bool(note.commit))

    def _acts_wanted(self, subject: Subject) -> set[tuple[str, str]]:
        """The assignment and the labels on it that would mean something, if the right person put them there."""
        settings, thread, me = self._door.settings, self._thread(subject.number), self._door.me.login.casefold()
        if subject.closed_at:
            return set()
        # What comes too late to matter is heard too, and declined, or it would revive the thread once that ends.
        touched = subject.number in self._survey.touched
        labels = start_labels(settings) if touched or not thread.live else set()
        labels |= {settings.labels.approved.casefold()} if touched or not thread.approved else set()
        assigned = (touched or not thread.live) and "assigned" in settings.start_on and me in subject.assignees
        wanted = {("labeled", name) for name in labels & subject.labels} | ({("assigned", me)} if assigned else set())
        return wanted | withdrawing.removals_wanted(thread, subject, settings, me)

    def _acts(self, number: int) -> tuple[list[Note], bool]:
        """A list says that a label is on. Only the issue's events say who put it there, and they may be lagging."""
        subject = self._survey.subjects.get(number)
        if not subject or not (wanted := self._acts_wanted(subject)):
            return [], False
        last = {
            (note.kind.removeprefix("un"), note.title.casefold()): note for note in self._survey.reader.acts(subject)
        }
        latest = {(note.kind, name): note for (_, name), note in last.items()}
        self._handed_at[number] = max((note.at for key, note in latest.items() if key in wanted), default=0)
        acts = [
            note for key, note in latest.items() if key in wanted and self._is_new(note) and not self._is_ours(note)
        ]
        return acts, bool(wanted - latest.keys()) and subject.updated > self._survey.feeds.time - ACTS_LAG

    def _is_ours(self, act: Note) -> bool:
        return act.author.id == self._door.me.id and is_our_labelling(act, self._thread(act.place.number))

    def _backstory(self, thread: Thread, subject: Subject, new: list[Note]) -> Backstory:
        reader = self._survey.reader
        if subject.number != thread.number:
            subject = reader.subject(thread.number)
        notes = [subject.opening]
        if not (new and all(note.kind == "issue" for note in new)):
            notes += reader.comments(subject.number)
        if subject.pull:
            notes += reader.reviews(subject.number)
        if thread.pull and thread.pull.number != subject.number:
            self._survey.add(reader.pull(thread.pull.number))
            notes += reader.comments(thread.pull.number) + reader.reviews(thread.pull.number)
        # What is new arrives as a message, now or when the lists catch up. An opening may be declined, so it stays.
        earlier = [
            note for note in notes if note is subject.opening or not (self._may_speak(note) and self._is_new(note))
        ]
        ours = reader.with_editors([note for note in earlier if self._may_speak(note)])
        others = [note for note in earlier if not self._may_speak(note)]
        return Backstory(subject, ours + others, self._handed_at.get(subject.number, 0))

    def _adopter(self, subject: Subject) -> Thread | None:
        """The thread whose branch a pull request is from: ours before its opening was recorded, or a person's."""
        pull, author = subject.pull, subject.opening.author.id
        if not (pull and not subject.closed_at and (number := issue_of(pull.head))):
            return None
        thread = self._store.thread(Key(self._repo.id, number))
        trusted = author in self._door.authorized or author == self._context.account().id
        waiting = is_from_workspace(pull, thread) and not thread.pull
        return thread if trusted and waiting else None

    def _is_closing_to_read(self, subject: Subject) -> bool:
        return bool(self._pull_to_read(subject)) or self._may_be_fixed(subject)

    def _may_be_fixed(self, subject: Subject) -> bool:
        """Only a card and an epic tell an issue that someone else's work closed from one that was given up."""
        if not subject.closed_at or subject.opening.kind != "issue":
            return False
        thread = self._thread(subject.number)
        is_news = thread.enrolled and subject.closed_at > thread.life.closed.get(subject.number, 0)
        ours = thread.pull and self._survey.subjects.get(thread.pull.number)
        is_merged = thread.pulls.merged or bool(ours and ours.merged)
        return is_news and not is_merged and bool(thread.epics.parent or self._context.config.file.board)

    def _pull_to_read(self, subject: Subject) -> int:
        """An issue's closing can show before the merge that caused it, and the janitor must know of the merge."""
        if not subject.closed_at:
            return 0
        thread = self._thread(subject.number)
        pull = thread.open_pull.number if thread.open_pull else 0
        return pull if pull != subject.number and subject.number not in thread.life.closed else 0

    def commit(self) -> None:
        """Call inside the transaction that saves the cursor."""
        subjects = list(self._survey.subjects.values())
        self._unlogged.begin(self._notes)
        for note in (self._survey.notes | _by_key(self._notes)).values():
            if note.review:
                self._reviews.setdefault(note.review, []).append(note)
        for subject in subjects:
            if subject.pull and (thread := self._adopter(subject)):
                self._store.append(thread.key, [e.PullJoined(subject.pull)])
        for number in [*self._backstories, *self._unreadable]:
            catch_up = partial(hearing.catch_up, backstory=self._backstories.get(number), door=self._door)
            self._store.change(Key(self._repo.id, number), catch_up)
        self._edits.commit()
        items: list[Subject | Note] = [*subjects, *self._notes]
        # An approval goes last, so that a label added a moment before the assignment still counts.
        for item in sorted(
            items, key=lambda item: (isinstance(item, Note) and self._is_early_approval(item), _order(item))
        ):
            if isinstance(item, Note):
                self._unlogged.replay(item)
                self._hear(item)
            else:
                self._notice(item)
        self._unlogged.end()
        # Again, for threads that were enrolled after their closing's turn.
        for subject in subjects:
            if subject.closed_at:
                self._notice(subject)
            elif subject.number in self._survey.touched or subject.number in self._backstories:
                thread, is_new = self._thread(subject.number), subject.number in self._backstories
                self._store.append(thread.key, withdrawing.notice_triggers(thread, subject, self._door, is_new))
        for closing in self._survey.vanished:
            thread = self._thread(closing.number)
            self._store.append(thread.key, [closing] if thread.live else [])

    def _is_early_approval(self, note: Note) -> bool:
        return is_approval(note, self._door.settings) and not self._thread(note.place.number).enrolled

    def _is_early_draft(self, note: Note) -> bool:
        subject = self._survey.subjects.get(note.place.number)
        return note.kind == "pull" and bool(subject and subject.draft) and self._door.settings.only_if.draft is False

    def _notice(self, subject: Subject) -> None:
        self._store.change(self._store.owner(self._repo.id, subject.number), partial(hearing.notice, subject=subject))
        thread = self._thread(subject.number)
        self._store.append(thread.key, notice_labels(thread, subject, self._door.settings))
        self._store.append(thread.key, notice_push(thread, subject, self._door.settings, self._door.authorized))

    def _hear(self, note: Note) -> None:
        thread = self._thread(note.place.number)
        events: list[e.Event] = []
        if waiting_on(self._store, thread.key) and not thread.enrolled:
            # It was ordered while this poll was reading.
            self._postponed.setdefault(note.place.number, []).append(note)
            return
        if note.author.id == self._context.account().id and (marker := read_marker(note.body)):
            events = repeated(note, *self._store.latest(Key(self._repo.id, marker.number), marker.write - 1))
        review = [one for one in self._reviews.get(note.review, ()) if one.key != note.key]
        backstory = self._backstories.get(thread.number)
        try:
            events = events or self._unlogged.judge(
                thread, note, hearing.hear(thread, note, self._door, backstory, review)
            )
        except Exception as error:
            log.exception("could not read a comment", url=note.url)
            events = [e.MessageDeclined(note.author.login, note.url, f"it could not be read ({type(error).__name__})")]
        passed_over = self._may_speak(note) and isinstance(events[0], e.MessageDeclined)
        if passed_over and backstory and note.kind in ("comment", "review", "inline"):
            # It is history to whatever starts the thread later in this poll.
            backstory.notes.append(note)
        # An approval is judged again when something starts the thread, and a draft when it is ready.
        early = passed_over and (self._is_early_approval(note) or self._is_early_draft(note))
        self._store.append(thread.key, events, source=f"early:{note.key}" if early else note.key)
        if events and isinstance(declined := events[0], e.MessageDeclined) and not early:
            ref = f"{self._door.settings.name}#{thread.number}"
            log.info("declined", thread=ref, author=declined.author, reason=declined.reason)


def _is_stub(note: Note) -> bool:
    """A pull request's opening as the list of issues has it, which is never heard."""
    return note.kind == "pull" and not note.id


def _by_key(notes: list[Note]) -> dict[str, Note]:
    return {note.key: note for note in notes}


def _order(item: Subject | Note) -> tuple[float, bool, int]:
    """By the forge's time, with a closing ahead of the comment that came with it."""
    if isinstance(item, Subject):
        return (item.closed_at or 0) - CLOSING_SECONDS - 0.5, False, item.number
    return item.at, item.kind not in ("issue", "pull"), item.id
