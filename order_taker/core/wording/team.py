"""What the daemon says when several people share a thread, and when they take work back."""

import re

from order_taker.core.wording.messages import code

YOUR_TURN = re.compile(r"(?<![^\s_])Your turn(?=[:.])")
PLAN_REDONE = "That go was given while the plan was being redone, so I have not started."
GO_WHEN_READ = "Your turn: read the new plan, then give the go again."
GO_WHEN_POSTED = "My turn: the new plan follows, and waits for a go."
NO_COMMIT_NEEDED = "_There was nothing to change, so I am closing this._"
WHO_TOOK_THE_CARD = "This card left its column, but GitHub does not say who did that, so I carry on. `/stop` ends it."
CARD_MOVED, CARD_REMOVED, UNASSIGNED = "its card was moved", "its card was archived or removed", "I was unassigned"


def naming(text: str, login: str) -> str:
    """The daemon's own closing words are the last."""
    *_, last = None, *YOUR_TURN.finditer(text)
    return f"{text[: last.end()]}, @{login}{text[last.end() :]}" if last else text


def unlabeled(label: str) -> str:
    return f"the label {code(label)} was removed"


def withdrawn(how: str, kept: bool) -> str:
    comments = " What was said is kept." * kept
    return f"Withdrawn, since {how}.{comments} Nothing starts here until someone asks again."


def stopping(how: str) -> str:
    return f"Stopping, since {how}."


def part_is_theirs(position: int, number: int, assignees: tuple[str, ...]) -> str:
    people = ", ".join(f"@{login}" for login in assignees)
    return (
        f"Part {position}, #{number}, is in the hands of {people}, so I leave it to them. "
        "The rest follows when it is merged. To have me do it after all, give your go word there."
    )


def part_withdrawn(position: int, number: int) -> str:
    return f"Part {position}, #{number}, was taken back, so the rest waits. Your turn: give it a go again, or close it."


def part_deferred(parent: int) -> str:
    return f"This is a part of #{parent}, which starts it in its turn. Your go word here starts it now."


def backlog(cards: int) -> str:
    stood = f"{cards} card{'s' * (cards != 1)} stood in Ready when watching began"
    return f"{stood}, and will not start unasked. Run `order_taker backlog`."
