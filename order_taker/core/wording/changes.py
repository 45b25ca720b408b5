"""The answers to the commands that change a thread's course."""

import re

from order_taker.agents import CLIS
from order_taker.config import AGENTS, Agent
from order_taker.core import events as e
from order_taker.core.thread import Thread
from order_taker.core.values import Orders, Pull
from order_taker.core.wording.messages import NAMES, block, code, paragraphs
from order_taker.core.wording.unpublished import listed

MAX_SHOWN, MAX_QUOTED = 60, 500
TEXT_WAITS = "What you wrote below it waits for the corrected command, or goes with your next comment."
UNDO_TAKES_NOTHING = "`/undo` takes back one whole turn, and takes no argument. Put any text on the line below it."
UNDO_TOO_EARLY = "The work is still under way, so I undid nothing. Wait for its reply, or put `/stop` above `/undo`."
NOTHING_TO_UNDO = "No working turn here has a change left to take back."
UNDO_AFTER_MOVE = "`/undo` cannot reach the turns from before the move. Ask for the change to be reverted instead."
UNDO_AFTER_MERGE = (
    "This is merged, so `/undo` cannot reach it. Revert the pull request on {forge}, or ask for a change."
)
FORK_WAITS = "Your turn: say what to try here."
EPIC_PLANS = "An epic's own conversation is always planning. `/stop` pauses its parts, and `/plan` works in each."
ALREADY_PLANNING = "Nothing changes here until your go word."
BASE_TOO_LATE = "Work has begun here, so its base stays. To start from another, comment `/fork` with `/base` below it."
NOTHING_TO_FORK = "No thread has started here, so there is nothing to fork."
FORK_OF_A_DRY_RUN = "This is a dry run, which opens no issue. Comment `/fork` on {forge}."
ONE_FORK = "I forked nothing, since a comment holds one `/fork`. Post each by itself."
IN_A_TERMINAL = "This waits, since its session is open in a terminal. Your turn: exit there, or `/stop` takes it back."


def _shown(argument: str) -> str:
    return code(argument if len(argument) <= MAX_SHOWN else argument[:MAX_SHOWN] + "…")


def no_name(what: str, argument: str, *examples: str) -> str:
    fault = f"{_shown(argument)} is not a {what}'s name" if argument else f"No {what} was named"
    return f"{fault}, so nothing changed. Write {' or '.join(map(code, examples))}."


def no_agent(argument: str) -> str:
    fault = f"I know no agent {_shown(argument)}" if argument else "No agent was named"
    return f"{fault}, so nothing changed. Write {' or '.join(code(f'/agent {one}') for one in AGENTS)}."


def misspelt(word: str, name: str) -> str:
    return f"There is no `/{word}`, so nothing changed. Did you mean `/{name}`?"


def too_many(limit: int) -> str:
    return f"A comment holds {limit} commands at most, so I obeyed none."


def planning_again(thread: Thread) -> str:
    kept = f"The work so far and #{thread.open_pull.number} are" if thread.open_pull else "The work so far is"
    return "Back to planning, read-only, until your next go." + f" {kept} kept." * bool(thread.workspace)


def base_chosen(branch: str) -> str:
    return f"The base is now {code(branch)}."


def no_base(checked: e.BaseChecked, repo: str) -> str:
    if checked.cause:
        return (
            f"I could not ask the origin for {_shown(checked.branch)}, so nothing changed: {code(checked.cause[:300])}."
        )
    return f"{code(repo)} has no branch {_shown(checked.branch)}, so nothing changed."


def same_agent(agent: Agent) -> str:
    return f"The agent is already {NAMES[agent]}."


def not_installed(agent: Agent) -> str:
    return (
        f"{NAMES[agent]} is not installed on the machine, so nothing changed. {code(CLIS[agent].install)} mends that."
    )


def agent_changed(thread: Thread, agent: Agent) -> str:
    if thread.run and thread.run.agent:
        said = f"{NAMES[agent]} takes over when this run ends."
    else:
        said = f"The agent is now {NAMES[agent]}."
    said += " It starts a new session from the history." * bool(thread.session.id and thread.agent != agent)
    return said + " It uses its usual model." * bool(thread.choices.model)


def model_changed(thread: Thread, agent: Agent, model: str) -> str:
    when = " from the next run" * bool(thread.run and thread.run.agent)
    return f"{NAMES[agent]} uses {code(model) if model else 'its usual model'} here{when}."


def other_agent(thread: Thread) -> str:
    """For the reply to a comment whose tag came too late."""
    named = thread.conversation.asks_for
    if not (named and thread.agent) or named == thread.next_agent:
        return ""
    return f"_This session is {NAMES[thread.agent]}'s. `/agent {named}` moves the thread to {NAMES[named]}._"


def not_undone(failed: e.UndoFailed) -> str:
    if failed.cause:
        return paragraphs("⚠️ I could not undo the last turn.", block(failed.cause), "Your turn.")
    return (
        f"I undid nothing: others have since changed the same lines, in {listed(failed.conflicts)}. "
        "Your turn: ask the agent to take it back around their work."
    )


def fork_title(thread: Thread) -> str:
    title = re.sub(r" \(fork of #\d+\)\Z", "", thread.title)[:230] or "Another try"
    return f"{title} (fork of #{thread.number})"


def fork_body(origin: int) -> str:
    return f"A fork of #{origin}."


def forked_to(number: int) -> str:
    return f"Forked to #{number}."


def forked_from(origin: int, orders: Orders) -> str:
    """GitHub notifies nobody of an issue that the daemon opened, and a mention subscribes them."""
    if not orders.comment:
        return f"This knows what was said in #{origin}."
    said = "\n".join(message.text for message in orders.messages)
    said = said if len(said) <= MAX_QUOTED else said[:MAX_QUOTED] + "…"
    quoted = "\n".join(f"> {line}" for line in said.split("\n")) if said else ""
    return paragraphs(f"@{orders.by} forked this from #{origin}{':' if said else '.'}", quoted)


def fork_refused(reason: str) -> str:
    return paragraphs("⚠️ I could not open the fork's issue.", block(reason), "Your turn: mend that, and `/fork` again.")


def sibling_merged(sibling: int, pull: Pull) -> str:
    merged = f"#{sibling}, another try at this, was merged in #{pull.number}, into {code(pull.base)}."
    return f"{merged} Your turn: close this one if it is no longer needed."


def terminal_ended(thread: Thread) -> str:
    mine = thread.owes_work and not thread.halted
    return f"I ended the session in the terminal. {'My turn.' if mine else 'Your turn: the next comment carries on.'}"


def revision_refused(reason: str) -> str:
    return paragraphs("⚠️ I could not update the pull request's title and description.", block(reason))


def own_model(thread: Thread) -> str:
    model = thread.choices.model
    return f"The model here is {code(model)}. If that is the cause, comment `/model default` with your reply." * bool(
        model
    )
