"""Reads one issue, pull request, comment or job for a turn. Nothing that it finds becomes an event."""

from typing import NamedTuple

from msgspec.structs import replace

from order_taker.context import Context
from order_taker.core.intake import hearing
from order_taker.core.intake.activity import Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.text import job_logs
from order_taker.core.text.characters import INVISIBLE, SMUGGLED
from order_taker.core.text.references import Reference
from order_taker.core.values import AgentFile, Message
from order_taker.forge.api import Checks, Reader
from order_taker.forge.downloads import Unavailable
from order_taker.forge.errors import ForgeError, Refused
from order_taker.forge.values import RED
from order_taker.prompts.building import Linked
from order_taker.router.attachments import MAX_BYTES, text_file
from order_taker.router.linked_repos import Repos

# In characters, of one link: what people wrote, and its diff or log.
MAX_TEXT, MAX_OUTPUT = 30_000, 20_000
# Of one body or comment, so that an opening text always leaves room for the comment that was linked.
MAX_ONE = 12_000
MAX_JOB_NAME, MAX_LISTED = 200, 500
ANCHORS = {"comment": "issuecomment-", "inline": "discussion_r", "review": "pullrequestreview-"}


class Found(NamedTuple):
    link: Linked
    # A diff or a log that is too long for the prompt.
    files: list[AgentFile]
    # What of it was not read.
    gaps: list[str]


def name_of(reference: Reference) -> str:
    match reference.kind:
        case "job" | "run":
            return f"{reference.kind} {reference.id} of {reference.repo}"
        case "thread":
            return f"{reference.repo}#{reference.number}"
    return f"{reference.repo}#{reference.number} ({ANCHORS[reference.kind]}{reference.id})"


def reason(error: Unavailable | ForgeError, forge: str) -> str:
    """The forge's own words are left out, since they may name a private repo."""
    if isinstance(error, Refused):
        return {404: "it was not found", 410: "it was deleted"}.get(error.status, f"{forge} answered {error.status}")
    return str(error) if isinstance(error, Unavailable) else f"{forge} did not answer, or asked for a pause"


def failed_jobs(repos: Repos, run: Reference) -> list[Reference]:
    failed = [job for job in repos.checks(run.repo).jobs(run.id, MAX_LISTED) if job.conclusion in RED]
    if not failed:
        raise Unavailable("none of its jobs has failed")
    return [Reference("job", run.repo, id=job.id) for job in failed]


def read_link(context: Context, repos: Repos, door: Door, reference: Reference) -> Found:
    if reference.kind == "job":
        return _job(context, repos.checks(reference.repo), reference)
    reader, subject = repos.subject(reference.repo, reference.number)
    said, gaps = _said(reader, subject, door, reference)
    state = "merged" if subject.merged else "closed" if subject.closed_at else "draft" if subject.draft else "open"
    link = Linked(name_of(reference), state, said)
    if not subject.pull or reference.kind != "thread":
        return Found(link, [], gaps)
    try:
        diff = SMUGGLED.sub("", reader.diff(subject.number))
    except ForgeError as error:
        return Found(link, [], [*gaps, f"its diff was not read: {reason(error, context.forge.title)}"])
    if len(diff) > MAX_BYTES:
        return Found(link, [], [*gaps, f"its diff is larger than {MAX_BYTES // 2**20} MB"])
    diff = context.redact(diff)
    link = replace(link, what="its diff", output=diff[:MAX_OUTPUT])
    return _with_whole(link, f"pull-{subject.number}.diff", diff, gaps)


def _job(context: Context, checks: Checks, reference: Reference) -> Found:
    job = checks.job(reference.id)
    log = context.redact(job_logs.plain(checks.job_log(job.id, MAX_BYTES)))
    # A fork's workflow names its own jobs.
    title = f"Job: {INVISIBLE.sub('', SMUGGLED.sub('', job.name))[:MAX_JOB_NAME]}"
    output = f"{title}\n\n{job_logs.tail(log, MAX_OUTPUT)}".rstrip()
    link = Linked(name_of(reference), job.conclusion or "running", [], output, "its log")
    return _with_whole(link, f"job-{job.id}.log", log, [] if log else ["it has no log that this token may read"])


def _with_whole(link: Linked, name: str, whole: str, gaps: list[str]) -> Found:
    if len(whole) <= MAX_OUTPUT:
        return Found(link, [], gaps)
    file = text_file(link.name, name, whole.encode(errors="replace"))
    return Found(replace(link, whole=file.name), [file], gaps)


def _said(reader: Reader, subject: Subject, door: Door, reference: Reference) -> tuple[list[Message], list[str]]:
    notes, complete = reader.said_on(subject, MAX_LISTED)
    wanted = subject.opening.key
    if reference.kind != "thread":
        reference = _as_listed(reference, notes)
        wanted = f"{reference.kind}:{reference.id}"
        notes = [note for note in notes if _belongs(note, reference)]
        if not notes:
            raise Unavailable("it was not found" if complete else f"it is not among the first {MAX_LISTED}")
    notes = [subject.opening, *notes]
    known = door.authorized | {door.me.id}
    # Whatever their times say, since an edit can come in the second of the writing.
    ours = reader.with_editors([replace(note, maybe_edited=True) for note in notes if note.author.id in known])
    others = [note for note in notes if note.author.id not in known]
    said, withheld = hearing.linked(hearing.Backstory(subject, ours + others), door)
    # A review may say nothing itself, and all in its inline comments.
    if wanted in withheld and not (reference.kind == "review" and any(one.kind == "inline" for one in said)):
        raise Unavailable(withheld[wanted])
    doubted = [note for note in ours if note.key in withheld and hearing.is_doubted(note, door)]
    gaps = [f"its {_noun(note)} was left out: {withheld[note.key]}" for note in doubted]
    if not complete and reference.kind == "thread":
        gaps.append(f"only its first {MAX_LISTED} comments were read")
    fitted, cuts = _fitted(said)
    return fitted, list(dict.fromkeys(gaps)) + cuts


def _as_listed(reference: Reference, notes: list[Note]) -> Reference:
    """A forge may give a review, or an inline comment, the anchor of a plain comment."""
    anchor = f"#{ANCHORS[reference.kind]}{reference.id}"
    for note in notes:
        if note.url.endswith(anchor) and note.kind in ("inline", "review"):
            return reference._replace(kind="inline" if note.kind == "inline" else "review", id=note.id)
    return reference


def _belongs(note: Note, reference: Reference) -> bool:
    if reference.kind == "review":
        return note.review == reference.id
    return (note.kind, note.id) == (reference.kind, reference.id)


def _noun(note: Note) -> str:
    return "title and body" if note.kind in ("issue", "pull") else f"comment by {note.author.login}"


def _fitted(said: list[Message]) -> tuple[list[Message], list[str]]:
    """The opening text and the latest comments."""
    cut = [_cut(one) for one in said]
    kept, room = [], MAX_TEXT - sum(one.size for one in cut[:1])
    for one in reversed(cut[1:]):
        if (room := room - one.size) < 0:
            break
        kept.append(one)
    given, whole = [*cut[:1], *reversed(kept)], set(said)
    gaps = [f"a text in it was cut at {MAX_ONE:,} characters"] * any(one not in whole for one in given)
    left_out = len(said) - len(given)
    return given, gaps + [f"{left_out} of its oldest comments did not fit"] * (left_out > 0)


def _cut(message: Message) -> Message:
    """The author's own text goes first, and the mails that they quote have what room is left."""
    if len(message.text) > MAX_ONE:
        return replace(message, text=message.text[:MAX_ONE] + "…", quotes=())
    quotes, room = [], MAX_ONE - len(message.text)
    for quote in message.quotes:
        if room > 0:
            quotes.append(replace(quote, text=quote.text[:room] + "…") if len(quote.text) > room else quote)
        # Each has a tag around it.
        room -= len(quote.text) + 100
    return replace(message, quotes=tuple(quotes))
