"""What the Ruby tool's state means as events."""

from datetime import datetime

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.ruby_state import RubyEvent, RubyRepo, RubyThread
from order_taker.core.text.visible import TooDeep, visible
from order_taker.core.text.words import said
from order_taker.core.values import Message, MessageKind, Place, Pull, Workspace

KINDS: dict[str, MessageKind] = {
    "issue_opened": "issue",
    "comment": "comment",
    "review_comment": "inline",
    "review": "review",
}


def baseline(repo: RubyRepo, now: int) -> e.Baseline:
    """Everything up to and including a cursor's second was handled."""

    def after(cursor: datetime | None) -> int:
        return int(cursor.timestamp()) + 1 if cursor else now

    cursors = repo.cursors
    return e.Baseline(*map(after, (cursors.issues, cursors.comments, cursors.review_comments, cursors.reviews)))


def take_over(number: int, old: RubyThread, settings: Repo, base: str, worktree: str) -> list[e.Event]:
    """What the file does not know of a pull request is filled in when the poller reads the thread's history."""
    working, ending = old.phase == "work", old.pending_wind_down not in (None, False)
    branch = old.branch or ""
    has_workspace = branch and (working or (ending and old.worktree))
    events: list[e.Event] = [
        e.Imported(
            agent=old.agent,
            # The Ruby tool chose Claude's session id before the first run, so an id alone proves nothing.
            session=(old.session_id or "") if old.session_started else "",
            live=old.phase != "archived",
            approved=working,
            workspace=Workspace(worktree, branch, branch, base, "", 1) if has_workspace else None,
            rounds=1 if branch else 0,
        )
    ]
    if old.pr_number:
        events.append(e.PullJoined(Pull(old.pr_number, "", branch, base)))
    if ending:
        dropped = [
            e.MessageDeclined(one.author or "", "", "its thread was to be cleaned up") for one in old.pending_events
        ]
        return [*events, *dropped, e.CleanupRequested("the Ruby tool")]
    for index, pending in enumerate(old.pending_events):
        events += _pending(f"ruby:{number}:{index}", pending, number, old, settings)
    return events


def _pending(key: str, pending: RubyEvent, number: int, old: RubyThread, settings: Repo) -> list[e.Event]:
    author, kind = pending.author or "", KINDS.get(pending.type, "comment")
    if author.lower() not in settings.authorized_authors:
        return [e.MessageDeclined(author, "", "its author is not in authorized_authors")]
    try:
        text, quotes = visible(pending.body or "", by_mail=kind in ("comment", "inline"))
    except TooDeep:
        return [e.MessageDeclined(author, "", "it nests too deeply")]
    place = Place(old.pr_number if old.pr_number and kind in ("inline", "review") else number)
    title = pending.title or (pending.state or "").replace("_", " ").capitalize()
    accepted = e.MessageAccepted(Message(key, kind, place, text, author, title, path=pending.path or "", quotes=quotes))
    go = old.phase == "plan" and pending.type in KINDS and said(pending.body or "", text, settings.go_word)
    return [accepted, e.WorkApproved(author)] if go else [accepted]
