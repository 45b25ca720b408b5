"""Finds the commands that stand one to a line at the top of a text."""

import re

NAMES = ("status", "stop", "sync", "publish", "review", "help", "undo", "plan", "base", "agent", "model", "fork")
# What stands beside these is part of the comment. Beside any other, it is the argument.
TAKE_TEXT = ("stop", "plan", "fork")
LEADING_WORD = re.compile(r"/([A-Za-z]+)(?:[.!,:]?(?:\s+|\Z)|[。！，：])")


def command_in(text: str) -> str:
    """Empty when the text does not begin with one. Any other leading /word is ordinary text."""
    found = LEADING_WORD.match(text.lstrip("\n "))
    return found[1].lower() if found and found[1].lower() in NAMES and not text.startswith("    ") else ""


def beside(line: str) -> str:
    return LEADING_WORD.sub("", line.strip(), count=1)


def split_commands(text: str) -> tuple[tuple[str, ...], str]:
    """The commands' lines, and what is said to the agent."""
    rows, lines, prose, used = text.split("\n"), list[str](), list[str](), 0
    for index, row in enumerate(rows):
        if name := command_in(row):
            lines.append(f"/{name}" if name in TAKE_TEXT else f"/{name} {beside(row)}".rstrip())
            prose += [beside(row)] if name in TAKE_TEXT and beside(row) else []
            used = index + 1
        elif row.strip():
            break
    return tuple(lines), "\n".join([*prose, *rows[used:]]).lstrip("\n").rstrip() if lines else text
