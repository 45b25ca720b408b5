"""What the gates found, in words for GitHub."""

from textwrap import dedent

from order_taker.core import events as e
from order_taker.core.records import FollowUp, Gates
from order_taker.core.text.redaction import redact
from order_taker.core.wording.messages import block, code, how_it_ended, paragraphs

MAX_LISTED = 10
MAX_COMMAND = 200


def checks(gates: Gates) -> str:
    """The receipt's short form."""
    policy = "passed" if not (gates.policy and gates.policy.holds) else "released" if gates.released else "held"
    verify = f"{_command(gates.verified)} passed" if gates.verified else "no verify command is set"
    count = len(gates.policy.changed) if gates.policy else 0
    commits = f"{gates.candidate.head[:7]} on {gates.candidate.base[:7]}"
    results = [f"{count} file{'s' * (count != 1)}", f"policy {policy}", verify]
    results += ["evidence recorded"] * (len(gates.evidence) == 2) + ["review passed"] * (gates.objections is not None)
    return f"**Checked** {commits}: {'; '.join(results)}."


def evidence(gates: Gates) -> str:
    commits = {"before": gates.candidate.base, "after": gates.candidate.head}
    runs = (
        paragraphs(
            f"**{one.stage.capitalize()}**, on {commits[one.stage][:7]}, it {how_it_ended(one)}:",
            block(one.output) or "_No output._",
        )
        for one in gates.evidence
    )
    return paragraphs("### Evidence", block(f"$ {redact(gates.evidence[0].command)}"), *runs) if gates.evidence else ""


def held(gates: Gates) -> str:
    assert gates.policy
    reasons = _listed(gates.policy.holds)
    return paragraphs(
        block(dedent(gates.policy.stat)),
        checks(gates),
        f"The policy holds it for you:\n{reasons}" if reasons else "",
        f"Your turn: comment `/publish` to push {gates.candidate.head[:7]}, or ask for changes.",
    )


def blocked(checked: e.PolicyChecked) -> str:
    fixtures = " A test fixture belongs in `policy.allow_secrets_in`." * any(" holds " in one for one in checked.blocks)
    return paragraphs(
        f"⚠️ I could not publish this, and no comment overrides that:\n{_listed(checked.blocks)}",
        f"Your turn: reply to have the agent rewrite its commits.{fixtures}",
    )


def unverified(ended: e.CommandEnded) -> str:
    return paragraphs(
        f"⚠️ Verification failed: {_command(ended.command)} {how_it_ended(ended)}.",
        block(ended.output),
        "Your turn: reply to have the agent try again.",
    )


def broken_evidence(ended: e.CommandEnded) -> str:
    return paragraphs(
        f"⚠️ The evidence command {_command(ended.command)} passes on the base, but {how_it_ended(ended)} on this work.",
        block(ended.output),
        "Your turn: reply to have the agent try again.",
    )


def merged(follow_up: FollowUp, outcome: e.CommandEnded | e.MergeFound | None) -> str:
    head, count = follow_up.head[:7], len(follow_up.fixes)
    threads = f"the {count} review threads that it fixed" if count > 1 else "the review thread that it fixed"
    resolving, leaving = (f" I am resolving {threads}." * bool(count), f" I left {threads} open." * bool(count))
    match outcome:
        case None:
            return f"The follow-up is merged. No verify command is set, so nothing checked {head}.{resolving}"
        case e.MergeFound():
            return paragraphs(
                f"⚠️ The follow-up is merged, but I could not read this branch to verify it.{leaving}",
                block(outcome.cause),
            )
        case e.CommandEnded(status="succeeded"):
            return f"The follow-up is merged, and {_command(outcome.command)} passed on {head}.{resolving}"
    failure = f"⚠️ The follow-up is merged, but on {head} {_command(outcome.command)} {how_it_ended(outcome)}."
    return paragraphs(failure + leaving, block(outcome.output))


def _command(text: str) -> str:
    """Redacted first, since half of a secret no longer looks like one."""
    return code(redact(text)[:MAX_COMMAND])


def _listed(lines: tuple[str, ...]) -> str:
    more = [f"- and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return "\n".join([*(f"- {line}" for line in lines[:MAX_LISTED]), *more])
