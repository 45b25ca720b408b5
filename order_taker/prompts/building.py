"""Builds a run's prompt from the text files in `texts/`."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from msgspec import Struct

from order_taker.core.records import Run
from order_taker.core.specs import plan_path
from order_taker.core.steps.epics import may_split
from order_taker.core.thread import Thread
from order_taker.core.values import AgentFile, Inventory, Message, Objection, Picture, Reading
from order_taker.core.wording.objections import listed
from order_taker.core.wording.unpublished import lines, not_the_agents

PROMPTS = Path(__file__).with_name("texts")
KINDS = {
    "pull": "pull request",
    "inline": "inline review comment",
    "terminal": "comment",
    "reply": "your own reply",
    "plan": "the planner's reply",
}
ROLES = {"edit": "the new text of an edited ", "title": "the new title of the "}
SIDES = {"LEFT": "LEFT (the old code)", "RIGHT": "RIGHT (the new code)"}


class Screenshot(Struct, frozen=True):
    """An image in a message, or else why it could not be had."""

    address: str
    picture: Picture | None = None
    problem: str = ""


class Linked(Struct, frozen=True):
    """An issue, a pull request, a comment or a job that a message points at."""

    name: str
    state: str
    said: list[Message] = []
    # A diff or a log, and which of the two it is.
    output: str = ""
    what: str = ""
    # The file that holds all of the output, when that is too long for the prompt.
    whole: str = ""

    @property
    def size(self) -> int:
        return sum(message.size for message in self.said) + len(self.output)


class Pointed(Struct, frozen=True):
    """What a turn's messages point at."""

    links: list[Linked] = []
    # By where each came from.
    files: dict[str, list[AgentFile]] = {}
    # Each name, and why it was not read in full.
    missed: list[tuple[str, str]] = []

    @property
    def saved(self) -> tuple[AgentFile, ...]:
        return tuple(file for files in self.files.values() for file in files)


class Seed(Struct, frozen=True):
    """What a new session needs to know."""

    repo: str
    history: list[Message]
    left_out: int = 0
    commits: str = ""
    diff: str = ""


class Brief(Struct, frozen=True, kw_only=True):
    """What a reviewer needs to know."""

    repo: str
    history: list[Message]
    standards: dict[str, str]
    diff: str
    # The file that holds the diff, when it is too long for the prompt.
    whole_diff: str
    since: str
    earlier: tuple[Objection, ...]
    to_refute: tuple[Objection, ...]
    focus: str


def review_prompt(thread: Thread, run: Run, brief: Brief) -> str:
    quote = Quoter(f"{thread.key.slug}/{run.id}/{run.started}")
    parts = [
        text("review", repo=brief.repo),
        *(text("instructions", path=path, text=content) for path, content in brief.standards.items()),
        text("history"),
        *(
            quote("the author's reply", one.text) if one.kind == "reply" else quote.message(one)
            for one in brief.history
        ),
        _about_the_spec("review_spec", thread),
        text("review_since", since=brief.since[:7]) if brief.since else "",
        quote("the change", brief.diff, untrusted=True),
        text("review_cut", file=brief.whole_diff) if brief.whole_diff else "",
        text("review_earlier", list=quote("objections", listed(brief.earlier)))
        if brief.earlier and not brief.to_refute
        else "",
        text(f"facet_{run.facet}", list=quote("objections", listed(brief.to_refute))),
        text("review_focus", focus=quote("focus", brief.focus)) if brief.focus else "",
        text("review_verdict"),
    ]
    return "\n\n".join(filter(None, parts))


def prompt(
    thread: Thread,
    run: Run,
    forge: str,
    seed: Seed | None,
    read_only: bool,
    briefing: dict[str, str],
    shots: list[Screenshot],
    inherited: Sequence[Message] = (),
    inventory: Inventory | None = None,
    reading: Reading | None = None,
    pointed: Pointed | None = None,
    templates: dict[str, str] | None = None,
) -> str:
    """The stage's instructions go in every prompt, because both programs freeze a system prompt at the first run."""
    quote = Quoter(f"{thread.key.slug}/{run.id}/{run.started}")
    told = [
        text(message.title, detail=quote("output", message.text, untrusted=True))
        for message in run.messages
        if message.kind == "host"
    ]
    parts = [
        *(_introduction(thread, seed, quote, forge) if seed else []),
        *([text("inherited"), *map(quote.message, inherited)] if inherited else []),
        *(text("instructions", path=path, text=content) for path, content in briefing.items()),
        *(_templates(templates, quote) if templates else []),
        *_from_people(run.messages, "new", quote, forge),
        *([_images(shots, quote)] if shots else []),
        *(_pointed_at(pointed, quote) if pointed else []),
        *told,
        *(_checkout(thread, inventory, quote) if inventory else []),
        _instructions(thread, run, read_only, reading or Reading()),
    ]
    return "\n\n".join(parts)


def steering_prompt(
    thread: Thread, run: Run, forge: str, said: list[Message], shots: list[Screenshot], pointed: Pointed
) -> str:
    # A tag of its own, since the turn may have printed the first.
    quote = Quoter(f"{thread.key.slug}/{run.id}/{run.started}/{thread.updated}")
    threads = dict.fromkeys(filter(None, [*thread.feedback, *(one.place.review_thread for one in said if one.asks)]))
    parts = [
        *_from_people(said, "steering", quote, forge),
        *([_images(shots, quote)] if shots else []),
        *_pointed_at(pointed, quote),
        *([text("threads", ids=", ".join(map(str, threads)))] if threads else []),
    ]
    return "\n\n".join(parts)


def _from_people(messages: list[Message], heading: str, quote: "Quoter", forge: str) -> list[str]:
    said = [quote.message(message) for message in messages if message.asks]
    asides = [quote.message(message) for message in messages if message.role == "aside"]
    edits = [quote.message(message) for message in messages if message.changes]
    return [
        *([text("asides", forge=forge), *asides] if asides else []),
        *([text(heading, tag=quote.tag, forge=forge), *said] if said else []),
        *([text("edits", forge=forge), *edits] if edits else []),
    ]


def text(name: str, /, **values: object) -> str:
    return Template((PROMPTS / f"{name}.md").read_text(encoding="utf-8")).substitute(values).strip()


def _introduction(thread: Thread, seed: Seed, quote: "Quoter", forge: str) -> list[str]:
    kind = "pull request" if thread.is_pull else "issue"
    parts = [text("introduction", forge=forge, repo=seed.repo, kind=kind, number=thread.number)]
    if seed.commits:
        parts.append(quote("latest commits in this checkout", seed.commits))
    if seed.history:
        parts += [text("history"), *map(quote.message, seed.history)]
    if seed.left_out:
        parts.append(text("history_cut", count=seed.left_out))
    if thread.own_pull and (wanted := thread.pulls.wanted):
        parts += [text("described"), quote("description", wanted.summary)]
    if seed.diff:
        parts.append(quote("the pull request's diff", seed.diff, untrusted=True))
    return parts


def _templates(templates: dict[str, str], quote: "Quoter") -> list[str]:
    quoted = (quote("pull request template", body, untrusted=True, file=path) for path, body in templates.items())
    return [text("template"), *quoted]


def _checkout(thread: Thread, inventory: Inventory, quote: "Quoter") -> list[str]:
    found = {
        "not_yours": not_the_agents(thread.unpublished, inventory),
        "empty_submodules": lines(inventory.empty_submodules),
    }
    unfinished = [text("unfinished")] if thread.unpublished.has_unfinished_commits else []
    return unfinished + [
        text(name, list=quote("paths", "\n".join(rows), untrusted=True)) for name, rows in found.items() if rows
    ]


def _images(shots: list[Screenshot], quote: "Quoter") -> str:
    lines = [
        f"{shot.address}: " + ("attached" if shot.picture else f"could not be fetched: {shot.problem}")
        for shot in shots
    ]
    return text("images", list=quote("images", "\n".join(lines)))


def _pointed_at(pointed: Pointed, quote: "Quoter") -> list[str]:
    files = [f"{source}: {', '.join(file.name for file in saved)}" for source, saved in pointed.files.items()]
    lists = {"files": files, "unread": [f"{name}: {problem}" for name, problem in pointed.missed]}
    return [
        *([text("links")] if pointed.links else []),
        *(_linked(link, quote) for link in pointed.links),
        *(text(name, list=quote(name, "\n".join(rows), untrusted=True)) for name, rows in lists.items() if rows),
    ]


def _linked(link: Linked, quote: "Quoter") -> str:
    output = [quote(link.what, link.output, untrusted=True, cut_from=link.whole)] if link.output else []
    return quote("link", "\n\n".join([*map(quote.message, link.said), *output]), to=link.name, state=link.state)


def _instructions(thread: Thread, run: Run, read_only: bool, reading: Reading) -> str:
    place = text("in_pull" if reading.pull else "in_base" if reading.commit else "in_clone", commit=reading.commit[:7])
    place = text("in_workspace") if reading.is_workspace else place
    if thread.choices.base and not (reading.commit or reading.is_workspace):
        place += " " + text("chosen_base", base=json.dumps(thread.choices.base, ensure_ascii=False))
    place += f" {text('offline')}" * bool(reading.offline)
    access = text("read_only" if read_only else "full_access", place=place)
    if run.stage == "triage":
        return text("triage", access=access)
    if run.stage == "plan" or not thread.workspace:
        size = text("epic") if thread.epic else text("may_split") if may_split(thread) else ""
        return f"{text('plan', access=access)} {size}".rstrip()
    reply = text("reply_on_pull" if thread.pull else "reply_as_pull")
    lines = [
        text(
            "work", branch=thread.workspace.local_branch, base=thread.workspace.base, reply=reply, title=_title(thread)
        ),
        text("base_remote", ref=f"{remote}/{thread.workspace.base}")
        if (remote := thread.workspace.base_remote) != "origin"
        else "",
        text("threads", ids=", ".join(map(str, thread.feedback))) if thread.feedback else "",
        text("parts") if may_split(thread) else "",
        text("evidence") if thread.wants_evidence else "",
        "\n" + _about_the_spec("spec_plan", thread) if thread.scouting.plan_owed else "",
    ]
    return "\n".join(filter(None, lines))


def _title(thread: Thread) -> str:
    if thread.own_pull and (wanted := thread.pulls.wanted):
        return text("title_open", title=json.dumps(wanted.title, ensure_ascii=False))
    return text("title_theirs" if thread.pull else "title_new")


def _about_the_spec(name: str, thread: Thread) -> str:
    spec = thread.scouting.found.spec if thread.scouting.found else ""
    return (
        text(name, spec=json.dumps(spec, ensure_ascii=False), plan=json.dumps(plan_path(spec), ensure_ascii=False))
        if spec
        else ""
    )


class Quoter:
    """Wraps other people's text in a tag whose name they could not know, so that it cannot close its own quotation."""

    def __init__(self, salt: str) -> None:
        self.tag = f"quoted-{hashlib.sha256(salt.encode()).hexdigest()[:8]}"

    def __call__(self, what: str, body: str, untrusted: bool = False, **about: object) -> str:
        given = {"what": what, **about, "untrusted": untrusted}
        attributes = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given.items() if value)
        return f"<{self.tag} {attributes}>\n{body}\n</{self.tag}>"

    def message(self, message: Message) -> str:
        kept = set(message.text.split("\n"))
        gone = "\n".join(line for line in message.was.split("\n") if line.strip() and line not in kept)
        parts = [
            f"Title: {message.title}" if message.title else "",
            self("the code it is about", message.hunk) if message.hunk else "",
            message.worded(lambda mail: self("a quoted mail", mail, untrusted=True)),
            self("lines that the edit took out or changed", gone) if gone else "",
        ]
        return self(
            ROLES.get(message.role, "") + KINDS.get(message.kind, message.kind),
            "\n\n".join(part for part in parts if part),
            untrusted=not message.trusted,
            author=message.author,
            on=message.place.number and f"#{message.place.number}",
            thread=message.place.review_thread,
            file=message.path,
            line=not message.start_line and message.line,
            lines=message.start_line and message.lines,
            side=" to ".join(SIDES[side] for side in (message.start_side, message.side) if side in SIDES),
            outdated=message.outdated and text("outdated"),
        )
