"""What the daemon itself says on GitHub. Each message is short, says whose turn it is, and never holds the go word."""

import math
import re
from datetime import UTC, datetime

from order_taker.agents import CLIS
from order_taker.config import LOCAL, Agent, Settings
from order_taker.core import events as e
from order_taker.core.values import Pull
from order_taker.core.wording import pushes

NAMES = {agent: cli.title for agent, cli in CLIS.items()}
MAX_DETAIL = 3000
# `pull_opened`, `answered_on`, `signature` or `STOPPED`. Those that earlier versions wrote must still match.
ANSWER = re.compile(
    r"\AOpened #\d+\. |\AAnswered on #\d+\.\s*\Z|`order_taker resume [^`\n]+`</sub>\s*\Z"
    r"|(?:\A|\n)Stopped\. The session and the work so far are kept\."
)

YOUR_TURN = "_Your turn._"
RETRY = "Your turn: reply to try again."
PLANNED = "_Your turn: reply, or give your go word._"
NO_ANSWER = "The agent finished without a word. Your turn: reply to ask it again."
QUESTION = "_Your turn: reply, and the work carries on._"
GAVE_UP = "_The agent could not finish. Your turn: tell it how to go on._"
NO_VERDICT = "_The agent did not say whether it is done. Your turn: reply to carry on._"
NOT_PUSHED_YET = "_Newer comments go to the agent first._"
CUT_SHORT = "⚠️ The run was cut short, and this thread was closed before it could go on. Reply to carry on."
STOPPED = "Stopped. The session and the work so far are kept. Your turn: the next comment carries on."
STOPPED_SHORT = "_Stopped. Your turn: the next comment carries on._"
CLOSED_WITH_A_GO = "This is closed, so I have not started. Your turn: to start, reopen it and give your go word again."
CLEANED_UP = "Cleaned up and archived. A new comment revives this thread."
CLEANUP_WAITS = "I will clean up when this run ends, and publish nothing of it. `/stop` ends it now."
NO_FIX = "_That run was for a red check, and made no commit._"
UP_TO_DATE = "The branch already has everything on its base. Your turn."
PAUSED = "The daemon is paused, and your comments are kept. Your turn: run `order_taker unpause` on the machine."
HELP = """\
- `/status` what is going on
- `/stop` end the run
- `/undo` take back the last turn
- `/plan` go back to planning
- `/publish` push the workspace
- `/sync` merge the base in
- `/review [deep]` get a review
- `/base BRANCH` start from it
- `/agent codex` change the agent
- `/model NAME` or `default`
- `/fork TEXT` try another way
- `/move NAME` change the machine

Put commands at the top, one to a line. The rest goes to the agent, and your go word starts work. \
`/help` repeats this."""
TRIAGED = "_This is small enough to start on. My turn._"
TOO_LARGE = "_This needs a plan first. Your turn: reply to work one out, or give your go word to start anyway._"
PLAN_WRITTEN = "_The plan is committed. My turn: the work follows._"
NO_PLAN = "⚠️ The agent committed no plan for the spec, so no work was started. " + RETRY
NO_EVIDENCE = "⚠️ Evidence is required, and the agent named no command for it. " + RETRY
NOT_SPLIT = (
    "_It was not split: only a whole issue with no spec can be, into 20 parts at most. Your turn: reply to go on._"
)
EPIC_STOPPED = "Stopped: no further part starts. Your turn: give your go word here to carry on."
EPIC_RESUMED = "Carrying on with the parts that are left. My turn."
PARTS_OPENED = "ℹ️ Each part now has its issue."
EPIC_DONE = "No part is left, so this is done."
EPIC_EMPTY = "No part is left, and none was merged. Your turn: close this, or reply to plan it again."
WHO_MOVED = (
    "This is in Ready, but I cannot tell who put it there, so I have not started. "
    "Your turn: if it should start, move it out of Ready and back."
)
FORK = "it comes from a fork, where I cannot push"
FOLLOW_UP_IN_A_FORK = "its branch is in a fork, where I open no follow-up (`delivery`)"
OWN_BASE = "its head is the base branch, to which I never push"
BRANCH_KEEPS_MOVING = "The branch moved on the origin before each attempt to push."


def code(text: str) -> str:
    """A code span that the text cannot break out of."""
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"


def block(text: str) -> str:
    """The end of some output, in a fence that it cannot break out of."""
    tail = text.strip() if len(text) <= MAX_DETAIL else "…" + text.rstrip()[-MAX_DETAIL:]
    fence = "`" * max(3, _longest_ticks(tail) + 1)
    return f"{fence}text\n{tail}\n{fence}" if tail else ""


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min {rest} s".removesuffix(" 0 s") if minutes else f"{rest} s"


def answered_on(number: int) -> str:
    return f"Answered on #{number}."


def pull_opened(pull: Pull) -> str:
    return f"Opened #{pull.number}. Your turn: review it, or merge it."


def pull_refused(branch: str, reason: str) -> str:
    opening = f"⚠️ The work is pushed to {code(branch)}, but I could not open a pull request."
    return paragraphs(opening, block(reason), RETRY)


def pull_delayed(branch: str, reason: str, forge: str) -> str:
    opening = f"⏳ The work is pushed to {code(branch)}, but {forge} has so far failed to open its pull request."
    return paragraphs(opening, block(reason), "My turn: I keep trying.")


def pull_withdrawn(branch: str, can_publish: bool) -> str:
    said = f"The work is pushed to {code(branch)}. I opened no pull request, since I was told to stop first."
    return said + " `/publish` opens one." * can_publish


def offline(cause: str) -> str:
    said = "_I could not check the origin, so this rests on code that may be out of date:_"
    return f"{said} {code(cause)}" if cause else ""


def work_refused(reason: str) -> str:
    return f"I can discuss this pull request but not work on it: {reason}. To have the change made, open an issue."


def throttled(limit: int, wait: float) -> str:
    return (
        f"This thread has had {limit} runs in an hour, which is its limit (`max_runs_per_hour`). "
        f"New comments are kept. My turn: I carry on in about {math.ceil(wait / 60)} min."
    )


def session_lost(agent: Agent) -> str:
    return f"{NAMES[agent]}'s transcript of this thread is gone, so I am starting a new session from its history."


def session_full(agent: Agent) -> str:
    return (
        f"{NAMES[agent]}'s session is too long for its model, so I am starting a new session from the thread's history."
    )


def history_cut(count: int) -> str:
    return f"This thread is longer than a prompt can hold, so the agent was not given {count} of its oldest comments."


def images_missed(missed: tuple[tuple[str, str], ...]) -> str:
    lines = [f"- {code(address)}: {problem}" for address, problem in missed[:5]]
    lines += [f"- and {len(missed) - 5} more"] * (len(missed) > 5)
    what, it = ("an image", "it") if len(missed) == 1 else (f"{len(missed)} images", "them")
    closing = f"My turn: the agent carries on without {it}. To show {it}, attach {it} to a new comment."
    return paragraphs(f"I could not fetch {what}:", "\n".join(lines), closing)


def references_missed(missed: tuple[tuple[str, str], ...]) -> str:
    lines = [f"- {code(name)}: {problem}" for name, problem in missed]
    closing = "My turn: the agent carries on with the rest. If something here matters, paste it into a new comment."
    return paragraphs("I could not read all that was pointed at:", "\n".join(lines), closing)


def declined(url: str, reason: str) -> str:
    return f"I did not act on {url}: {reason}. Your turn: post it again as a new comment."


def run_failed(agent: Agent, ended: e.RunEnded, settings: Settings) -> str:
    name = NAMES[agent]
    match ended.status:
        case "timed_out":
            limit = duration(settings.run_timeout_seconds)
            return f"⚠️ {name} timed out after {limit} (`run_timeout_seconds`). Its work is kept. {RETRY}"
        case "stalled":
            limit = duration(settings.stall_timeout_seconds)
            return (
                f"⚠️ {name} kept falling silent: its model sent nothing for {limit} (`stall_timeout_seconds`). "
                f"Check the machine's network. {RETRY}"
            )
        case "died":
            return paragraphs(
                f"⚠️ {name}'s run failed: its process was lost before it ended.", block(ended.error), RETRY
            )
    return paragraphs(f"⚠️ {name}'s run failed.", block(ended.error), RETRY)


def unresolved(files: tuple[str, ...]) -> str:
    return "These files still have merge conflicts:\n" + "\n".join(files)


def step_failed(failure: e.StepFailed) -> str:
    opening = {
        "workspace": "⚠️ I could not prepare the workspace, so no work was started.",
        "setup": "⚠️ The `setup` command failed, so no work was started.",
        "review": "⚠️ The review could not be finished, so nothing was approved or pushed.",
        "publish": "⚠️ I could not publish the work. It is kept in the workspace.",
        "push": "⚠️ A push was interrupted, and the origin cannot be asked what came of it.",
        "cleanup": "⚠️ I could not clean up, so the workspace was left as it is.",
    }
    retry = "reply to try again" + ", or repeat `/review` if you asked for it" * (failure.step == "review")
    advice = pushes.advice(failure.cause) if failure.step in ("publish", "workspace") else ""
    return paragraphs(opening[failure.step], block(failure.cause), advice, f"Your turn: mend that, then {retry}.")


def work_lost(failure: e.StepFailed) -> str:
    opening = "⚠️ The commit that waited here no longer exists, so nothing was pushed."
    return paragraphs(opening, block(failure.cause), "Your turn: reply, and say what to do again.")


def clone_on(machine: str) -> str:
    return "your clone" if machine == LOCAL else f"the clone on {code(machine)}"


def _machine(name: str) -> str:
    return "the machine" if name == LOCAL else code(name)


def rescued(refs: tuple[str, ...], machine: str = LOCAL) -> str:
    return f"Cleaned up. {saved_as(refs, clone_on(machine))}"


def saved_as(refs: tuple[str, ...], clone: str, can_ask: bool = True) -> str:
    """A repository inside the workspace has a history of its own, under the workspace's ref and a number."""
    inner = [ref for ref in refs if re.search(r"/\d+-[\d-]+$", ref)]
    own = [ref for ref in refs if ref not in inner]
    otherwise = ", or reply and ask for it" if can_ask else " there"
    return paragraphs(
        f"Work that was not pushed is saved in {clone} as {' and '.join(map(code, refs))}.",
        *(f"To get it back, run {code(f'git switch -c rescued {ref}')}{otherwise}." for ref in own[:1]),
        *(
            f"{code(ref)} is from a submodule, or another repository inside the workspace. "
            f"To get it back, run {code(f'git fetch PATH_OF_YOUR_CLONE {ref}:rescued')} in that repository."
            for ref in inner
        ),
    )


def how_it_ended(ended: e.CommandEnded) -> str:
    if ended.status == "timed_out":
        return f"timed out after {duration(ended.seconds)}"
    if ended.status == "stopped":
        return "was stopped"
    return "could not be run" if ended.exit_status is None else f"exited with status {ended.exit_status}"


def transcript_of(ended: e.CommandEnded) -> str:
    return f"$ {ended.command}\n{ended.output}\n[{how_it_ended(ended)}]"


def teardown_failed(ended: e.CommandEnded) -> str:
    return paragraphs("⚠️ The `teardown` command failed. I am cleaning up all the same.", block(transcript_of(ended)))


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.005 or not amount else "under $0.01"


def signature(agent: Agent, seconds: float, cost: float | None, ref: str) -> str:
    parts = [NAMES[agent], duration(max(1, seconds)), *([dollars(cost)] if cost is not None else [])]
    return f"<sub>{' · '.join(parts)} · `order_taker resume {ref}`</sub>"


def is_answer(text: str) -> bool:
    """Whether something that the daemon wrote ends a turn: it is signed, or it points to where the answer is."""
    return bool(ANSWER.search(text))


def log_behind(said: list[tuple[str, str, str]], joined: Pull | None) -> str:
    """Each comment is its author, its address if that is known, and its text."""
    starts = [" ".join(text.split())[:80] or "…" for _, _, text in said]
    lines = [
        f"- {code(start)}, by {code(author)} {url}".rstrip()
        for (author, url, _), start in zip(said, starts, strict=True)
    ]
    return paragraphs(
        "I found replies of mine here that my log lacks. It was restored from a backup, or a second daemon is running.",
        "I take these as answered:\n\n" + "\n".join(lines) if lines else "",
        f"I carry on with #{joined.number}." if joined else "",
        "If something still needs an answer, say it again.",
    )


def queued(place: int) -> str:
    return f"⏳ This thread is number {place} in the queue. My turn: I start when there is room."


def _reset(hold: e.AgentHeld, with_wait: bool = True) -> str:
    if not hold.resets_at:
        return "when it lifts"
    wait = duration(60 * math.ceil(max(1, hold.resets_at - hold.since) / 60))
    return f"after {datetime.fromtimestamp(hold.resets_at, UTC):%H:%M UTC on %b %-d}" + f" (in {wait})" * with_wait


def run_refused(hold: e.AgentHeld) -> str:
    what = "has reached its usage limit" if hold.reason == "usage_limit" else "could not sign in"
    what += "" if hold.machine == LOCAL else f" on {code(hold.machine)}"
    return f"{'⏳' if hold.reason == 'usage_limit' else '⚠️'} {NAMES[hold.agent]} {what}."


def usage_limit(hold: e.AgentHeld) -> str:
    return paragraphs(run_refused(hold), f"My turn: I carry on by myself {_reset(hold)}. `/stop` cancels that.")


def agent_offered(agent: Agent) -> str:
    return f" `/agent {agent}` has {NAMES[agent]} carry on now."


def logged_out(agent: Agent, machine: str = LOCAL) -> str:
    fix = code(CLIS[agent].login_command)
    where = _machine(machine)
    return f"⚠️ {NAMES[agent]} could not sign in. Your turn: run {fix} on {where}. Queued work then carries on."


def waiting_for(hold: e.AgentHeld) -> str:
    if hold.reason == "usage_limit":
        return f"{run_refused(hold)} My turn: I start on this {_reset(hold, with_wait=False)}."
    where = _machine(hold.machine)
    return f"This is queued until {NAMES[hold.agent]} is signed in again on {where}. It then starts by itself."


def thread_capped(spent: float, cap: float, is_epic: bool) -> str:
    return (
        f"This {'epic, with its parts,' if is_epic else 'thread'} has cost {dollars(spent)}, and its cap is ${cap:g}. "
        "Your turn: raise `max_cost_per_thread` in the config, and it carries on."
    )


def day_capped(spent: float, cap: float) -> str:
    return (
        f"Today's runs have cost {dollars(spent)}, and the cap is ${cap:g}. "
        "My turn: I carry on after midnight, or when you raise `max_cost_per_day`."
    )


def still_red(names: list[str]) -> str:
    checks = ", ".join(map(code, names[:5]))
    return f"⚠️ I could not get {checks} to pass, and have stopped trying. Your turn: reply to go on."


def which(choice: e.ChoiceNeeded) -> str:
    options = "\n".join(f"- {code(option)}" for option in choice.options[:20])
    return paragraphs(f"There is more than one {choice.of}:", options, "Your turn: which is it? Reply with its name.")


def branch_doubted(doubt: e.BranchDoubted) -> str:
    return (
        f"I have not started: {code(doubt.by)}, who is not authorized, pushed {doubt.commit[:7]} to the linked branch "
        f"{code(doubt.branch)}. Your turn: read the branch or unlink it, then give your go word."
    )


def text_unusable(reason: str) -> str:
    return f"I have not started, because I cannot use the text above: {reason}. Your turn: reply with what is wanted."


def parts_left_out(numbers: tuple[int, ...], elsewhere: int) -> str:
    named = ", ".join(f"#{number}" for number in numbers)
    return paragraphs(
        f"I leave out {named}: not opened by an authorized author." * bool(numbers),
        f"I leave out the sub-issues that are in other repos ({elsewhere})." * bool(elsewhere),
    )


def part_of(position: int, count: int, parent: int) -> str:
    return f"Part {position} of {count} of #{parent}."


def part_started(position: int, count: int, number: int) -> str:
    return f"Part {position} of {count} has started, in #{number}. My turn."


def part_waits(position: int, number: int, pull: int) -> str:
    if pull:
        return f"Part {position} is ready, in #{pull}. Your turn: review it, or merge it."
    return f"Part {position} waits for you. Your turn: reply in #{number}."


def part_closed(number: int) -> str:
    return (
        f"#{number} ended without a merge, so the rest waits. "
        "Your turn: give your go word there to try it again, or here to skip it."
    )


def part_refused(reason: str) -> str:
    opening = "⚠️ I could not open a sub-issue, so the rest waits."
    return paragraphs(opening, block(reason), "Your turn: mend that, then give your go word here.")


def attachment_refused(reason: str) -> str:
    opening = "⚠️ I opened a part as an issue, but could not make it a sub-issue of this one."
    return paragraphs(opening, block(reason), "The parts are done in order all the same.")


def closing_refused(reason: str) -> str:
    return paragraphs("⚠️ I could not close this issue.", block(reason), "Your turn: close it.")
