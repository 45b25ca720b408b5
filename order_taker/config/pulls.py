"""Checks the settings that say where work is pushed, and who is asked to review it."""

import re

from order_taker.errors import Problem

PREFIX = re.compile(r"[\w./+-]{0,100}", re.ASCII)
# What git refuses in a branch's name, or would take for a flag or for another kind of ref.
NOT_A_BRANCH = re.compile(r"^[-/.]|^(refs|HEAD)/|/[/.]|\.\.|\.lock/")
REVIEWER = re.compile(r"\w[\w-]*(\[bot\]|/[\w.-]+)?", re.ASCII)


def check_prefix(prefix: str, where: str) -> None:
    if not PREFIX.fullmatch(prefix) or NOT_A_BRANCH.search(prefix):
        raise Problem(
            f"{where} is {prefix!r}, which cannot begin a branch's name. "
            'Use up to 100 letters, digits and "-_+./", as in "bots/order-taker/".'
        )


def reviewers(given: list[str], where: str) -> list[str]:
    names = [text.strip().removeprefix("@").lower() for text in given]
    if wrong := [text for text, name in zip(given, names, strict=True) if not REVIEWER.fullmatch(name)]:
        raise Problem(f'{where} holds {wrong[0]!r}. Write each reviewer like "octocat", or a team like "org/team".')
    return list(dict.fromkeys(names))
