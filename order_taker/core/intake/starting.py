"""What starts a thread, and what counts as a go. Code decides both, never the model."""

import re
import unicodedata

from order_taker.config import Settings
from order_taker.config.settings import LabelStart
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.states import BY_LABEL
from order_taker.core.text.words import runs_on, said
from order_taker.core.thread import Thread

# What people put beside a phrase without changing its meaning. Any other symbol may turn it round.
CHEERS = re.compile(
    r"[👍👌👏🙌🙏✅✔🚀🚢🎉✨💯🔥❤🙂😊😀🏻-🏿\ufe0f]|:(?:\+1|thumbsup|shipit|rocket|tada|white_check_mark):"
    r"|(?i:\bthank(?:s| you)\b)"
)
QUOTED_OR_CODE = re.compile(r"^\s*>|^ {4}|[`<]|~~", re.MULTILINE)


def start_labels(settings: Settings) -> set[str]:
    return {entry.label.casefold() for entry in settings.start_on if isinstance(entry, LabelStart)}


def is_approval(note: Note, settings: Settings) -> bool:
    return note.kind == "labeled" and note.title.casefold() == settings.labels.approved.casefold()


def why_not_start(note: Note, text: str, subject: Subject, settings: Settings, me: str) -> str:
    """Empty when the note starts a thread. Its author's authority was settled before, and nothing here adds to it."""
    if not _triggers(note, text, settings, me):
        return "nothing in start_on applies to it"
    return why_excluded(subject, settings)


def is_handed_over(subject: Subject, settings: Settings, me: str) -> bool:
    """It is assigned or labelled for us already, perhaps since before anyone was watching."""
    is_assigned = "assigned" in settings.start_on and me.casefold() in subject.assignees
    return not subject.closed_at and (is_assigned or bool(start_labels(settings) & subject.labels))


def _triggers(note: Note, text: str, settings: Settings, me: str) -> bool:
    start_on = settings.start_on
    match note.kind:
        case "assigned":
            return "assigned" in start_on
        case "labeled":
            return note.title.casefold() in start_labels(settings) or (
                is_approval(note, settings) and "opened" in start_on
            )
    if "mention" in start_on and said(note.body, text, f"@{me.removesuffix('[bot]')}"):
        return True
    return ("pull_request" if note.kind == "pull" else "opened") in start_on


def why_excluded(subject: Subject, settings: Settings) -> str:
    """An issue has no base branch and is no draft, so it fails either condition."""
    only_if, pull = settings.only_if, subject.pull
    bases = [only_if.base_branch] if isinstance(only_if.base_branch, str) else only_if.base_branch
    authors = {author.removeprefix("@").lower() for author in only_if.authors}
    failed = {
        "labels": not {label.casefold() for label in only_if.labels} <= subject.labels,
        "authors": bool(authors) and subject.opening.author.login.lower() not in authors,
        "base_branch": bool(bases) and not (pull and bases and pull.base in bases),
        "draft": only_if.draft is not None and subject.draft is not only_if.draft,
    }
    return next((f"only_if.{name} does not hold" for name, fails in failed.items() if fails), "")


def how_approved(thread: Thread, note: Note, text: str, settings: Settings, me: str = "") -> str:
    """Three spellings of one event. Empty when the note is none of them."""
    if note.kind in ("assigned", "labeled"):
        return BY_LABEL if is_approval(note, settings) else ""
    if said(note.body, text, settings.go_word):
        return "the go word"
    if me:
        text = re.sub(rf"(?i)@{re.escape(me.removesuffix('[bot]'))}(?![\w-])", "", text)
    phrases = set(map(_bare, settings.approval_phrases)) - {""}
    is_phrase = not QUOTED_OR_CODE.search(text) and bool({_bare(text), _bare(CHEERS.sub("", text))} & phrases)
    return "an approval phrase" if is_phrase and note.kind == "comment" and _plan_waits(thread, note) else ""


def is_courtesy(text: str, settings: Settings) -> bool:
    """It asks for nothing."""
    return _bare(CHEERS.sub("", text)) in {"", "lgtm", *map(_bare, settings.approval_phrases)} and "?" not in text


def _bare(text: str) -> str:
    return "".join(char for char in text.casefold() if unicodedata.category(char)[0] not in "PZC")


def _plan_waits(thread: Thread, note: Note) -> bool:
    """Comment ids rise with time, so this one was written with the plan there to read."""
    posted = not any(item.write.urgent for item in thread.outbox.waiting) and note.id > thread.conversation.plan_id > 0
    # On a pull request, or on what is closed, the same words are about the code.
    on_the_issue = note.place.number == thread.number and not (thread.is_pull or thread.number in thread.life.closed)
    return thread.phase == "planning" and thread.needs_you and not thread.life.trouble and posted and on_the_issue


def is_about_an_old_plan(thread: Thread, note: Note) -> bool:
    """Whether a go was given with one plan there to read, and another was posted later or is on its way."""
    talk = thread.conversation
    if thread.stage != "plan" or thread.epic or not talk.plans:
        return False
    # What waits for the agent would go to the work with the go word. A label or a card says nothing of it.
    if (thread.run and thread.run.stage == "plan" and not thread.run.stopping) or (thread.queued and not note.body):
        return True
    is_earlier = 0 < note.id < talk.plan_id if note.kind == "comment" else note.at < talk.planned_at
    return talk.plans > 1 and (talk.plan_id < 0 or (talk.plan_id > 0 and is_earlier))


def is_only(text: str, word: str) -> bool:
    return _bare(CHEERS.sub("", text)) == _bare(word)


def without_prefix(text: str, settings: Settings) -> str | None:
    """None when a comment on a pull request is not meant for the agent."""
    prefix, bare = settings.pr_prefix, text.lstrip()
    ends_a_word = not (prefix[-1:].isalnum() and runs_on(prefix, bare[len(prefix) : len(prefix) + 1]))
    return bare[len(prefix) :].lstrip() if bare[: len(prefix)].casefold() == prefix.casefold() and ends_a_word else None
