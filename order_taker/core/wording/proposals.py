"""What is said when GitHub refuses a setting of a new pull request."""

from collections.abc import Sequence

from order_taker.core.wording.messages import code

MAX_REASON = 200
NOT_A_DRAFT = "{forge} would not make this a draft (`pull_request.draft`), so it is an ordinary pull request."


def reviewers_refused(names: Sequence[str], reason: str) -> str:
    """In code spans, which notify nobody."""
    listed = ", ".join(map(code, names))
    return f"I could not ask {listed} for a review (`pull_request.reviewers`): {code(reason[:MAX_REASON])}"
