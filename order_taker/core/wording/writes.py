"""What people call a write to GitHub."""

from order_taker.core.values import AnyWrite, Comment, NewIssue, PullRequest, Revision


def name(write: AnyWrite | None) -> str:
    match write:
        case Comment():
            return f"a comment on #{write.place.number}"
        case NewIssue() if write.order:
            return f"the issue {write.title!r}"
        case NewIssue() if write.fork:
            return "an issue for a fork"
        case Revision():
            return f"the text of #{write.number}"
        case NewIssue():
            return f"an issue for part {write.part + 1}"
        case PullRequest():
            return f"a pull request from {write.head}"
    return f"a {write.__struct_config__.tag}".replace("_", " ") if write else "a write"
