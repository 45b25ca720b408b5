"""What is said of a text that may have been edited, on a forge that names no editors."""

from collections.abc import Sequence

from order_taker.config import Repo
from order_taker.core.wording.messages import code

MAX_NAMED = 5


def unvouched(kind: str, forge: str) -> str:
    if kind in ("issue", "pull"):
        return f"it had changed before I read it, if only by a label, and {forge} does not say who edits a text"
    how = "edited, or outdated by a push," if kind == "inline" else "edited"
    return f"it was {how} before I read it, and {forge} does not say who edits a text"


def opening_unvouched(settings: Repo, needs_go: bool, has_checklist: bool) -> str:
    told = [
        f"This had changed before I first read it, if only by a label or a comment. {settings.forge.title} does not "
        "say whether its text was edited, or by whom. So the agent gets that text marked untrusted, without its "
        "images and links, and no word or command in it counts."
    ]
    if needs_go:
        label = settings.labels.approved
        told += ["For its checklist to make an epic, post that again in a comment."] * has_checklist
        told += [f"The go must come in a comment{f', or by the label {code(label)}' if label else ''}."]
    return " ".join(told)


def given_as_first_read(settings: Repo) -> str:
    return (
        f"This was edited after I first read it, and {settings.forge.title} does not say by whom. "
        "So the agent gets it as it first stood. Say any change in a new comment."
    )


def left_out(urls: Sequence[str], settings: Repo) -> str:
    more = f", and {len(urls) - MAX_NAMED} more" if len(urls) > MAX_NAMED else ""
    return (
        f"The agent is not given comments that were edited, since {settings.forge.title} does not say by whom. "
        f"Post again whatever still matters of {', '.join(urls[:MAX_NAMED])}{more}"
    )
