"""The parts of a pull request's text that are ours, and how they are changed around what people wrote."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from order_taker.core.text.splitting import close_fence
from order_taker.core.values import PullRequest, PullText, Revision, Verdict
from order_taker.core.wording.messages import MAX_DETAIL, block, paragraphs

MAX_TITLE = 256
# A body holds 65,536 characters, and the gates' findings and people's additions need room.
MAX_SUMMARY = 40_000
TAKEN_BACK = "The work that this proposed was taken back with `/undo`."
ACCOUNT = re.compile(r"(?:\n\n|\A)(_.*_)(?:\n\n|\Z)")
LINK = re.compile(r"\n\n(?:Closes|Follows) #\d+(?:\n\n<sub>.*)?\Z")


def parts_of(proposal: PullRequest, verdict: Verdict | None) -> PullText:
    """Earlier releases stored only the whole text."""
    reply = close_fence(verdict.reply).strip() if verdict else ""
    summary = reply if proposal.text.lstrip().startswith(reply) else proposal.text
    account = ACCOUNT.match(proposal.text.lstrip().removeprefix(summary))
    return PullText(proposal.title, summary, account[1] if account else "", LINK.sub("", proposal.footer))


def renamed(text: PullText, title: str | None, summary: str | None) -> PullText:
    title, summary = " ".join((title or "").split())[:MAX_TITLE], (summary or "").strip()[:MAX_SUMMARY]
    return replace(text, title=title or text.title, summary=close_fence(summary).strip() or text.summary)


def revised(
    title: str, body: str, old: PullText, new: PullText, as_posted: Callable[[str], str]
) -> tuple[str, str, list[str]]:
    """The title and the body to write, and which of the two a person has made their own."""
    kept = ["title"] if old.title != new.title and title not in (old.title, new.title) else []
    # GitHub's editor saves CRLF.
    body = body.replace("\r\n", "\n")
    for name in ("checks", "account", "summary"):
        before, after = (as_posted(getattr(one, name)).replace("\r\n", "\n") for one in (old, new))
        found, done = _find(body, before), _find(body, after)
        # A repeat finds its own work, in which the old text may live on.
        if before == after or (done and (not found or (done.start <= found.start and found.stop <= done.stop))):
            continue
        if found:
            body = body[: found.start] + after + body[found.stop :]
        elif name == "summary":
            body, kept = (body, [*kept, "description"]) if before else (f"{after}\n\n{body}", kept)
    return new.title if title == old.title else title, body, kept


def _find(body: str, part: str) -> range:
    """Where it stands as whole lines."""
    start = f"\n{body}\n".rfind(f"\n{part}\n") if part else -1
    return range(start, start + len(part)) if start >= 0 else range(0)


def kept(write: Revision, parts: list[str]) -> str:
    """With what the agent proposed, for a person to paste."""
    said = f"I left the {' and the '.join(parts)} of #{write.number} as someone edited {'them' if parts[1:] else 'it'}."
    proposed = {"title": write.wanted.title, "description": write.wanted.summary[:MAX_DETAIL]}
    return paragraphs(f"{said} The agent proposed:", *(block(proposed[part]) for part in parts)) if parts else ""
