"""Proposes `setup` and `verify` from a project's files. The rules are pure: nothing of the project's is run.

`setup` also runs in the agent's workspace, where whatever git does not ignore gets committed. So no proposed `setup`
writes a lock file, and an install that would leave something there is made part of `verify`.

To add a tool, write a function from `Files` to a `Recipe`, and list it below.
"""

from typing import NamedTuple

from order_taker.onboarding.proposals import cargo, go, make, node, uv
from order_taker.onboarding.proposals.values import Files

RULES = (node.recipe, uv.recipe, cargo.recipe, go.recipe)
KEYS = ("setup", "verify")
NO_INPUTS = (
    "No setup_inputs is proposed, since the install may build the project's own code. "
    "If it does not, list the lock file there, and verify will not install each time."
)


class Proposal(NamedTuple):
    # By config key.
    commands: dict[str, str]
    programs: list[str]
    notes: list[str]
    # `setup_inputs`, for the `setup` that is proposed.
    inputs: tuple[str, ...] = ()


def propose(files: Files, setup: str | None = None, verify: str | None = None) -> Proposal:
    """`setup` and `verify` are what is set already. Nothing is proposed in their place."""
    recipes = [recipe for rule in RULES if (recipe := rule(files))]
    tests = [recipe.test for recipe in recipes]
    if makefile := make.recipe(files):
        if makefile.test:
            # A Makefile's target is how the project says it is tested, and it mostly calls the other tools.
            tests = ["".join(recipe.runner for recipe in recipes) + makefile.test]
        recipes.append(makefile)

    early = [recipe.install for recipe in recipes if setup is None and not recipe.litters]
    # A setup of the user's own is trusted to install.
    late = [recipe.install for recipe in recipes if not setup and recipe.install not in early]
    commands = {"setup": _chain(early), "verify": _chain(late + tests) if verify is None and any(tests) else ""}
    commands = {key: command for key, command in commands.items() if command}

    notes = [recipe.note for recipe in recipes if recipe.note and verify is None]
    if "verify" in commands:
        notes += [
            f"Git does not ignore {recipe.litters}, so it could be committed. It is installed only for verify."
            for recipe in recipes
            if recipe.litters and setup is None
        ]
    words = " ".join(commands.values()).split()
    inputs = [recipe.inputs for recipe in recipes if recipe.install and recipe.install in early]
    listed = tuple(name for some in inputs for name in some) if all(inputs) else ()
    if inputs and not listed:
        notes.append(NO_INPUTS)
    return Proposal(commands, [recipe.program for recipe in recipes if recipe.program in words], notes, listed)


def _chain(commands: list[str]) -> str:
    return " && ".join(filter(None, commands))


__all__ = ["KEYS", "Files", "Proposal", "propose"]
