"""Where in a diff an inline comment can sit."""

import re
from collections.abc import Iterator

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def places(diff: str, side: str) -> Iterator[tuple[int, int, list[str]]]:
    """For each line of one file's diff on that side: its number, its position, and its hunk so far."""
    hunk: list[str] = []
    line = position = 0
    for text in diff.removesuffix("\n").split("\n"):
        position += bool(hunk)
        if header := HUNK.match(text):
            hunk, line = [text], int(header[1 if side == "LEFT" else 2])
        elif hunk:
            hunk.append(text)
            if text.startswith((" ", "-" if side == "LEFT" else "+")):
                yield line, position, hunk
                line += 1
