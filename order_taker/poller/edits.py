"""Notices that a listed text is not the one that was heard, and asks who changed it."""

from functools import cache

import structlog

from order_taker.core.intake import edits
from order_taker.core.intake.activity import Note
from order_taker.core.intake.door import Door
from order_taker.core.thread import Thread
from order_taker.forge.errors import Refused
from order_taker.forge.values import GONE
from order_taker.poller.survey import Survey
from order_taker.store.log import Store

log = structlog.get_logger()


class Edits:
    def __init__(self, store: Store, door: Door, survey: Survey) -> None:
        self._store, self._door, self._survey = store, door, survey
        self._checked: list[Note] = []

    def prepare(self) -> None:
        """What cannot be checked now waits in the cursor, and holds back no new comment."""
        survey, cursor, thread = self._survey, self._survey.feeds.cursor, cache(self._thread)
        listed = [*cursor.edits, *survey.notes.values(), *(subject.opening for subject in survey.subjects.values())]
        latest = {(note.place.number, note.origin): note for note in listed if note.maybe_edited}
        cursor.edits = [note for note in latest.values() if edits.has_changed(thread(note.place.number), note)]
        if cursor.edits and survey.routes.attempt("who edited what was said", self._check):
            cursor.edits = []

    def _check(self) -> None:
        changed = self._survey.feeds.cursor.edits
        try:
            self._checked = self._survey.reader.with_editors(changed)
        except Refused as refusal:
            # It may pass, so the same text is looked at again when it is next listed.
            log.warning("could not check an edit", repo=self._survey.repo.name, error=str(refusal))

    def commit(self) -> None:
        """Call inside the transaction that saves the cursor."""
        for note in self._checked:
            thread = self._thread(note.place.number)
            try:
                events = (
                    []
                    if note.unchecked == GONE
                    else edits.hear(thread, note, self._door, self._store.entries(thread.key))
                )
            except Exception:
                log.exception("could not read an edit", url=note.url)
                continue
            self._store.append(thread.key, events)

    def _thread(self, number: int) -> Thread:
        return self._store.thread(self._store.owner(self._survey.repo.id, number))
