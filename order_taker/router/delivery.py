"""How each kind of write is sent, and how it is found again when it may have been."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.context import Context
from order_taker.core import events as e
from order_taker.core.intake import opening
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.machine import MACHINE
from order_taker.core.outcomes import conclude_proposal
from order_taker.core.records import Outgoing
from order_taker.core.steps import epics, pulls
from order_taker.core.steps.proposals import after_asking, after_opening
from order_taker.core.text.marker import disarm, marker_id, read_marker, seal
from order_taker.core.thread import Thread
from order_taker.core.values import (
    Attachment,
    Closing,
    Comment,
    Deletion,
    Edit,
    Key,
    Label,
    Move,
    NewIssue,
    PullRequest,
    Reaction,
    Resolution,
    ReviewPost,
    ReviewRequest,
    Revision,
)
from order_taker.core.wording import pull_text, team
from order_taker.forge.errors import Refused
from order_taker.router import cards, proposals

# How far this machine's clock may be ahead of the forge's.
CLOCK_ERROR = 86_400


@dataclass(frozen=True)
class Delivered:
    events: Callable[[Thread], list[e.Event]]
    source: str = ""
    # What is stored with them, in other streams.
    besides: Callable[[], None] = lambda: None


class Delivery:
    def __init__(self, context: Context, key: Key, item: Outgoing, settings: Repo) -> None:
        self._context, self._key, self._item, self._settings = context, key, item, settings
        self._writer = context.open(key.repo)
        self._marker = marker_id(key.number, item.id, item.queued)
        self._part = marker_id(key.number, 0, item.queued)

    def send(self) -> Delivered:
        match write := self._item.write:
            case Comment():
                text = "\n\n".join(filter(None, (self._naming(write.text), self._writer.in_reply_to(write.place))))
                posted = self._writer.comment(write.place, self._sealed(text))
                return self._posted(write, posted.id, posted.url, posted.at)
            case PullRequest():
                return self._propose(write)
            case Revision():
                return self._revise(write)
            case ReviewRequest():
                refused = proposals.ask_reviewers(self._writer, write)
                reason = self._context.redact("\n".join(dict.fromkeys(refused.values())))
                return Delivered(partial(after_asking, write=self._item.id, refused=list(refused), reason=reason))
            case Deletion():
                self._writer.delete_comment(write.place, write.comment)
            case Label():
                changed = self._writer.label(write)
                return Delivered(lambda _: [e.WriteDone(self._item.id, at=changed)])
            case ReviewPost():
                # Its comments are marked as ours too, but as no write of their own.
                comments = tuple(replace(one, text=self._sealed(one.text, self._part)) for one in write.comments)
                review = self._writer.review(replace(write, text=self._sealed(write.text), comments=comments))
                return self._reviewed(review.id, review.url)
            case NewIssue():
                return self._created(self._writer.open_issue(write.title, self._sealed(write.text)))
            case Move():
                outcome = cards.move(self._context, self._key, self._item.id, write)
                return Delivered(lambda _: outcome)
            case Attachment():
                self._writer.attach(write)
            case Closing():
                self._writer.close(write)
            case Reaction():
                self._writer.react(write)
            case Edit():
                self._writer.edit_comment(write.comment, self._sealed(write.text))
            case Resolution():
                self._writer.resolve(write.place)
        return Delivered(lambda _: [e.WriteDone(self._item.id)])

    def find(self) -> Delivered | None:
        match write := self._item.write:
            case Comment():
                for note in self._writer.posted_at(write.place):
                    if self._is_ours(note):
                        return self._posted(write, note.id, note.url, note.at)
            case ReviewPost():
                for note in self._writer.reviews(write.number):
                    if self._is_ours(note):
                        return self._reviewed(note.id, note.url)
            case NewIssue():
                for issue in self._writer.subjects_since(self._item.queued - CLOCK_ERROR):
                    if self._is_ours(issue.opening):
                        return self._created(issue)
            case PullRequest():
                for pull in self._writer.pulls_from(write.head, write.head_repo):
                    if not pull.closed_at or self._is_ours(pull.opening):
                        return self._proposed(pull)
        return None

    def _naming(self, text: str) -> str:
        people = set(self._settings.authorized_authors) - set(self._settings.review_bots)
        return team.naming(text, self._item.asker) if len(people) > 1 and self._item.asker.lower() in people else text

    def _sealed(self, text: str, marker: str = "") -> str:
        return seal(disarm(self._context.redact(text), self._settings.go_word), marker or self._marker)

    def _is_ours(self, note: Note) -> bool:
        marker = read_marker(note.body)
        return marker is not None and marker.id == self._marker and note.author.id == self._context.account().id

    def _posted(self, write: Comment, comment: int, url: str, at: int) -> Delivered:
        kind = "inline" if write.place.review_thread else "comment"
        return Delivered(lambda _: [e.WriteDone(self._item.id, comment, url, at)], f"{kind}:{comment}")

    def _created(self, issue: Subject) -> Delivered:
        done = e.WriteDone(self._item.id, issue.opening.id, issue.opening.url)
        created = partial(epics.created, settings=self._settings, done=done, number=issue.number, at=issue.opening.at)
        return Delivered(created, f"issue:{issue.opening.id}", partial(self._begin, issue))

    def _begin(self, issue: Subject) -> None:
        store, write = self._context.store, self._item.write
        if isinstance(write, NewIssue) and (order := store.machine().orders.get(write.order)):
            key, machines = Key(self._key.repo, issue.number), self._context.machines()
            made = issue.opening.id, issue.opening.at, issue.opening.url
            store.append(key, opening.begin(store.thread(key), order.given, self._settings, machines, *made))
            store.append(MACHINE, [e.OrderAnswered(order.id, position=store.thread(key).version, number=issue.number)])

    def _reviewed(self, review: int, url: str) -> Delivered:
        return Delivered(lambda _: [e.WriteDone(self._item.id, review, url)], f"review:{review}")

    def _propose(self, write: PullRequest) -> Delivered:
        body = self._sealed(f"{write.text}\n\n{write.footer}")
        try:
            return self._proposed(self._writer.open_pull(write, self._context.redact(write.title), body))
        except Refused as refusal:
            if "already exists" in str(refusal) and (found := self.find()):
                return found
            raise

    def _revise(self, write: Revision) -> Delivered:
        """The forge has no write-if-unchanged, so it is read at the last moment."""
        context, pull = self._context, self._writer.pull(write.number).opening
        written, marker = context.store.thread(self._key).pulls.written or write.wanted, read_marker(pull.body)
        first, _, text = pull.body.partition("\n") if marker else ("", "", pull.body)
        old, new = (replace(one, title=context.redact(one.title)) for one in (written, write.wanted))
        title, revised, kept = pull_text.revised(
            pull.title, text, old, new, lambda part: self._sealed(part).partition("\n")[2]
        )
        fields = {"title": title} if title != pull.title else {}
        if revised != text.replace("\r\n", "\n"):
            # A seal vouches for the whole text, so one that a person broke stays broken.
            fields["body"] = seal(revised, marker.id) if marker and marker.intact else f"{first}\n{revised}".lstrip()
        if fields:
            self._writer.edit_pull(write.number, fields)
        return Delivered(partial(pulls.revised, done=e.WriteDone(self._item.id), write=write, kept=kept))

    def _proposed(self, pull: Subject) -> Delivered:
        done = e.WriteDone(self._item.id, pull.opening.id, pull.opening.url)
        ours = self._is_ours(pull.opening)
        joined = partial(conclude_proposal, done=done, pull=pull.as_pull, carries_text=ours)
        settled = partial(
            after_opening,
            write=self._item.id,
            pull=pull.as_pull,
            is_draft=bool(pull.draft),
            forge=self._settings.forge.title,
        )
        return Delivered(lambda thread: [*joined(thread), *(settled(thread) if ours else [])])
