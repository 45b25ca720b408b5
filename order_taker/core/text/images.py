"""Finds the images that a message shows."""

import html
import re
from collections.abc import Iterator

from markdown_it.common.utils import normalizeReference, unescapeAll

from order_taker.core.text.markup import BLOCKS, pieces

SOURCE = re.compile(r"""\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""", re.IGNORECASE)
INLINE = re.compile(r"\(\s*+(?:<([^<>\n]*+)>|((?:[^\s()]|\([^\s()]*+\))++))")
REFERENCE = re.compile(r"\[([^\[\]]++)\]")


def image_addresses(text: str) -> list[str]:
    """Markdown images and `<img>` tags, in order and once each. One in code is only text."""
    if "![" not in text and "<img" not in text.lower():
        return []
    definitions: dict[str, dict[str, dict[str, str]]] = {}
    blocks = [token for token in BLOCKS.parse(text, definitions) if token.type in ("inline", "html_block")]
    references = {label: found["href"] for label, found in definitions.get("references", {}).items()}
    found = (one for block in blocks for one in _in_block(block.content, block.type == "html_block", references))
    return [address for address in dict.fromkeys(found) if address]


def _in_block(text: str, is_html: bool, references: dict[str, str]) -> Iterator[str]:
    end = 0
    for piece in pieces(text, is_html):
        end += len(piece.text)
        if piece.kind == "tag" and piece.name.lower() == "img" and (source := SOURCE.search(piece.text)):
            yield html.unescape(source[1] or source[2] or source[3] or "")
        elif piece.kind == "image" and (target := INLINE.match(text, end)):
            yield unescapeAll(target[1] or target[2] or "")
        elif piece.kind == "image" and (label := REFERENCE.match(text, end)):
            yield references.get(normalizeReference(label[1]), "")
