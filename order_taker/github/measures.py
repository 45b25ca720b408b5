"""What order_taker assumes of GitHub, each beside a way to see whether it is so."""

import time
from contextlib import suppress

from msgspec.structs import replace

from order_taker.core.intake.activity import Account, Note
from order_taker.forge import measures
from order_taker.forge.assumptions import HINT_GRACE, HINT_SLOW_SECONDS, LISTED_WITHIN
from order_taker.forge.client import Response, items
from order_taker.forge.errors import Outage, Refused
from order_taker.forge.measures import HINT, LISTED, REVIEW, WITHOUT, Seen, eventually
from order_taker.github import recent
from order_taker.github.feeds import PATHS
from order_taker.github.payloads import Issue, IssueComment
from order_taker.github.reads import Reader

ROUNDS, REREADS = 3, 5
NEWEST = "sort=updated&direction=desc&per_page=100"
FREE, EDITOR = "A 304 is free", "The editor is named"


class Measures:
    assumptions: tuple[str, ...] = (FREE, LISTED, EDITOR, REVIEW, HINT)

    def __init__(self, github: Reader) -> None:
        self._github = github

    def at_rest(self) -> dict[str, Seen]:
        return {FREE: free_304(self._github)}

    def after_opening(self, number: int) -> dict[str, Seen]:
        return {HINT: hint(self._github, number)}

    def after_commenting(self, comment: int) -> dict[str, Seen]:
        return {LISTED: listing(self._github, comment)}

    def after_editing(self, edited: Note, me: Account) -> dict[str, Seen]:
        return {EDITOR: editor(self._github, edited, me)}


def free_304(github: Reader) -> Seen:
    """The list may change meanwhile, and the user's other programs spend the same quota, so the best round counts."""
    url = f"{github.root}{PATHS['issues']}&{NEWEST}"
    costs: list[int] = []
    unchanged = False
    for _ in range(ROUNDS):
        first, second = github.client.get(url), github.client.get(url)
        rereads = [github.client.get(url, second.headers.get("etag", "")) for _ in range(REREADS)]
        if all(one.status == 304 for one in rereads):
            unchanged = True
            # A meter that an ordinary read does not move would show anything as free.
            if _spent(first, second) and (cost := _spent(second, rereads[-1])) is not None:
                costs.append(cost)
        if 0 in costs:
            break
    if not unchanged:
        return Seen(False, f"In {ROUNDS} tries, the list of issues never answered 304 {REREADS} times in a row.")
    if not costs:
        return Seen(None, "It answered 304, but showed no quota that an ordinary read spends.")
    text = f"{REREADS} answers of 304 spent {min(costs)} of the quota."
    if 0 < min(costs) < REREADS:
        return Seen(None, f"{text} Another program may be spending it too.")
    return Seen(not min(costs), text)


def _spent(before: Response, after: Response) -> int | None:
    """None with no quota, or when a new hour of it began in between."""
    with suppress(KeyError, ValueError):
        spent = int(before.headers["x-ratelimit-remaining"]) - int(after.headers["x-ratelimit-remaining"])
        if before.headers["x-ratelimit-reset"] == after.headers["x-ratelimit-reset"] and spent >= 0:
            return spent
    return None


def listing(github: Reader, comment: int) -> Seen:
    """Call as soon as the comment is made. It reads the list that the poller reads."""
    began, etag = time.monotonic(), ""
    reads: list[float] = []

    def is_listed() -> bool:
        nonlocal etag
        asked = time.monotonic() - began
        response = github.client.get(f"{github.root}{PATHS['comments']}?{NEWEST}", etag)
        reads.append(asked)
        etag = response.headers.get("etag", etag)
        return response.status != 304 and any(one.id == comment for one in items(response, IssueComment)[0])

    if not eventually(is_listed):
        return Seen(False, f"It was still not listed after {reads[-1]:.0f} s.")
    text = f"Listed after {reads[-1]:.1f} s, at read {len(reads)}."
    if reads[-1] <= LISTED_WITHIN:
        return Seen(True, text)
    # It is late only if a read saw that it was. Otherwise the reads were slow, or failed.
    if any(asked > LISTED_WITHIN for asked in reads[:-1]):
        return Seen(False, text)
    return Seen(None, f"{text} No read shows whether it was there in time.")


def hint(github: Reader, number: int) -> Seen:
    """Call as soon as the issue is opened. It reads the list that wakes a quiet repo's poll."""
    began, client = time.monotonic(), github.client
    try:
        issue = client.get(f"{github.root}/issues/{number}").read(Issue)
        while True:
            asked = time.monotonic()
            response = client.get(recent.URL)
            if (took := time.monotonic() - asked) > HINT_SLOW_SECONDS:
                return Seen(False, f"It took {took:.1f} s to answer. {WITHOUT}")
            if any(change.id == issue.id for change in recent.changes(response)):
                break
            if asked - began > HINT_GRACE:
                return Seen(False, f"It did not show the issue in {HINT_GRACE:g} s. {WITHOUT}")
            time.sleep(measures.PAUSE)
        text = f"It showed the issue after {time.monotonic() - began:.1f} s"
        for _ in range(REREADS):
            response = client.get(recent.URL, response.headers.get("etag", ""))
            if response.status == 304:
                return Seen(True, f"{text}, and then answered 304.")
    except Refused as refusal:
        return Seen(False, f"{refusal}. {WITHOUT}")
    except Outage as outage:
        return Seen(None, f"It could not be read. {outage}")
    return Seen(None, f"{text}, but changed at each of {REREADS} rereads. The account may see busy repos.")


def editor(github: Reader, edited: Note, me: Account) -> Seen:
    """By the edit check that intake uses."""
    editors: list[Account] = []

    def is_named() -> bool:
        editors.extend(github.with_editors([replace(edited, maybe_edited=True)])[0].editors)
        return bool(editors)

    try:
        if not eventually(is_named):
            return Seen(False, f"GraphQL showed no edit in {measures.PATIENCE:g} s.")
    except Refused as refusal:
        return Seen(False, f"GraphQL refused the question. {refusal}")
    if other := next((one for one in editors if one.id != me.id), None):
        return Seen(False, f"GraphQL named {other.login} (id {other.id}), not {me.login} (id {me.id}).")
    return Seen(True, f"GraphQL named {me.login}, by id.")
