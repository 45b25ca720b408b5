"""Makes other people's text safe to show on a terminal."""

import re

# Control characters carry escape sequences, and direction overrides reorder what is shown.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = printable(" ".join(text[: 10 * width].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
