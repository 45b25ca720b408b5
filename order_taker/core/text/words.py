"""Whether an author said a word: whole, and in their own prose rather than in a quote or in code."""

import html
import re
import unicodedata
from functools import lru_cache

from order_taker.config import AGENTS, Agent
from order_taker.core.text.characters import INVISIBLE, SMUGGLED
from order_taker.core.text.markup import BLOCKS, TooDeep, sure_pieces

NOT_SPOKEN = frozenset({"blockquote", "q", "code", "pre", "kbd", "samp", "tt", "script", "style", "textarea"})
WITHIN_A_WORD = frozenset({"em", "strong", "b", "i", "a", "span"})
URL = re.compile(r"https?://\S+")
EMPHASIS = re.compile(r"(?<!\w)(_{1,3})([^_]++)\1(?!\w)")
OPENING = re.compile(r"<([A-Za-z]++)[\s/>]")
LEFT_OPEN = re.compile(r"""<[!?]|<(?![^<>"']*+>)""")
ENTITY = re.compile(r"&#?\w{1,32};")


def said(body: str, text: str, word: str) -> bool:
    """Taking hidden text out of `body` can move the edge of a quote or of code, so `text` alone is not believed."""
    return says(text, word) and (body == text or _says(body, word))


def says(text: str, word: str) -> bool:
    """`text` is a comment's visible Markdown."""
    parts = word.casefold().split()
    # Most comments hold no word at all, and need no parsing.
    return bool(parts) and all(part in text.casefold() for part in parts) and _says(text, word)


def _says(text: str, word: str) -> bool:
    try:
        return holds(_prose(text), word)
    except TooDeep:
        return False


def holds(plain: str, word: str) -> bool:
    """Whole means not part of a longer word, a hyphenated name, a path or a file name."""
    spelled = r"\s+".join(map(re.escape, word.casefold().split()))
    plain = plain.casefold()
    places = re.finditer(rf"(?<![/@#])(?<!\w-)(?=({spelled})(?![-/]\w))", plain) if spelled else ()
    return any(stands_apart(plain, *found.span(1)) for found in places)


def stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a word is no part of a longer one, with or without a dot between them."""
    before, word, after = text[max(0, start - 2) : start], text[start:end], text[end : end + 2]
    return not (runs_on(word[::-1], before.removesuffix(".")[-1:]) or runs_on(word, after.removeprefix(".")[:1]))


def runs_on(word: str, char: str) -> bool:
    """Whether that character would carry the word on. A change of script ends it, as some put no space there."""
    if not char.isalpha():
        return char.isalnum() or char == "_"
    return _script(char) == _script(next((letter for letter in reversed(word) if letter.isalpha()), "a"))


def _script(letter: str) -> str:
    """Python has no table of scripts, but a letter's name begins with its own."""
    name = unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "")
    return re.split("[ -]", name)[0].replace("MODIFIER", "LATIN")


def chosen_agent(title: str, body: str, text: str) -> Agent | None:
    """None unless exactly one is named."""
    named = [agent for agent in AGENTS if holds(title, f"#{agent}") or said(body, text, f"#{agent}")]
    return named[0] if len(named) == 1 else None


# Several words are looked for in one comment, as it was written and as it shows.
@lru_cache(maxsize=2)
def _prose(text: str) -> str:
    """What the page shows outside quotes and code, whether Markdown or raw HTML made them."""
    prose: list[str] = []
    depths = dict.fromkeys(NOT_SPOKEN, 0)

    def cross(tag: str, step: int) -> None:
        if tag in depths:
            depths[tag] = max(0, depths[tag] + step)
        if tag not in WITHIN_A_WORD:
            prose.append("\n" if tag == "br" else " | ")

    # Apart from the tags, so that a stray `</blockquote>` does not end a quote that Markdown made.
    quotes = 0
    for token in BLOCKS.parse(text):
        quotes += token.nesting * (token.tag == "blockquote")
        prose.append(" | ")
        if token.type not in ("inline", "html_block"):
            continue
        in_doubt = False
        for piece in sure_pieces(token.content, is_html=token.type == "html_block"):
            # It may be neither after all, and then its tags are real.
            may_be_html = piece.kind in ("image", "link")
            # One that it leaves open may end anywhere. From then on any tag may open, and none is sure to close.
            in_doubt = in_doubt or (may_be_html and bool(LEFT_OPEN.search(piece.text)))
            for tag in OPENING.findall(piece.text) if may_be_html or in_doubt else ():
                cross(tag.lower(), 1)
            if piece.kind == "tag" and not in_doubt:
                cross(piece.name.lower().lstrip("/"), -1 if piece.name.startswith("/") else 1)
            elif piece.kind in ("code", "image", "tag"):
                prose.append(" | ")
            elif piece.kind in ("text", "escape") and not (quotes or any(depths.values())):
                prose.append(piece.text[1] if piece.kind == "escape" else piece.text.replace("**", ""))
    plain = EMPHASIS.sub(r"\2", URL.sub(" ", INVISIBLE.sub("", SMUGGLED.sub("", "".join(prose)))))
    return ENTITY.sub(lambda found: html.unescape(found[0]), plain)
