"""Reduces a comment to what its author could see themselves write. Code is left as it is."""

import re
from typing import NamedTuple

from markdown_it.common.utils import normalizeReference

from order_taker.core.text import mail
from order_taker.core.text.characters import INVISIBLE, SMUGGLED
from order_taker.core.text.markup import BLOCKS, TABLE_RULE, Piece, pieces
from order_taker.core.text.markup import MAX_NESTING as MAX_NESTING
from order_taker.core.text.markup import TooDeep as TooDeep
from order_taker.core.values import Quote

LEAVES = ("fence", "code_block", "html_block", "paragraph_open", "heading_open", "hr")

SMUGGLED_BY_NUMBER = re.compile(r"&#(?:x0*e0[0-9a-f]{3}|0*917\d{3});", re.IGNORECASE)
ADDRESS = re.compile(r"""\s(?:href|src)\s*=\s*(?:"[^"\s]*"|'[^'\s]*')""", re.IGNORECASE)
FENCE_INFO = re.compile(r"([`~]{3,}+[ \t]*+\S*+).*")
LABEL = re.compile(r"\[([^\[\]]+)\]")
MARGIN = re.compile(r"[ \t>]*")
CELL_EDGE = re.compile(r"(?<!\\)\|")
FOOTNOTE = re.compile(r"\[\^([^\s\[\]]++)\](:?)")


class Visible(NamedTuple):
    text: str
    quotes: tuple[Quote, ...]


def visible(body: str, by_mail: bool = True) -> Visible:
    """`by_mail` says whether it can be a reply to a notification, as a comment can and an issue cannot."""
    text = SMUGGLED.sub("", re.sub(r"\r\n?", "\n", body))
    definitions: dict[str, dict[str, dict[str, str]]] = {}
    tokens = BLOCKS.parse(text, definitions)
    lines = text.split("\n")
    # Lines that no block claims are link definitions, which show nothing.
    shown: list[str | None] = [None if line.strip(" \t>-*+.)0123456789") else line for line in lines]
    cited = {label.casefold() for label, colon in FOOTNOTE.findall(text) if not colon}
    code: set[int] = set()
    quoted: set[int] = set()
    depth = quotes = 0
    in_comment = False
    for token in tokens:
        depth += token.nesting * (token.tag in ("blockquote", "li"))
        quotes += token.nesting * (token.tag == "blockquote")
        if depth > MAX_NESTING:
            raise TooDeep
        if token.map and token.type == "blockquote_open":
            quoted.update(range(*token.map))
        if not token.map or token.type not in LEAVES:
            continue
        start, end = token.map
        block = lines[start:end]
        if token.type == "html_block":
            block[0] = "<!-- " * in_comment + block[0]
            # A comment that a block of HTML leaves open hides the blocks after it too.
            *_, last, _ = Piece("text", ""), *pieces("<!-- " * in_comment + token.content, is_html=True)
            in_comment = last.text.startswith("<!--") and not last.text.endswith("-->")
            block = _rewritten(block, quotes, is_html=True)
        elif in_comment:
            block = []
        elif token.type == "fence":
            block[0] = FENCE_INFO.sub(r"\1", block[0], count=1)
            code.update(range(start, end))
        elif token.type == "code_block":
            # Some mail programs indent their attribution.
            code.update(() if mail.is_attribution(block[0]) else range(start, end))
        else:
            block = _rewritten(_shown_cells(_cited_footnotes(block, cited)), quotes, is_html=False)
        shown[start:end] = [*block, *[None] * (end - start - len(block))]
    marked = [mail.Line(line, index in code, index in quoted) for index, line in enumerate(shown) if line is not None]
    return _assembled(mail.parted(marked, by_mail), definitions.get("references", {}))


def _assembled(lines: list[tuple[mail.Whose, str]], definitions: dict[str, dict[str, str]]) -> Visible:
    own: list[str] = []
    # Each with the number of the author's lines above it.
    quoted: list[tuple[int, list[str]]] = []
    in_quote = False
    for whose, line in lines:
        if whose == "quoted" and not in_quote:
            quoted.append((len(own), []))
        # A blank line does not cut a quote in two.
        in_quote = whose == "quoted" or (in_quote and not line.strip())
        if in_quote:
            quoted[-1][1].append(line)
        if whose == "own":
            own.append(line)
    blank = next((index for index, line in enumerate(own) if line), 0)
    text = "\n".join(own[blank:]).rstrip()
    text += _used_definitions(text, definitions)
    end = blank + text.count("\n") + bool(text)
    mails = [("\n".join(some).rstrip(), max(0, end - max(above, blank))) for above, some in quoted]
    return Visible(text, tuple(Quote(one + _used_definitions(one, definitions), below) for one, below in mails))


def _rewritten(lines: list[str], quotes: int, is_html: bool) -> list[str]:
    # The `>` that starts a quoted line would seem to end a tag which spans two.
    margin = re.compile(rf"(?:[ \t]*+> ?){{0,{quotes}}}")
    bare = "\n".join([*lines[:1], *(margin.sub("", line, count=1) for line in lines[1:])])
    if (text := _shown_text(bare, is_html)) == bare:
        return lines
    return text.replace("\n", "\n" + "> " * quotes).split("\n")


def _shown_text(text: str, is_html: bool) -> str:
    return INVISIBLE.sub("", "".join(map(_shown, pieces(text, is_html))))


def _shown(piece: Piece) -> str:
    match piece.kind:
        case "comment":
            return ""
        case "tag":
            return f"<{piece.name}{''.join(ADDRESS.findall(piece.text))}>"
        case "image":
            return "![image]"
        case "link":
            return f"]({piece.name})"
        case "text":
            return SMUGGLED_BY_NUMBER.sub("", piece.text)
    return piece.text


def _shown_cells(lines: list[str]) -> list[str]:
    """In a table no code span reaches past its cell, and the cells beyond the header's are not shown."""
    rule = next((index for index, line in enumerate(lines) if index and TABLE_RULE.fullmatch(line)), 0)
    if not rule:
        return lines
    columns, rows = len(re.findall("-+", lines[rule])), []
    for index, line in enumerate(lines[rule - 1 :]):
        cells = CELL_EDGE.split(line)
        room = columns + bool(MARGIN.fullmatch(cells[0]))
        if index and "".join(cells[room:]).strip():
            cells[room:] = [""]
        rows.append("|".join(_shown_text(cell, is_html=False) for cell in cells))
    return lines[: rule - 1] + rows


def _cited_footnotes(lines: list[str], cited: set[str]) -> list[str]:
    """A footnote that nothing refers to is not shown."""
    kept, hidden = [], False
    for line in lines:
        if (found := FOOTNOTE.match(line.lstrip(" \t>"))) and found[2]:
            hidden = found[1].casefold() not in cited
        if not hidden:
            kept.append(line)
    return kept


def _used_definitions(text: str, definitions: dict[str, dict[str, str]]) -> str:
    labels = {normalizeReference(label): label for label in LABEL.findall(text)} if definitions else {}
    return "".join(f"\n\n[{label}]: {definitions[key]['href']}" for key, label in labels.items() if key in definitions)
