"""Between the go and the work: an issue's sub-issues, its linked branch and spec, and triage."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from order_taker.config import Repo
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake.activity import Account
from order_taker.core.specs import specs_among
from order_taker.core.steps.conversation import answer, remark
from order_taker.core.steps.epics import may_split
from order_taker.core.text.checklists import checklist
from order_taker.core.thread import Thread
from order_taker.core.values import Message, Part, Verdict
from order_taker.core.wording import messages

# As many sub-issues as GitHub allows.
MAX_LISTED = 100


def scout(thread: Thread) -> a.Action | None:
    begun = thread.scouting.found or thread.workspace or thread.open_pull or thread.is_pull or thread.epic
    if begun or not (thread.approved or thread.in_triage):
        return None
    return a.Scout(
        tuple(message.text for message in thread.conversation.unheard + thread.inbox if message.kind != "host")
    )


def listed_parts(thread: Thread, said: Sequence[Message], server: str, repo: str) -> list[int]:
    """The latest checklist of issues that an authorized person wrote. A comment can so replace the issue's own."""
    people = (one for one in reversed(said) if one.trusted and one.author and one.role != "aside")
    latest = next(filter(None, (checklist(one.text, server, repo) for one in people)), [])
    return [number for number in latest if number != thread.number][:MAX_LISTED] if may_split(thread) else []


def judge_links(
    thread: Thread,
    action: a.Scout,
    sub_issues: Sequence[tuple[int, int]],
    elsewhere: int,
    branches: Sequence[str],
    authorized: frozenset[int],
) -> e.Scouted | e.ChoiceNeeded:
    """`sub_issues` has each one's number and author. Only an authorized author's becomes a part."""
    found = e.Scouted()
    if may_split(thread):
        parts = tuple(number for number, author in sub_issues if author in authorized)
        left_out = tuple(number for number, author in sub_issues if author not in authorized)
        found = e.Scouted(parts=parts, left_out=left_out, elsewhere=elsewhere)
    if found.parts:
        return found
    branch = _choose(branches, action.said)
    return e.ChoiceNeeded("linked branch", tuple(branches)) if branch is None else replace(found, branch=branch)


def doubt(
    thread: Thread, branch: str, pushes: Sequence[tuple[Account, str]], trusted: frozenset[int]
) -> e.BranchDoubted | None:
    """`pushes` has who made each and its commit, the latest first. A go after the doubt was told vouches for it."""
    who, commit = next(((who, commit) for who, commit in pushes if who.id not in trusted), (None, ""))
    return e.BranchDoubted(branch, commit, who.login) if who and commit != thread.scouting.doubted else None


def judge_specs(found: e.Scouted, action: a.Scout, added: Sequence[str], settings: Repo) -> e.Event:
    specs = specs_among(added, settings)
    spec = _choose(specs, action.said)
    return e.ChoiceNeeded("spec", tuple(specs)) if spec is None else replace(found, spec=spec)


def _choose(options: Sequence[str], said: Sequence[str]) -> str | None:
    """The only one, or the one that a person last named. Empty when there are none, and None when it is not settled."""
    if len(options) <= 1:
        return "".join(options)
    for text in reversed(said):
        for spell in (str, lambda option: option.rpartition("/")[2]):
            named = [one for one in options if re.search(rf"(?<![\w/.-]){re.escape(spell(one))}(?![\w/-]|\.\w)", text)]
            if len(named) == 1:
                return named[0]
    return None


def after_scouting(thread: Thread, scouted: e.Scouted) -> list[e.Event]:
    if not (thread.approved or thread.in_triage):
        return []
    told = remark(thread, messages.parts_left_out(scouted.left_out, scouted.elsewhere))
    if scouted.parts:
        return [*told, e.EpicPlanned(tuple(Part(number=number) for number in scouted.parts))]
    return [*told, e.WorkApproved("order_taker", "its spec")] if scouted.spec and not thread.approved else told


def after_triage(thread: Thread, settings: Repo, verdict: Verdict | None) -> list[e.Event]:
    """Only a verdict that it is small starts work."""
    reply = verdict.reply if verdict else thread.session.prose
    if not thread.in_triage:
        return answer(thread, settings, reply)
    if verdict and verdict.status == "done":
        go = [e.WorkApproved("order_taker", "triage"), e.AgentPrompted("triaged")]
        return [*answer(thread, settings, reply, messages.TRIAGED), *go]
    return [e.TriageAsked(), *answer(thread, settings, reply, messages.TOO_LARGE)]
