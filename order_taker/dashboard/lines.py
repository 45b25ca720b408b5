"""What the dashboard says, as styled lines."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from rich.console import Console
from rich.text import Text

from order_taker.core.wording.messages import dollars
from order_taker.dashboard.entries import Entry
from order_taker.views.daemon_log import Record
from order_taker.views.overview import Group, Pulse, age
from order_taker.views.run_tail import Shown, Tail
from order_taker.views.secrets import Scrub
from order_taker.views.text import one_line

MUTED, BLUE, GREEN, AMBER, RED, SELECTED = "#8b95a7", "#7db4ff", "#6fd394", "#f2bd62", "#ff8a85", "on #2a3550"
COLOURS = {"running": BLUE, "queued": MUTED, "yours": AMBER, "archived": MUTED}
STATES = {"running": ("● running", GREEN), "paused": ("‖ paused", AMBER), "stopped": ("○ no daemon", RED)}
# Only our own lines begin at the margin, so that an agent's text cannot pass for one.
STEPS = {"says": ("● ", ""), "does": ("› ", BLUE), "gets": ("  ", MUTED), "fails": ("! ", RED), "prints": ("  ", "")}
# Those that do not fit are left out from the end, but the last is always there.
KEYS = [
    ("↑↓", "select"),
    ("tab", "runs"),
    ("pgup", "scroll"),
    ("enter", "resume"),
    ("s", "stop"),
    ("o", "open"),
    ("r", "poll"),
    ("p", "pause"),
    ("q", "quit"),
]


def header(pulse: Pulse, now: float) -> Text:
    facts = ["paused"] if pulse.paused and not pulse.alive else []
    if pulse.next_poll:
        facts.append(f"next poll in {age(pulse.next_poll - now)}" if pulse.next_poll - now >= 1 else "next poll now")
    if pulse.quota is not None:
        facts.append(f"{pulse.quota:,} quota left")
    facts.append(f"{dollars(pulse.spent_today)} today")
    return Text.assemble(("order_taker  ", "bold"), STATES[pulse.state], *((f" · {fact}", MUTED) for fact in facts))


def workers(pulse: Pulse) -> Text:
    return Text(" · ", MUTED).join(Text(one.summary, GREEN if one.state == "up" else AMBER) for one in pulse.workers)


def keys(width: int) -> Text:
    hints = [Text.assemble((key, f"bold {BLUE}"), f" {what}") for key, what in KEYS]
    for gap in ("   ", "  "):
        if (line := Text(gap).join(hints)).cell_len <= width:
            return line
    while len(hints) > 1 and (line := Text("  ").join(hints)).cell_len > width:
        del hints[-2]
    return line


def heading(group: Group) -> Text:
    return Text.assemble((group.heading, f"bold {COLOURS[group.turn]}"), (f"  {group.total:,}", MUTED))


def entry(one: Entry, selected: bool, width: int, now: float, scrub: Scrub, machine: str = "") -> list[Text]:
    listed, run = one
    since = age(now - (run.started if run else listed.thread.updated))
    doing = (f"{run.facet} {run.stage}" if run.facet else run.stage) if run else listed.doing
    mark = ("▌" if selected else " ", BLUE)
    about = Text.assemble(mark, (one_line(listed.short), MUTED), " ", (one_line(scrub(doing)), COLOURS[listed.turn]))
    about.append(f" on {machine}" if machine and not doing.endswith(f" {machine}") else "", MUTED)
    about.truncate(width - len(since) - 1, overflow="ellipsis", pad=True)
    about.append(f" {since}", MUTED)
    title = Text.assemble(mark, (one_line(scrub(listed.thread.title)) or "Not read yet", "bold" if selected else ""))
    title.truncate(width, overflow="ellipsis", pad=True)
    for line in (title, about) if selected else ():
        line.stylize(SELECTED)
    return [title, about]


def logged(record: Record, width: int, scrub: Scrub) -> Text:
    when = ""
    with suppress(ValueError):
        when = f"{datetime.fromisoformat(str(record.get('timestamp'))).astimezone():%H:%M} "
    colour = {"warning": AMBER, "error": RED, "critical": RED}.get(str(record.get("level")), "")
    thread = str(record.get("thread", "")).rpartition("/")[2]
    line = Text.assemble((when, MUTED), (one_line(scrub(f"{thread} {record.get('event', '')}")), colour))
    line.truncate(width, overflow="ellipsis")
    return line


def output(tail: Tail, whole: str, width: int, console: Console) -> list[Text]:
    """`whole` is the command that shows what is left out."""
    lines = note(f"Earlier output is left out. `{whole}` has it all.", width, console) if tail.cut else []
    for step in tail.steps:
        lines += [Text()] * bool(lines and step.kind in ("says", "fails"))
        lines += _wrapped(step, width, console)
    if tail.ending:
        return [*lines, Text(), Text(tail.ending.capitalize(), f"bold {GREEN if tail.succeeded else RED}")]
    return lines or note("Nothing printed yet.", width, console)


@lru_cache(1000)
def _wrapped(step: Shown, width: int, console: Console) -> list[Text]:
    """Kept, since a live run's steps are drawn again whenever it adds one."""
    mark, colour = STEPS[step.kind]
    wrapped = Text(step.text, colour).wrap(console, width - 2, tab_size=4)
    return [Text.assemble(("  " if index else mark, colour), line) for index, line in enumerate(wrapped)]


def note(text: str, width: int, console: Console) -> list[Text]:
    return list(Text(text, MUTED).wrap(console, width))
