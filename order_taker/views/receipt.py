"""A thread's latest receipt, as people and scripts are shown it."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from order_taker.core.digests.receipts import Receipt, receipts, redacted
from order_taker.core.text.redaction import redact
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.forge.errors import ForgeError
from order_taker.host import api
from order_taker.views.backend import Backend
from order_taker.views.text import one_line

if TYPE_CHECKING:
    # It brings PyGithub, which the console has no use for.
    from order_taker.context import Context

PATIENCE_SECONDS = 3
TAIL_LINES = 15
REACHED = {
    "candidate": "not through its checks",
    "blocked": "blocked by the policy; this commit was not pushed",
    "verify_failed": "failed verification; this commit was not pushed",
    "held": "held; this commit was not pushed",
    "pushed": "pushed, with no pull request yet",
    "pull_request": "pull request",
    "no_commit": "done; it needed no commit",
}


def latest(backend: Backend, key: Key, connect: Callable[[], "Context"]) -> Receipt | None:
    """It needs neither GitHub nor a credential. With them, it says whether the base has moved by now."""
    if not (found := receipts(key, backend.ref(key), backend.store.entries(key))):
        return None
    receipt = found[-1]
    try:
        context = connect()
    except Problem:
        return redacted(receipt, redact)
    if receipt.reached != "no_commit" and (tip := _tip(context, key, receipt.base_branch)):
        receipt.base_moved = tip != receipt.base
    return redacted(receipt, context.redact)


def _tip(context: "Context", key: Key, branch: str) -> str:
    """Empty unless the origin answers quickly."""
    tips: dict[str, str] = {}

    def ask() -> None:
        with suppress(ForgeError, Problem, KeyError, api.Away):
            scope = context.scope(context.store.thread(key), context.watched()[key.repo])
            tips[branch] = context.host.ask(api.ReadTip(scope, branch))

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(PATIENCE_SECONDS)
    return tips.get(branch, "")


def rows(receipt: Receipt) -> list[tuple[str, list[str]]]:
    """Each label with its lines."""
    policy, verify = receipt.policy, receipt.verify
    verified = ["not run"]
    if verify:
        ended = "timed out" if verify.timed_out else f"exit status {verify.exit_status}"
        verified = [f"{'passed' if verify.passed else 'failed'}, {ended}", f"$ {one_line(verify.command, 2000)}"]
        verified += verify.output_tail.splitlines()[-TAIL_LINES:]
    moved = ", which has since moved" if receipt.base_moved else ""
    listed: list[tuple[str, Sequence[str | None]]] = [
        ("Thread", [receipt.thread]),
        ("Asked by", [receipt.requested_by]),
        ("Agent", [", ".join(filter(None, (receipt.agent, receipt.model)))]),
        ("Attempts", [str(receipt.attempts)]),
        ("Base", [f"{receipt.base} on {receipt.base_branch}{moved}"]),
        ("Head", [f"{receipt.head} for {receipt.branch}"]),
        ("Changed", [one_line(path, 2000) for path in receipt.changed_files]),
        ("Policy", [policy.result, *policy.reasons] if policy else ["not checked"]),
        ("Verify", verified),
        ("Released by", [receipt.released_by]),
        ("Reached", [REACHED[receipt.reached], receipt.pull_request_url]),
    ]
    return [(label, lines) for label, given in listed if (lines := list(filter(None, given)))]
