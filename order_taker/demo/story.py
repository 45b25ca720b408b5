"""The demo's tiny project, what the person might say about it, and the scripted agent's part."""

import shlex

from order_taker.demo.agent import ScriptedAgent

REPO, PERSON, BOT, GO_WORD = "demo/tab", "you", "your-bot", "roadhouse"
VERIFY = "python3 -m unittest -q"

TITLE = "Splitting $100 three ways loses a cent"
BODY = "`split(10000, 3)` gives 3333 each, which adds up to $99.99."
ANSWER = "Spread them out, a cent each."
GO = f"Sounds right. {GO_WORD}"
REVIEW = "What if there are no people? Please raise a clear error."

_SPLIT = '''def split(cents, people):
    """Each person's share of a bill, in cents."""
'''
_TESTS = """import unittest

from tab import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])
"""
FILES = {
    "README.md": "# tab\n\nSplits a restaurant bill.\n\nTest it with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
    "tab.py": f"{_SPLIT}    return [cents // people] * people\n",
    "test_tab.py": _TESTS,
}

_SHARES = """    share, spare = divmod(cents, people)
    return [share + (seat < spare) for seat in range(people)]
"""
_OFF_BY_ONE = _SHARES.replace("<", "<=")
_GUARD = """    if people < 1:
        raise ValueError("a bill needs at least one person")
"""
_SPARE_TEST = """
    def test_no_cent_is_lost(self):
        self.assertEqual(split(10000, 3), [3334, 3333, 3333])
"""
_GUARD_TEST = """
    def test_nobody(self):
        with self.assertRaises(ValueError):
            split(900, 0)
"""
FIXED = {"tab.py": _SPLIT + _SHARES, "test_tab.py": _TESTS + _SPARE_TEST}

PLAN = """`split` in `tab.py` rounds every share down, so the remainder is dropped. I would:

1. Hand out the spare cents, so that the shares add up to the bill.
2. Add a test for $100 among three.

Should one person pay all the spare cents, or should I spread them out?"""
_AGREED = "Will do: $100 among three becomes $33.34, $33.33 and $33.33. Ready when you are."
DONE = "`split` now hands out the spare cents one each, so the shares always add up to the bill. I added a test."
_GUARDED = "`split` now raises `ValueError` when there is nobody to pay, and a test covers it."
_CANNOT_READ = "I am a script, so I cannot read that; `demo --agent claude` or `codex` brings one that can."


def rehearse(agent: ScriptedAgent) -> None:
    """Of the rules that match a prompt, the last one here wins."""
    agent.on(reply=_CANNOT_READ)

    # Only a new session is told which repo it is in.
    agent.on(f"of {REPO}.", stage="read-only", reply=f"{_CANNOT_READ} The bug I know is a lost cent.\n\n{PLAN}")
    agent.on(TITLE, stage="read-only", reply=PLAN)
    agent.on(ANSWER, stage="read-only", reply=_AGREED)

    title = {"title": "Hand out the spare cents when splitting a bill"}
    slip = _commit("Hand out the spare cents", _OFF_BY_ONE, _SPARE_TEST)
    agent.on(stage="writing", times=1, shell=slip, reply=DONE, verdict=title)
    repair = _commit("Give out no more cents than are spare", _SHARES, _SPARE_TEST)
    agent.on("FAIL: test_no_cent_is_lost", stage="writing", shell=repair, reply=DONE, verdict=title)

    guard = _commit("Refuse a bill with nobody to pay it", _GUARD + _SHARES, _SPARE_TEST + _GUARD_TEST)
    agent.on(REVIEW, stage="writing", shell=guard, reply=_GUARDED, outcome="fixed")


def _commit(message: str, code: str, tests: str) -> str:
    files = {"tab.py": _SPLIT + code, "test_tab.py": _TESTS + tests}
    writes = [f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items()]
    return " && ".join([*writes, f"git commit -qam {shlex.quote(message)}"])
