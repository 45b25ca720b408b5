"""Finds what a message points at: issues, pull requests, comments, jobs and attached files.

Only the author's own prose counts. Every pattern is bounded or possessive, so a scan takes linear time.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import quote

from markdown_it.common.utils import normalizeReference

from order_taker.core.text.markup import BLOCKS, TooDeep, pieces
from order_taker.core.text.visible import visible
from order_taker.core.text.words import NOT_SPOKEN

Kind = Literal["thread", "comment", "inline", "review", "job", "run", "file"]

GITHUB = "https://github.com"
# The name goes into a path of the API, where `..` would lead elsewhere.
REPO = r"(?P<repo>[A-Za-z0-9][\w-]{0,38}+/(?!\.\.?(?![\w.-]))[\w.-]{1,100}+)"
NUMBER = r"(?P<number>[1-9]\d{0,8}+)(?![A-Za-z0-9])"
ID = r"(?P<id>[1-9]\d{0,17}+)(?!\d)"
POINTER = re.compile(
    rf"""(?<![A-Za-z0-9])(?:(?P<url>(?i:https?)://[^\x00-\x20"<>\[\]|\x7f-\U0010ffff]++)"""
    rf"|(?:(?<![/.@-]){REPO}|(?<![&#]))#{NUMBER})",
    re.ASCII,
)
# A link's words are no reference: `[#12](…)` means wherever it leads. Two NULs stand around an inline link's target.
LINK = re.compile(
    r"(?:\[[^\[\]\x00]*+)?\]\x00(?P<target>[^\x00]*+)\x00|\[(?P<words>[^\[\]]*+)\](?:\[(?P<label>[^\[\]]*+)\])?"
)
HREF = re.compile(r"""\shref\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""", re.IGNORECASE)
# What `_prose` leaves in an image's place, and the address that follows it.
IMAGE = re.compile(r"\x01(?:\((?:[^()\x01]|\([^()\x01]*+\))*+\)|\[[^\[\]]*+\])?")
IN_A_URL = "!#$%&'()*+,/:;=?@"
AFTER_A_URL = ".,:;!?*_~')"
BREAK = " | "

ORIGIN = re.compile(r"https?://(?:www\.)?([^/?#]*+)", re.IGNORECASE)
THREAD = re.compile(rf"/{REPO}/(?:issues|pulls?)/{NUMBER}", re.ASCII)
PARTS: dict[Kind, re.Pattern[str]] = {
    "comment": re.compile(rf"#issuecomment-{ID}"),
    "inline": re.compile(rf"#(?:discussion_)?r{ID}"),
    "review": re.compile(rf"#pullrequestreview-{ID}"),
    "job": re.compile(rf"[?&]check_run_id={ID}"),
}
CHECKS: dict[Kind, re.Pattern[str]] = {
    "job": re.compile(rf"/{REPO}/(?:actions/runs/\d++/job|runs)/{ID}", re.ASCII),
    "run": re.compile(rf"/{REPO}/actions/runs/{ID}", re.ASCII),
}
UPLOAD = re.compile(rf"/(?:user-attachments/(?:files|assets)/.|(?:{REPO}|storage/user/\d++)/(?:files|assets)/\d++/.)")
UPLOAD_BY_ID = re.compile(r"(?:/[\w.-]{1,100}+/[\w.-]{1,100}+)?/attachments/[0-9a-f-]{36}(?![\w-])", re.ASCII)
FILE_NAME = re.compile(r"\.(?:txt|log|patch|diff|json|jsonl|csv|tsv|pdf)\Z", re.IGNORECASE)


class Reference(NamedTuple):
    kind: Kind
    # In lower case. A file has none.
    repo: str = ""
    number: int = 0
    # Of the comment, review, job or workflow run.
    id: int = 0
    # Only a file has one.
    address: str = ""


def references(text: str, server: str, repo: str) -> list[Reference]:
    """In order and once each. `server` is where the forge serves its pages, and `repo` is where this was said."""
    if "#" not in text and "://" not in text:
        return []
    try:
        prose = "".join(_prose(visible(text, by_mail=False).text))
    except TooDeep:
        return []
    found = (
        _at(match["url"].rstrip(AFTER_A_URL), server)
        if match["url"]
        else Reference("thread", (match["repo"] or repo).lower(), int(match["number"]))
        for match in POINTER.finditer(prose)
    )
    return [one for one in dict.fromkeys(found) if one]


def _at(url: str, server: str) -> Reference | None:
    host, path = _split(url)
    own, prefix = _split(server)
    is_ours = host == own and (not prefix or path.startswith(f"{prefix}/"))
    path = path.removeprefix(prefix) if is_ours else path
    if (host in (own, _split(GITHUB)[0]) and UPLOAD.match(path)) or (is_ours and UPLOAD_BY_ID.match(path)):
        return Reference("file", address=url.partition("#")[0])
    if not is_ours:
        # A file on another site is not fetched, but its author should hear so.
        is_file = host == f"media.{own}" or FILE_NAME.search(re.split("[?#]", path, maxsplit=1)[0])
        return Reference("file", address=url.partition("#")[0]) if is_file else None
    if thread := THREAD.match(path):
        name, number = thread["repo"].lower(), int(thread["number"])
        for kind, pattern in PARTS.items():
            if part := pattern.search(path):
                return Reference(kind, name, 0 if kind == "job" else number, int(part["id"]))
        return Reference("thread", name, number)
    for kind, pattern in CHECKS.items():
        if check := pattern.match(path):
            return Reference(kind, check["repo"].lower(), id=int(check["id"]))
    return None


def _split(url: str) -> tuple[str, str]:
    origin = ORIGIN.match(url)
    return (origin[1].lower(), url[origin.end() :]) if origin else ("", "")


def _prose(text: str) -> Iterator[str]:
    """What the page shows outside quotes and code, with each link replaced by its address."""
    environment: dict[str, dict[str, dict[str, str]]] = {}
    tokens = BLOCKS.parse(text, environment)
    definitions = {label: _target(found["href"]) for label, found in environment.get("references", {}).items()}
    depths = dict.fromkeys((*NOT_SPOKEN, "a"), 0)
    # Apart from the tags, so that a stray `</blockquote>` does not end a quote that Markdown made.
    quotes = 0

    def address(link: re.Match[str]) -> str:
        if link["target"] is not None:
            return link["target"]
        return definitions.get(normalizeReference(link["label"] or link["words"]), link[0])

    for token in tokens:
        quotes += token.nesting * (token.tag == "blockquote")
        if token.type not in ("inline", "html_block"):
            continue
        shown = []
        for piece in pieces(token.content, is_html=token.type == "html_block"):
            spoken = not (quotes or any(depths.values()))
            if piece.kind == "tag":
                name, closes = piece.name.lower().lstrip("/"), piece.name.startswith("/")
                href = HREF.search(piece.text) if spoken and name == "a" else None
                shown.append(_target(href[1] or href[2] or "") if href else BREAK)
                if name in depths:
                    depths[name] = max(0, depths[name] + (-1 if closes else 1))
            elif not spoken or piece.kind in ("code", "comment"):
                shown.append(BREAK)
            elif piece.kind == "image":
                shown.append("\x01")
            elif piece.kind == "link":
                shown.append(f"]\x00{_target(piece.name.strip('<>'))}\x00")
            elif piece.kind == "escape":
                shown.append(BREAK if piece.text[1] in "#[]" else piece.text[1])
            else:
                shown.append(piece.text)
        yield LINK.sub(address, IMAGE.sub(BREAK, "".join(shown))) + BREAK


def _target(address: str) -> str:
    """A relative address, such as `#12`, leads to a place on the page."""
    if not ORIGIN.match(address):
        return BREAK
    return f" {quote(address.replace('&amp;', '&'), safe=IN_A_URL, errors='replace')} "
