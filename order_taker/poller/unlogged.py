"""Notices in one poll that the log is behind the forge, and brings each thread up to it."""

from collections import defaultdict
from collections.abc import Iterable

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake import unlogged
from order_taker.core.intake.activity import Note
from order_taker.core.text.marker import in_flight, is_logged
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.forge.errors import Outage, Refused
from order_taker.poller.survey import COMMENTS, ISSUES, PULLS, Survey


class Unlogged:
    def __init__(self, context: Context, settings: Repo, survey: Survey) -> None:
        self._context, self._store, self._settings, self._survey = context, context.store, settings, survey
        # By thread: what the log lacks, and what was done about it.
        self._found: defaultdict[Key, list[Note]] = defaultdict(list)
        self._progress: defaultdict[Key, unlogged.Progress] = defaultdict(unlogged.Progress)
        # Those whose turn has come, and whose thread has yet to be enrolled.
        self._due: list[tuple[Key, Note]] = []

    def claimant(self, note: Note) -> Key | None:
        """The thread that this names as its writer, if the log does not know that it was."""
        if not (marker := unlogged.own_marker(note, self._context.account())) or self._store.seen(note.key):
            return None
        key = Key(self._survey.repo.id, marker.number)
        if note.kind == "pull" and note.place.number in self._store.thread(key).pulls.numbers:
            return None
        return None if is_logged(marker, self._store.latest(key, marker.write - 1)[1]) else key

    def writer(self, note: Note) -> Key | None:
        """The same, if it stands where that thread writes."""
        if not (key := self.claimant(note)):
            return None
        place = note.place.number
        if unlogged.is_from_branch_of(self._survey.subjects.get(place), self._store.thread(key), self._settings):
            return key
        return key if note.kind not in ("issue", "pull") and self._store.owner(key.repo, place) == key else None

    def ties(self, notes: Iterable[Note]) -> dict[int, int]:
        """The numbers that these show to belong with another thread, each with that thread's."""
        return {note.place.number: key.number for note in notes if note.kind == "pull" and (key := self.claimant(note))}

    def read_unlisted(self, thread: Thread, number: int, listed: list[Note]) -> list[Note]:
        """Read by its number what may hold a write of ours, and what the repo's lists have not shown."""
        survey, notes = self._survey, list[Note]()
        subject = survey.subjects.get(number)
        is_pull = thread.is_pull or number != thread.number or bool(subject and subject.opening.kind == "pull")
        try:
            # The list of issues names no pull request's branch.
            if is_pull and subject and not subject.pull and self.claimant(subject.opening):
                survey.subjects[number] = survey.reader.pull(number)
            if self._context.is_unchecked(thread.key):
                notes += survey.reader.comments(number) if COMMENTS not in survey.listed else []
                if is_pull and unlogged.awaits_review(
                    thread, [one for one in listed + notes if not self.claimant(one)]
                ):
                    notes += survey.reader.reviews(number)
        except Refused as refusal:
            # Only what is gone is known to hold nothing.
            if not refusal.is_missing:
                raise Outage(str(refusal)) from None
        survey.notes = {note.key: note for note in notes} | survey.notes
        return notes

    def require_lists(self, notes: list[Note]) -> None:
        """A thread that is behind may have opened a pull request, which either of two lists would show."""
        if not self._survey.listed & {ISSUES, PULLS} and any(map(self.writer, notes)):
            forge = self._settings.forge.title
            raise Outage(f"Its log is behind {forge}, and waits for the list of issues or of pull requests")

    def begin(self, notes: list[Note]) -> None:
        """Call in the poll's transaction, with the notes as their edit check left them, before any is heard."""
        for note in notes:
            if key := self.writer(note):
                self._found[key].append(note)
        for key, found in self._found.items():
            thread, progress = self._store.thread(key), self._progress[key]
            is_idle = self._context.is_unchecked(key) and not any(map(self._is_rivals, found))
            if answers := unlogged.answers_found(thread, found, is_idle):
                progress.earlier = [one for one in unlogged.unanswered(thread) if one.id in answers.messages]
                progress.dropped = answers.overtaken and thread.busy
                self._store.append(key, [answers])
        # A write that the log has yet to try, and the forge has already, is looked for instead of made.
        for note in self._survey.notes.values():
            if marker := unlogged.own_marker(note, self._context.account()):
                thread = self._store.thread(Key(self._survey.repo.id, marker.number))
                if (item := in_flight(marker, thread)) and not item.in_doubt:
                    self._store.append(thread.key, [e.WriteAttempted(item.id)])

    def replay(self, note: Note) -> None:
        """Call as each note's turn comes. What one of ours did is done in the log, once its thread is enrolled."""
        self._due += [(key, note) for key, found in self._found.items() if note in found and not self._is_rivals(note)]
        self._replay_due()

    def _replay_due(self) -> None:
        due, self._due = self._due, []
        for key, note in due:
            if not self._store.thread(key).enrolled:
                self._due.append((key, note))
            elif note.kind == "pull" and (pull := self._survey.subjects[note.place.number].pull):
                self._progress[key].joined = pull
                self._store.append(key, [e.PullJoined(pull)])

    def judge(self, thread: Thread, note: Note, events: list[e.Event]) -> list[e.Event]:
        """What is to be stored of the events that intake made of a note."""
        left = unlogged.as_answered(thread, note, events, self._found.get(thread.key, ()))
        if left is None:
            return events
        if not isinstance(events[0], e.MessageDeclined):
            self._progress[thread.key].taken.append(note)
        return left

    def end(self) -> None:
        self._replay_due()
        for key, progress in self._progress.items():
            self._store.append(key, unlogged.tell(self._store.thread(key), progress))
        if rivals := [note for found in self._found.values() for note in found if self._is_rivals(note)]:
            name = self._settings.name
            self._context.report(
                f"rival:{name}",
                f"Another order_taker, with a store of its own, is answering in {name}: it wrote {rivals[-1].url}. "
                "Stop one of the two. A restart clears this notice.",
            )

    def _is_rivals(self, note: Note) -> bool:
        """A backup is restored while no daemon runs, so what was written since this one started is another's."""
        return 0 < self._context.listening_since < note.at
