"""Whether an author said a word: whole, and in their own prose rather than in a quote or in code."""

import re
from html.parser import HTMLParser

from order_taker.config import AGENTS, Agent
from order_taker.core.visible import MARKDOWN

NOT_SPOKEN = frozenset({"blockquote", "q", "code", "pre", "kbd", "samp", "tt", "script", "style", "textarea"})
WITHIN_A_WORD = frozenset({"em", "strong", "b", "i", "a", "span"})
URL = re.compile(r"https?://\S+")


def says(text: str, word: str) -> bool:
    """`text` is a comment's visible Markdown."""
    parts = word.casefold().split()
    # Most comments hold no word at all, and need no rendering.
    if not parts or not all(part in text.casefold() for part in parts):
        return False
    return holds(_prose(text), word)


def holds(plain: str, word: str) -> bool:
    """Whole means not part of a longer word, a hyphenated name, a path or a file name."""
    spelled = r"\s+".join(map(re.escape, word.casefold().split()))
    whole = rf"(?<![\w/@#])(?<!\w[-.]){spelled}(?!\w|[-./]\w)"
    return bool(spelled) and re.search(whole, plain.casefold()) is not None


def chosen_agent(title: str, text: str) -> Agent | None:
    """None unless exactly one is named."""
    named = [agent for agent in AGENTS if holds(title, f"#{agent}") or says(text, f"#{agent}")]
    return named[0] if len(named) == 1 else None


def _prose(text: str) -> str:
    reader = _ProseReader()
    reader.feed(MARKDOWN.render(text))
    reader.close()
    return URL.sub(" ", "".join(reader.prose))


class _ProseReader(HTMLParser):
    """Reads the rendered page, since Markdown's tokens do not know that they are inside raw <code>."""

    def __init__(self) -> None:
        super().__init__()
        self.prose: list[str] = []
        self._open = dict.fromkeys(NOT_SPOKEN, 0)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._cross(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._cross(tag, -1)

    def _cross(self, tag: str, step: int) -> None:
        if tag in self._open:
            self._open[tag] = max(0, self._open[tag] + step)
        if tag not in WITHIN_A_WORD:
            self.prose.append("\n" if tag == "br" else " | ")

    def handle_data(self, data: str) -> None:
        if not any(self._open.values()):
            self.prose.append(data)
