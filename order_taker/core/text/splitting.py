"""Cuts long Markdown into parts that each fit a comment and each render by themselves."""

import re
from collections.abc import Iterator

# GitHub's limit is 65,536 characters; the rest is room for a marker and a footer.
MAX_PART = 60_000
OPENING = re.compile(r"( *(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})")
MAX_FENCE_LINE = 200


def split(text: str, limit: int = MAX_PART) -> list[str]:
    """Cut between blocks. A block that is itself too long is cut between lines, and its fence is reopened."""
    parts: list[list[str]] = [[]]
    size = 0
    for block in _blocks(close_fence(text)):
        for piece in _pieces(block, limit):
            if size + len(piece) > limit:
                parts.append([])
                size = 0
            parts[-1].append(piece)
            size += len(piece)
    return [part for pieces in parts if (part := "".join(pieces).strip("\n")).strip()]


def close_fence(text: str) -> str:
    """An open fence would swallow whatever follows it."""
    *_, (_, fence) = [("", ""), *fenced_lines(text)]
    return f"{text.removesuffix(chr(10))}\n{_closing(fence)}" if fence else text


def fenced_lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line, with the opening line of the fence that is open after it."""
    fence = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if not fence:
            fence = line.rstrip() if len(line) <= MAX_FENCE_LINE and OPENING.match(line) else ""
        elif _closes(fence, line):
            fence = ""
        yield line, fence


def _closing(fence: str) -> str:
    found = OPENING.match(fence)
    return " " * len(found[1]) + found[2] if found else ""


def _closes(fence: str, line: str) -> bool:
    closing, bare = _closing(fence), line.strip()
    mark = closing.lstrip()
    too_deep = len(line) - len(line.lstrip(" ")) > len(closing) - len(mark) + 3
    return bare.startswith(mark) and not bare.strip(mark[0]) and not too_deep


def _blocks(text: str) -> Iterator[list[tuple[str, str]]]:
    block: list[tuple[str, str]] = []
    inside = ""
    for line, fence in fenced_lines(text):
        if fence and not inside and block:
            yield block
            block = []
        block.append((line, fence))
        if not fence and (inside or not line.strip()):
            yield block
            block = []
        inside = fence
    if block:
        yield block


def _pieces(block: list[tuple[str, str]], limit: int) -> Iterator[str]:
    lines = [line for line, _ in block]
    if sum(map(len, lines)) <= limit:
        yield "".join(lines)
        return
    fence = block[0][1]
    opening, closing = (f"{fence}\n", f"{_closing(fence)}\n") if fence else ("", "")
    room = max(1, limit - len(opening) - len(closing) - 1)
    body = "".join(lines[1:-1] if fence else lines)
    start = 0
    while start < len(body):
        end = start + room
        if end < len(body):
            end = body.rfind("\n", start, end) + 1 or body.rfind(" ", start, end) + 1 or end
        piece = body[start:end]
        yield opening + piece.removesuffix("\n") + "\n" + closing if fence else piece
        start = end
