"""What a slow `setup` adds to a thread's first round and to a later one, when `setup_inputs` is set."""

import time
from collections.abc import Iterator

from bench import rig
from bench.rows import Row, at_most
from tests.support.world import GO

SECONDS = 10
WORK = f"sleep {SECONDS}; echo $$ >> change; git add -A; git commit -qm Change"


def measure() -> Iterator[Row]:
    (first, later), (bare_first, bare_later) = rounds(f"sleep {SECONDS}"), rounds("")
    name = f"What a {SECONDS} s `setup` adds between the go word and the pull request, with an agent that takes as long"
    yield at_most(name, first - bare_first, 13, " s", 1)
    yield at_most("What it adds to each later round", later - bare_later, 2, " s", 1)


def rounds(setup: str) -> list[float]:
    """Each is begun just after a poll, so that the wait for the next is the same."""
    with rig.world() as w:
        w.configure(setup=setup, setup_inputs=["README.md"], verify="true")
        w.agent.on(stage="writing", shell=WORK)
        seconds = []
        with rig.daemon(w):
            issue = None
            for count in (1, 2):
                rig.next_poll(w)
                began = time.monotonic()
                if issue:
                    w.github.comment(issue, "And another.")
                issue = issue or w.github.open_issue(w.repo, "A change", GO)
                w.github.wait_for(lambda issue=issue, count=count: len(w.replies(issue)) >= count, rig.PATIENCE)
                seconds.append(time.monotonic() - began)
        assert w.repo.pulls
        return seconds
