"""How `init` and `add` offer `setup` and `verify`."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import click

from order_taker.cli.output import show
from order_taker.cli.terminal import on_terminal
from order_taker.config import Repo
from order_taker.config.writing import as_members, set_keys
from order_taker.errors import Problem
from order_taker.host.git import Git, GitError
from order_taker.host.project import read_project
from order_taker.onboarding.base_branch import already_set, files_at, last_fetched
from order_taker.onboarding.proposals import KEYS, Proposal, propose
from order_taker.system.environment import without_tokens

NONE = "-"


def offer_commands(file: Path, settings: Repo) -> None:
    """The repo is in the config by now, so nothing that goes wrong here fails the command."""
    try:
        present, proposal = _look(settings)
    except (Problem, GitError) as problem:
        show(f"No setup or verify is proposed. {problem}", err=True, fg="yellow")
        return
    commands, entry = proposal.commands, f"the entry for {settings.name} in {file}"
    if commands:
        show(f"\nProposed for {settings.name}, from the files of its base branch:")
        _show_members(_with_inputs(commands, proposal))
    for note in proposal.notes:
        show(note, fg="yellow")
    for program in proposal.programs:
        if not shutil.which(program):
            show(f"{program} is not on PATH. Install it before work starts.", fg="yellow")

    if commands and not on_terminal():
        show(f'To use that, paste it before "path" in {entry}.')
    elif commands and (commands := _ask(commands, [key for key in KEYS if key not in present])):
        _save(file, settings.name, _with_inputs(commands, proposal))
    if "verify" not in present | commands:
        cause = "With no verify," if "verify" in proposal.commands else "No test command was found, so"
        show(f'{cause} work is pushed untested. Set "verify" in {entry}: a command, or "" to do without.')


def _look(settings: Repo) -> tuple[dict[str, str], Proposal]:
    """What is set already, and what to propose for the rest."""
    git, present = Git(settings.clone, without_tokens(os.environ, ())), already_set(settings)
    if len(present) == len(KEYS) or not (base := last_fetched(git, settings)):
        return present, Proposal({}, [], [])
    projects = [read_project(git, base)]
    # A file that is not pushed yet counts too, since a key in the config would outrank it for good.
    with suppress(Problem):
        projects.append(read_project(git, "HEAD"))
    present = already_set(settings, *projects)
    proposal = propose(files_at(git, base), **present)
    has_inputs = settings.setup_inputs is not None or any(project.setup_inputs for project in projects)
    return present, proposal._replace(inputs=()) if has_inputs else proposal


def _with_inputs(commands: dict[str, str], proposal: Proposal) -> dict[str, object]:
    """They hold only for the `setup` that was proposed."""
    is_proposed = proposal.inputs and commands.get("setup") == proposal.commands["setup"]
    return {**commands, **({"setup_inputs": proposal.inputs} if is_proposed else {})}


def _show_members(commands: dict[str, object]) -> None:
    for member in as_members(commands):
        show(f"{member},", indent=2)


def _ask(commands: dict[str, str], keys: list[str]) -> dict[str, str]:
    choice = click.Choice(["y", "yes", "e", "edit", "n", "no"], case_sensitive=False)
    try:
        answer = click.prompt("Use that? Yes, edit or no", "yes", type=choice, show_choices=False)
        if answer.startswith("e"):
            show(f"Type a shell command, Enter for the one shown, or {NONE} for none.")
            typed = {key: click.prompt(key, commands.get(key, NONE)).strip() for key in keys}
            return {key: command for key, command in typed.items() if command not in ("", NONE)}
    except click.Abort:
        show()
        return {}
    return commands if answer.startswith("y") else {}


def _save(file: Path, name: str, commands: dict[str, object]) -> None:
    try:
        set_keys(file, name, commands)
    except Problem as problem:
        show(str(problem), err=True, fg="yellow")
        show(f'Nothing was saved. Paste this before "path" in the entry for {name}:')
        _show_members(commands)
    else:
        show(f"Saved {' and '.join(key for key in KEYS if key in commands)} in {file}.", fg="green")
