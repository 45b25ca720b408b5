"""Turns text into HTML. Only what shapes text is obeyed: HTML, links and images are shown as they were written."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markupsafe import Markup

from order_taker.core.wording.messages import PAUSED

BLOCKS = ["blockquote", "code", "fence", "heading", "hr", "list", "table"]
ANSWER = MarkdownIt("zero", {"breaks": True}).enable([*BLOCKS, "backticks", "emphasis", "newline", "strikethrough"])
LINE = MarkdownIt("zero").enable("backticks")
# What the console has in place of a command.
CONTROLS = {
    "cleanup": "the Clean up button",
    "new": "the New page",
    "pause": "the Pause button",
    "say": "the Say box",
    "status": "the Threads page",
    "stop": "the Stop button",
    "take": "the Take page",
    "unpause": "the Unpause button",
}
COMMAND = re.compile(rf"(\b[Rr]un |\buntil )?`order_taker ({'|'.join(CONTROLS)})`(?: on the machine)?")
LEADS = {None: "", "Run ": "Use ", "run ": "use ", "until ": "until you use "}


def _align_by_class(state: StateCore) -> None:
    """The content security policy allows no `style` attribute."""
    for token in state.tokens:
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")


ANSWER.core.ruler.push("align_by_class", _align_by_class)


@lru_cache(200)
def markdown(text: str) -> Markup:
    """An answer. An agent's own words are never changed."""
    return Markup(ANSWER.render(text.replace(PAUSED, _with_controls(PAUSED))))


def code_spans(text: str) -> Markup:
    return Markup(LINE.renderInline(text))


def advice(text: str) -> Markup:
    """A message that was worded for every face."""
    return code_spans(_with_controls(text))


def _with_controls(text: str) -> str:
    return COMMAND.sub(lambda found: LEADS[found[1]] + CONTROLS[found[2]], text)
