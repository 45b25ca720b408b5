"""The characters that a reader cannot see."""

import re

# Tag characters spell ASCII invisibly, and runs of variation selectors can carry bytes.
SMUGGLED = re.compile("[\U000e0000-\U000e0fff\x00]|(?<=[\ufe00-\ufe0f])[\ufe00-\ufe0f]+")
# Joiners stay, one at a time: emoji and some scripts need them.
INVISIBLE = re.compile(
    "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u200b\u202a-\u202e\u2061-\u2064\u2066-\u2069\ufeff]"
    "|(?<=[\u200c-\u200f\u2060])[\u200c-\u200f\u2060]+"
)
