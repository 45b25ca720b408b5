"""The host's own line under a working reply: what was pushed, what the host did, and what remains."""

from collections.abc import Iterator, Sequence

from order_taker.core.records import Unpublished
from order_taker.core.thread import Thread
from order_taker.core.values import HOST, PERSON, SETUP, Deed, Inventory, Names, Uncommitted
from order_taker.core.wording.messages import clone_on, code

MAX_NAMED = 8

NOT_SYNCED = (
    "I did not merge the base, since that would push commits which nobody has handed in. "
    "Your turn: `/publish` them or have the agent finish, then `/sync`."
)
MOVED = "The branch moved on the origin, and the workspace has newer commits. Your turn: `/publish` sends them all."
UNDO_WAITS = "Pushing that would carry out commits which nobody has handed in. Your turn: `/publish` sends them all."
STILL_FAILED = "Work that failed its checks is never pushed. Your turn: reply to have the agent mend it."
REFUSED_BY_A_HOOK = (
    "The agent staged its work but made no commit, so one of your git hooks may have refused it. "
    "Your turn: reply to have it mended, or `/publish` to commit it without hooks."
)
ENDED_FIRST = "_The thread ended before this could be published._"
NOTHING_WAITING = "No work is waiting to be published."

DEEDS = {
    "committed": "I committed {names} as {result}, without git hooks.",
    "replayed": "Pushed commits were rewritten in the workspace, so the result is a new commit, {result}.",
    "unchanged": "Pushed commits were rewritten in the workspace, but no file changed, so they stay as they were.",
    "saved_branch": "The work on {names} is not part of this branch. It is saved in {clone} as {result}.",
    "saved_overwritten": "Your work in the workspace was overwritten{in_names}. It is saved in {clone} as {result}.",
    "set_aside": "Changes{in_names} were in the way of newer commits. They are saved in {clone} as {result}.",
    "reverted": "I took back the last turn's changes{in_names}, with a new commit.",
    "taken_out": "I took the last turn's unpushed changes{in_names} out. They are saved in {clone} as {result}.",
    "pushed": "The agent pushed {result} by itself, past the gates.",
    "remade": "The workspace had to be made again. What it held is saved in {clone} as {result}.",
}


def line(thread: Thread, pushed: str = "") -> str:
    """`pushed` is the commit that has just reached the origin, if one has."""
    work = thread.unpublished
    deeds = [_deed(deed, thread.machine) for deed in work.inventory.deeds if deed not in work.reported]
    if pushed and thread.gates and thread.gates.carries_unfinished:
        deeds.insert(0, "It includes commits of an earlier request that did not finish.")
    remains = [] if thread.ending else list(_remains(thread))
    return f"_{' '.join([origin(thread, pushed), *deeds, *remains])}_"


def has_news(work: Unpublished) -> bool:
    """Whether the line tells something that is told only once."""
    return (work.inventory.deeds, work.inventory.empty_submodules) != (work.reported, work.reported_empty)


def origin(thread: Thread, pushed: str) -> str:
    gates, branch = thread.gates, code(thread.workspace.branch) if thread.workspace else "its branch"
    where = f"#{thread.pull.number}" if thread.pull else branch
    if pushed:
        return (
            f"{pushed[:7]} is on {where}."
            if gates and gates.candidate.is_pushed
            else f"Pushed {pushed[:7]} to {where}."
        )
    if gates and gates.push == "unknown":
        return f"I do not know whether {gates.candidate.head[:7]} reached {where}."
    if earlier := thread.unpublished.unproposed:
        return f"{earlier[:7]} is on {branch}, with no pull request yet, and is still the last commit pushed."
    work = thread.unpublished
    by_the_agent = any(deed.kind == "pushed" and deed not in work.reported for deed in work.inventory.deeds)
    return "I made no push." if by_the_agent else "Nothing was pushed."


def _deed(deed: Deed, machine: str) -> str:
    result = code(deed.result) if deed.result.startswith("refs/") else deed.result[:7]
    names = listed(deed.names)
    return DEEDS[deed.kind].format(
        names=names, in_names=names and f" in {names}", result=result, clone=clone_on(machine)
    )


def _remains(thread: Thread) -> Iterator[str]:
    work, inventory, gates = thread.unpublished, thread.unpublished.inventory, thread.gates
    held = gates.candidate.head if gates and gates.state == "held" else ""
    if held:
        yield f"{held[:7]} waits for your `/publish`."
    if inventory.head not in ("", held) and not inventory.is_pushed:
        yield f"The workspace is at {inventory.head[:7]}, which is not pushed."
    if inventory.elsewhere:
        yield f"It has commits on {listed(Names(inventory.elsewhere, len(inventory.elsewhere)))}."
    if inventory.unfinished:
        yield f"A {inventory.unfinished} is unfinished there."
    groups: dict[str, list[Uncommitted]] = {}
    for group in inventory.uncommitted:
        groups.setdefault(_whose(work, group), []).append(group)
    if groups:
        yield "Not committed: " + "; ".join(f"{listed(joined(same))} ({whose})" for whose, same in groups.items()) + "."
    if not held and thread.stage == "work" and (work.has_unfinished_commits or groups.keys() & {"unfinished", "yours"}):
        yield "`/publish` sends the work as it stands."
    if inventory.empty_submodules.count and inventory.empty_submodules != work.reported_empty:
        yield left_empty(inventory.empty_submodules)


def left_empty(submodules: Names) -> str:
    why = "A submodule is fetched only from the URL that the base branch gives, and only if that answers."
    return f"Left empty: {listed(submodules)}. {why}" if submodules.count else ""


def _whose(work: Unpublished, group: Uncommitted) -> str:
    if group.nested:
        return "in a git repository of its own"
    for author, whose in ((SETUP, "changed by `setup`"), (HOST, "from a merge"), (PERSON, "yours")):
        if author in group.by:
            return whose
    requests = {run: request for request in work.requests for run in request.runs}
    if not all(run in requests for run in group.by):
        return "left out"
    return "unfinished" if any(requests[run].unfinished for run in group.by) else "the agent's"


def joined(groups: Sequence[Uncommitted]) -> Names:
    return Names(tuple(name for group in groups for name in group.files.first), sum(one.files.count for one in groups))


def listed(names: Names) -> str:
    shown = names.first[:MAX_NAMED]
    return ", ".join(map(code, shown)) + (f" and {names.count - len(shown):,} more" if names.count > len(shown) else "")


def lines(names: Names, remark: str = "") -> list[str]:
    """For a prompt."""
    more = names.count - len(names.first)
    return [
        *(f"{name}{remark}" for name in names.first),
        *([f"and {more} more, which `git status` shows"] * (more > 0)),
    ]


def leftovers(work: Unpublished, groups: Sequence[Uncommitted], with_branches: bool) -> list[str]:
    """What is handed back to the agent."""
    inventory, plain = work.inventory, [group for group in groups if not group.nested]
    unfinished = [group for group in plain if _whose(work, group) == "unfinished"]
    return [
        *lines(joined([group for group in plain if group not in unfinished])),
        *lines(joined(unfinished), " (from an earlier request that was cut short, so it may be half done)"),
        *lines(joined([group for group in groups if group.nested]), " (in a git repository of its own)"),
        *(f"commits on {branch}, which is not your branch" for branch in inventory.elsewhere if with_branches),
        *(["a rebase that is not finished"] if inventory.unfinished == "rebase" else []),
    ]


def not_the_agents(work: Unpublished, inventory: Inventory) -> list[str]:
    """The uncommitted changes that a turn must leave out of its commits."""
    groups = [(group, _whose(work, Uncommitted(group.by, group.files))) for group in inventory.uncommitted]
    others = {"changed by `setup`": "changed by setup", "yours": "a person's own edit", "left out": "left out earlier"}
    return [row for group, whose in groups if whose in others for row in lines(group.files, f" ({others[whose]})")]
