from pathlib import Path

import click

from order_taker.cli.output import show
from order_taker.config.reading import forge_section, load
from order_taker.paths import Paths


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repo", metavar="OWNER/NAME", help="The repo, if not the clone's origin, or a fork's upstream.")
def add(path: Path, repo: str | None) -> None:
    """Watch the clone at PATH, or the one you are in.

    The rest of the config stays as it was. A running daemon picks the repo up by itself.

    It proposes setup and verify where they are not set, also for a repo that is watched already. On a terminal it
    asks. Elsewhere it only prints them.
    """
    from order_taker.cli.proposing import offer_commands
    from order_taker.config.writing import add_repo, is_watched
    from order_taker.onboarding.first_config import about_the_fork, clone_at, named_repo, origin_repo, watching

    file, clone = Paths.default().config, clone_at(path.absolute())
    forge = forge_section(file)
    name = named_repo(repo, forge) if repo else origin_repo(clone, forge)
    name, fork = watching(clone, name, forge, is_chosen=bool(repo) or is_watched(file, name))
    added = add_repo(file, name, clone, fork)
    show(f"Added {name}, in {clone}, to {file}." if added else f"{name} is watched already, in {clone}.")
    if added and fork:
        show(about_the_fork(name, fork))
    offer_commands(file, load(file).repos[name])
