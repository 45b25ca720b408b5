"""How `init` offers the sandbox, manual publishing, and answering only when addressed."""

import shutil
from contextlib import suppress
from pathlib import Path

import click

from order_taker.cli.output import agrees, show
from order_taker.cli.terminal import on_terminal
from order_taker.config.writing import as_members, set_keys

OFFERS = (
    (
        {"sandbox": True},
        "A sandbox hides your other files, logins and the network from agents.",
        "It costs installing srt, a token for the model, and listing what builds need in sandbox_allow.",
        "Use the sandbox?",
    ),
    (
        {"publish": "manual"},
        "Manual publishing pushes nothing until you have seen what changed.",
        "It costs one more comment, /publish, before each push.",
        "Publish manually?",
    ),
)


def offer_safeguards(file: Path) -> None:
    chosen: dict[str, object] = {}
    with suppress(click.Abort):
        for keys, gain, cost, question in OFFERS:
            show(f"\n{gain}\n{cost}")
            chosen |= keys if click.confirm(question) else {}
    if chosen:
        set_keys(file, None, chosen)
        show(f"Saved {' and '.join(as_members(chosen))} in {file}.", fg="green")
    if "sandbox" in chosen:
        missing = "" if shutil.which("srt") else "srt is not on PATH, so no agent can run yet. "
        show(f"{missing}`order_taker doctor` says what the sandbox still needs.", fg="yellow")


def offer_addressed(file: Path) -> None:
    show("\nEvery comment on a thread costs a run, even one that is meant for a teammate.")
    if not on_terminal():
        show('To answer only what is meant for the agent, add "answer": "addressed" to the config.')
    elif agrees("Answer only what is meant for the agent?"):
        set_keys(file, None, {"answer": "addressed"})
        show(f'Saved "answer": "addressed" in {file}.', fg="green")
