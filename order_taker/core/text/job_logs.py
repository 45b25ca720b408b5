"""Reduces a check's output to what helps an agent."""

import re

from order_taker.core.text.characters import INVISIBLE, SMUGGLED

TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|[ -/]*+[0-~])")
# What Actions prints from here on is the same for every job, and long enough to push the failure out of a tail.
CLEANUP = "\nPost job cleanup.\n"


def plain(output: str) -> str:
    text = TIMESTAMP.sub("", re.sub(r"\r\n?", "\n", output))
    text = INVISIBLE.sub("", SMUGGLED.sub("", ESCAPE.sub("", text)))
    return text.partition(CLEANUP)[0].strip()


def tail(text: str, size: int) -> str:
    return text if len(text) <= size else "…" + text[-size:]
