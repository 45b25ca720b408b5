"""The texts of `/status` and of a long run's progress comment."""

from order_taker.config import Repo
from order_taker.core.messages import NAMES, code, dollars, duration
from order_taker.core.outlook import Outlook
from order_taker.core.thread import Gates, Run, Thread

FINISHED = "That run has ended. What came of it is below."
VERBS = {"plan": "planning", "work": "working"}
MAX_STEP = 120


def progress(run: Run, now: float, doing: str) -> str:
    return f"⏳ {_running(run, now, doing)}\n\nMy turn. `/stop` ends it."


def _running(run: Run, now: float, doing: str) -> str:
    who = f"{NAMES[run.agent]} has been {VERBS[run.stage]}" if run.agent else f"`{run.stage}` has been running"
    step = " ".join(doing.split())
    latest = f" Now: {code(step if len(step) <= MAX_STEP else step[:MAX_STEP] + '…')}" if step else ""
    return f"{who} for {duration(now - run.started)}.{latest}"


def status(thread: Thread, settings: Repo, outlook: Outlook, doing: str, place: int) -> str:
    if not thread.enrolled:
        return "No thread has started here. Your turn: any comment starts one."
    waiting = [f"{len(thread.queued)} comment(s)"] if thread.queued else []
    waiting += [f"number {place} for an agent"] if place else []
    waiting += ["the daemon is paused"] if outlook.paused else []
    if (hold := outlook.holds.get(thread.agent or settings.default_agent)) and hold.until > outlook.now:
        waiting.append(f"the agent is held: {hold.reason.replace('_', ' ')}")
    cap = f" of ${settings.max_cost_per_thread:g}" if settings.max_cost_per_thread else ""
    tokens = thread.totals.input_tokens + thread.totals.output_tokens
    rows = {
        "Phase": thread.phase + (f", on #{thread.pull.number}" if thread.open_pull and thread.pull else ""),
        "Now": _running(thread.run, outlook.now, doing) if thread.run else thread.activity or "nothing",
        "Queue": "; ".join(waiting) or "empty",
        "Gates": _gates(thread.gates) if thread.gates else "no candidate yet",
        "Spend": f"{tokens:,} tokens" if thread.agent == "codex" else dollars(thread.spent) + cap,
    }
    turn = "Your turn." if thread.needs_you or not thread.live else "My turn."
    return "\n".join(f"- **{name}:** {value}" for name, value in rows.items()) + f"\n\n{turn}"


def _gates(gates: Gates) -> str:
    policy = gates.policy and ("blocked" if gates.policy.blocks else "held" if gates.policy.holds else "passed")
    steps = [f"policy {policy or 'not checked yet'}", *(["verify passed"] if gates.verified else [])]
    state = {"held": "waits for `/publish`", "checking": "being checked", "dropped": "set aside"}
    return f"{gates.candidate.head[:7]} {state.get(gates.state, gates.state)} ({', '.join(steps)})"
