"""Reduces a comment to what its author could see themselves write. Code is left as it is."""

import re

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference

MAX_NESTING = 40
# A list level is two parser levels. Tables are off, as their cells would split code spans.
MARKDOWN = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 10})
BLOCKS = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 10}).disable("inline")

LEAVES = ("fence", "code_block", "html_block", "paragraph_open", "heading_open", "hr")

# Tag characters spell ASCII invisibly, and runs of variation selectors can carry bytes.
SMUGGLED = re.compile("[\U000e0000-\U000e0fff\x00]|(?<=[\ufe00-\ufe0f])[\ufe00-\ufe0f]+")
# Joiners stay, one at a time: emoji and some scripts need them.
INVISIBLE = re.compile(
    "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u200b\u202a-\u202e\u2061-\u2064\u2066-\u2069\ufeff]"
    "|(?<=[\u200c-\u200f\u2060])[\u200c-\u200f\u2060]+"
)

_HTML = r"""
    (?P<comment><!--(?:-?>|.*?-->{open}) | <\?.*?(?:\?>{open}) | <!\[CDATA\[.*?(?:\]\]>{open}) | <![A-Za-z][^>]*+>)
  | <(?P<tag>/?[A-Za-z][\w-]*+)(?P<attributes>\s(?:"[^"]*+"|'[^']*+'|[^<>])*+)>
"""
_MARKDOWN = r"""
    \\[!-/:-@\[-`{-~]
  | (?P<ticks>`++)(?:.*?(?<!`)(?P=ticks)(?!`))?
  | (?P<image>!\[(?:\\.|\[[^\[\]]*+\]|[^\[\]\\])*+\](?=[(\[]))
  | (?P<link>\]\(\s*+(?:<[^<>\n]*+>|(?:[^\s()]|\([^\s()]*+\))*+))
    \s++(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))\s*+\)
  |
"""
# In a block of HTML an unclosed comment hides the rest; in a paragraph it is plain text.
IN_HTML = re.compile(_HTML.format(open=r"|\Z"), re.VERBOSE | re.DOTALL)
IN_PROSE = re.compile(_MARKDOWN + _HTML.format(open=""), re.VERBOSE | re.DOTALL)
ADDRESS = re.compile(r"""\s(?:href|src)\s*=\s*(?:"[^"\s]*"|'[^'\s]*')""", re.IGNORECASE)
FENCE_INFO = re.compile(r"([`~]{3,}+[ \t]*+\S*+).*")
LABEL = re.compile(r"\[([^\[\]]+)\]")

WROTE = re.compile(r"On\s(?=.*[\d@]).{1,300}\swrote:", re.DOTALL)
# Mail programs in other languages still name the sender, which GitHub may have starred out.
SENDER = re.compile(r".{0,300}(?:@github\.com|\*\*\*@\*\*\*\.\*\*\*)>?[^\n]{0,40}:", re.DOTALL)
FORWARDED = re.compile(
    r"-{2,} ?Original Message ?-{2,}|(?:_{10,}\n)?\**From:.+\n\**(?:Sent|Date):"
    r"|(?:[—-]+ ?\n)?Reply to this email directly",
    re.IGNORECASE,
)


class TooDeep(Exception):
    """The parser would stop reading, and so could not say what is hidden."""


def visible(body: str) -> str:
    text = SMUGGLED.sub("", re.sub(r"\r\n?", "\n", body))
    definitions: dict[str, dict[str, dict[str, str]]] = {}
    tokens = BLOCKS.parse(text, definitions)
    lines = text.split("\n")
    # Lines that no block claims are link definitions, which show nothing.
    shown: list[str | None] = [None if line.strip(" \t>-*+.)0123456789") else line for line in lines]
    code: set[int] = set()
    depth = 0
    for token in tokens:
        depth += token.nesting * (token.tag in ("blockquote", "li"))
        if depth > MAX_NESTING:
            raise TooDeep
        if not token.map or token.type not in LEAVES:
            continue
        start, end = token.map
        if token.type in ("fence", "code_block"):
            shown[start:end] = lines[start:end]
            code.update(range(start, end))
            if token.type == "fence":
                shown[start] = FENCE_INFO.sub(r"\1", lines[start], count=1)
        else:
            pattern = IN_HTML if token.type == "html_block" else IN_PROSE
            rewritten = INVISIBLE.sub("", pattern.sub(_shown, "\n".join(lines[start:end]))).split("\n")
            shown[start:end] = [*rewritten, *[None] * (end - start - len(rewritten))]
    numbered = [(line, index in code) for index, line in enumerate(shown) if line is not None]
    text = "\n".join(_without_email_tail(numbered)).strip("\n")
    return text.rstrip() + _used_definitions(text, definitions.get("references", {}))


def _shown(found: re.Match[str]) -> str:
    groups = found.groupdict()
    if groups["comment"]:
        return ""
    if groups["tag"]:
        return f"<{groups['tag']}{''.join(ADDRESS.findall(groups['attributes']))}>"
    if groups.get("image"):
        return "![image]"
    return f"{groups['link']})" if groups.get("link") else found[0]


def _used_definitions(text: str, definitions: dict[str, dict[str, str]]) -> str:
    labels = {normalizeReference(label): label for label in LABEL.findall(text)} if definitions else {}
    return "".join(f"\n\n[{label}]: {definitions[key]['href']}" for key, label in labels.items() if key in definitions)


def _without_email_tail(lines: list[tuple[str, bool]]) -> list[str]:
    """Drop the message that a mail program appended. What was typed below a quoted one is kept."""
    prose = ["" if is_code else line.strip() for line, is_code in lines]
    kept: list[str] = []
    index, in_quote = 0, False
    while index < len(lines):
        if prose[index] and FORWARDED.match("\n".join(prose[index : index + 3])):
            break
        if length := _attribution(prose[index : index + 3]):
            index += length
            in_quote = next((lines[n][0] for n in range(index, len(lines)) if lines[n][0].strip()), "").startswith(">")
            if not in_quote:
                break
            continue
        if not (in_quote and prose[index].startswith(">")):
            kept.append(lines[index][0])
        index += 1
    return kept


def _attribution(lines: list[str]) -> int:
    """How many of these lines are an "On ... wrote:", which mail programs wrap."""
    for count, line in enumerate(lines, 1):
        if not line or line.startswith(">") or len(line) > 400:
            break
        joined = " ".join(lines[:count])
        if WROTE.fullmatch(joined) or (SENDER.fullmatch(joined) and re.search(r"\d", lines[0])):
            return count
    return 0
