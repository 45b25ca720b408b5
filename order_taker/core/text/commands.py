"""Finds the commands that stand one to a line at the top of a text."""

import re

NAMES = (
    "status",
    "stop",
    "sync",
    "publish",
    "review",
    "help",
    "undo",
    "plan",
    "base",
    "agent",
    "model",
    "fork",
    "move",
)
# What stands beside these is part of the comment. Beside any other, it is the argument.
TAKE_TEXT = ("stop", "plan", "fork")
# Two neighbouring letters swapped. These are refused, where they would otherwise go to the agent as text.
MISSPELT = {
    f"{name[:at]}{name[at + 1]}{name[at]}{name[at + 2 :]}": name for name in NAMES for at in range(len(name) - 1)
}
LEADING_WORD = re.compile(r"/([A-Za-z]+)(?:[.!,:]?(?:\s+|\Z)|[。！，：])")


def command_in(text: str) -> str:
    """Empty when the text does not begin with one. Any other leading /word is ordinary text."""
    word = "" if text.startswith("    ") else word_in(text)
    return word if word in NAMES else MISSPELT.get(word, "")


def word_in(text: str) -> str:
    return found[1].lower() if (found := LEADING_WORD.match(text.lstrip("\n "))) else ""


def beside(line: str) -> str:
    return LEADING_WORD.sub("", line.strip(), count=1)


def split_commands(text: str) -> tuple[tuple[str, ...], str]:
    """The commands' lines, and what is said to the agent."""
    rows, lines, prose, used = text.split("\n"), list[str](), list[str](), 0
    for index, row in enumerate(rows):
        if name := command_in(row):
            word, rest = word_in(row), beside(row)
            lines.append(f"/{word}" if name in TAKE_TEXT else f"/{word} {rest}".rstrip())
            if name == "fork" and command_in(rest) in ("base", "agent", "model", "move"):
                lines.append(rest)
            elif name in TAKE_TEXT and rest:
                prose.append(rest)
            used = index + 1
        elif row.strip():
            break
    return tuple(lines), "\n".join([*prose, *rows[used:]]).lstrip("\n").rstrip() if lines else text
