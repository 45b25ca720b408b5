"""One thread as its page tells it: what was said and done, and the work that came of it."""

import re
from typing import NamedTuple

from order_taker.core import events as e
from order_taker.core.digests.receipts import Receipt, receipts
from order_taker.core.values import Candidate, Comment, Key, PullRequest
from order_taker.views.backend import Backend
from order_taker.views.gate_results import GateResult, gate_results
from order_taker.views.overview import Listed
from order_taker.views.timeline import Moment, is_routine, timeline

# It is markup for GitHub, and the page has the same facts.
SIGNATURE = re.compile(r"\s*<sub>[^<\n]{1,300}</sub>\Z")
RUN_NAME = re.compile(r" \(\d{8}T\d{6}Z-\d+\)\Z")


class Told(NamedTuple):
    at: str
    # "person", "daemon", or nothing for a step that is not speech.
    voice: str
    summary: str
    text: str = ""
    url: str = ""


class Story(NamedTuple):
    # The newest first.
    moments: list[Told]
    receipt: Receipt | None
    gates: list[GateResult]
    # An epic's, in their order, once each has its issue.
    parts: list[Listed]

    @property
    def last_word(self) -> Told | None:
        return next((told for told in self.moments if told.voice), None)

    @property
    def candidate(self) -> Candidate | None:
        return Candidate(self.receipt.base, self.receipt.head) if self.receipt else None


def story(backend: Backend, listed: Listed) -> Story:
    thread = listed.thread
    # No later than the thread, so that its buttons and the work shown beside them are about the same commit.
    entries = backend.store.entries(thread.key)[: thread.version]
    told = [_told(moment) for moment in timeline(entries, backend.forge) if not is_routine(moment)]
    receipt = next(reversed(receipts(thread.key, listed.ref, entries)), None)
    numbers = [part.number for part in thread.epic.parts if part.number] if thread.epic else []
    parts = [Listed(listed.repo, backend.store.thread(Key(thread.key.repo, number))) for number in numbers]
    return Story(told[::-1], receipt, gate_results(thread, receipt, entries) if receipt else [], parts)


def _told(moment: Moment) -> Told:
    told = Told(moment.at or "", "", RUN_NAME.sub("", moment.summary), moment.text)
    match moment.event:
        case e.MessageAccepted() | e.MessageNoted():
            return told._replace(voice="person")
        case e.WriteQueued(write=Comment() | PullRequest()):
            return told._replace(voice="daemon", text=SIGNATURE.sub("", moment.text))
        case e.WriteDone(url=url):
            return told._replace(text="", url=url)
    return told
