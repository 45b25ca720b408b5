"""The texts of `/status` and of a long run's progress comment."""

from order_taker.agents import CLIS
from order_taker.config import LOCAL, Repo
from order_taker.core.outlook import Outlook
from order_taker.core.records import Epic, Gates, Run
from order_taker.core.thread import Thread
from order_taker.core.wording import writes
from order_taker.core.wording.messages import NAMES, code, dollars, duration, paragraphs

FINISHED = "That run has ended. What came of it is below."
VERBS = {"triage": "triaging", "plan": "planning", "work": "working", "review": "reviewing"}
HOLDS = {"usage_limit": "held by the usage limit", "logged_out": "held until the agent is signed in"}
MAX_STEP, MAX_DELAYED = 120, 3
GOING = ("started", "closed", "theirs")


def progress(run: Run, now: float, doing: str) -> str:
    return paragraphs(f"⏳ {_running(run, now)}.", doing and f"Now: {_step(doing)}", "My turn. `/stop` ends it.")


def _running(run: Run, now: float) -> str:
    who = f"{NAMES[run.agent]} has been {VERBS[run.stage]}" if run.agent else f"`{run.stage}` has been running"
    seconds = max(0, now - run.started)
    return f"{who} for {duration(seconds if seconds < 60 else seconds // 60 * 60)}"


def _step(doing: str) -> str:
    step = " ".join(doing.split())
    return code(step if len(step) <= MAX_STEP else step[:MAX_STEP] + "…")


def status(thread: Thread, settings: Repo, outlook: Outlook, doing: str, place: int, why_wait: str) -> str:
    """`why_wait` is why a comment would not reach the run under way."""
    if not thread.enrolled:
        how = "any comment" if "opened" in settings.start_on else "what `start_on` names in the config"
        return f"No thread has started here. Your turn: {how} starts one."
    passed = sum(message.id in thread.run.passed for message in thread.queued) if thread.run else 0
    counts = {"": len(thread.queued) - passed, " passed to this turn": passed}
    waiting = [f"{count} comment{'s' * (count != 1)}{where}" for where, count in counts.items() if count]
    comments = f"wait for the next run, since {why_wait}" if why_wait else "reach this turn while it works"
    waiting += [f"number {place} in line"] if place else []
    waiting += ["the daemon is paused"] if outlook.paused else []
    if (hold := outlook.holds.get(thread.next_agent or settings.default_agent)) and hold.until > outlook.now:
        waiting.append(HOLDS[hold.reason])
    cap = f" of ${settings.max_cost_per_thread:g}" if settings.max_cost_per_thread else ""
    rows = {
        "Phase": thread.phase + (f", on #{thread.pull.number}" if thread.open_pull and thread.pull else ""),
        "Agent": _agent(thread) if thread.choices.had_model or thread.choices.agent else "",
        "Machine": _machine(thread, settings, outlook),
        "Base": thread.choices.base and code(thread.choices.base),
        "Held": "text below a command that was refused" if thread.commands.refused else "",
        "Now": _running(thread.runs[0], outlook.now) if thread.runs else _activity(thread),
        "Parts": _parts(thread.epic) if thread.epic else "",
        "Step": doing and _step(doing),
        "Queue": ", ".join(waiting) or "empty",
        "New comments": comments if thread.runs else "",
        "Gates": _gates(thread.gates) if thread.gates else "nothing to check yet" * thread.live,
        "Delayed": _delayed(thread),
        "Spend": _spend(thread, cap),
    }
    mine = thread.runs or thread.owes_work or thread.delegating or _delayed(thread)
    paused = outlook.paused and thread.inbox and not thread.run
    waited_for = any(part.needs_you for part in outlook.parts.values() if part.approved) and not thread.runs
    turn = "My turn." if mine and not (thread.needs_you or paused or waited_for) else "Your turn."
    turn = "Your turn: exit the terminal, or `/stop` takes it back." if thread.terminal and not thread.runs else turn
    tries = "\n".join(_compared(one) for _, one in sorted(outlook.family.items()) if one.enrolled)
    listed = "\n".join(f"- **{name}:** {value}" for name, value in rows.items() if value)
    return paragraphs(listed, tries and f"**This and its forks**\n\n{tries}", turn)


def _activity(thread: Thread) -> str:
    """The eyes on the `/status` itself are nothing to speak of."""
    is_idle = thread.activity == "posting" and all(item.write.optional for item in thread.outbox.waiting)
    return "nothing" if is_idle else thread.activity or "nothing"


def _machine(thread: Thread, settings: Repo, outlook: Outlook) -> str:
    if not (name := thread.work.placement.machine) or {name, *settings.run_on} == {LOCAL}:
        return ""
    worker = outlook.machines.get(name)
    return code(name) + ", which is away" * bool(worker and worker.state == "away")


def _agent(thread: Thread) -> str:
    agent, model = thread.next_agent, thread.choices.model
    return NAMES[agent] + (f", with {code(model)}" if model else "") if agent else ""


def _spend(thread: Thread, cap: str = "") -> str:
    """A thread can have had both kinds of agent."""
    session = thread.session
    by_tokens = thread.agent and not CLIS[thread.agent].reports_cost
    money = [dollars(session.spent) + cap] if session.spent or not by_tokens else []
    return " and ".join(money + ([f"{session.tokens:,} tokens"] if session.tokens or not money else []))


def _compared(thread: Thread) -> str:
    pull, gates = thread.pull, thread.gates
    how = "merged" if thread.pulls.merged else "open" if thread.open_pull else "closed"
    size = ""
    if gates and gates.policy:
        count, lines = len(gates.policy.changed), gates.policy.lines
        size = f"{count} file{'s' * (count != 1)}" + (f", +{lines[0]:,} -{lines[1]:,}" if lines else "")
    stands = f"#{pull.number} {how}" if pull else "no pull request"
    facts = (_agent(thread), _results(gates) if gates else thread.phase, size, _spend(thread), stands)
    return f"- **#{thread.number}:** {' · '.join(filter(None, facts))}"


def _delayed(thread: Thread) -> str:
    late = [item for item in thread.outbox.waiting if item.delayed]
    return ", ".join(f"{writes.name(item.write)} ({code(item.reason)})" for item in late[:MAX_DELAYED])


def _parts(epic: Epic) -> str:
    going = [f"#{part.number} {state}" for part, state in zip(epic.parts, epic.states, strict=True) if state in GOING]
    return ", ".join(
        [f"{epic.states.count('merged')} of {len(epic.parts)} merged", *going, *["paused"] * epic.is_paused]
    )


def _gates(gates: Gates) -> str:
    state = {"held": "waits for `/publish`", "checking": "being checked", "dropped": "set aside"}
    return f"{gates.candidate.head[:7]} {state.get(gates.state, gates.state)} ({_results(gates)})"


def _results(gates: Gates) -> str:
    policy = gates.policy and ("blocked" if gates.policy.blocks else "held" if gates.policy.holds else "passed")
    steps = [f"policy {policy or 'not checked yet'}", *(["verify passed"] if gates.verified else [])]
    if gates.failed_verify:
        steps.append("verify failed")
    if gates.objections is not None:
        steps.append("review objected" if any(one.is_serious for one in gates.objections) else "review passed")
    return ", ".join(steps)
