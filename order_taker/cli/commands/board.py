import os

import click

from order_taker.cli.output import agrees, show
from order_taker.errors import Problem
from order_taker.paths import Paths


@click.group()
def board() -> None:
    """Work with the GitHub Project that is the queue."""


@board.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def setup(yes: bool) -> None:
    """Add the columns and fields that the board lacks, after asking.

    Every existing option is kept, and every card keeps its values.
    """
    from order_taker import config, forges
    from order_taker.forge.boards import explain, title
    from order_taker.forge.errors import ForgeError
    from order_taker.system.env_file import adopt

    file = Paths.default().config
    loaded = config.load(file)
    if not (kind := loaded.file.forge.kind).has_boards:
        raise Problem(f"{kind.title} has no API for boards. A label in start_on can serve as the queue.")
    if not (named := loaded.file.board):
        raise Problem(f'{file} names no board. Add one, such as "board": {{"owner": "acme", "number": 1}}.')
    section, environ = loaded.file.forge, adopt(loaded, os.environ)
    forge = forges.connect(section, environ, forges.sign_in(section, environ, loaded.repos))
    try:
        project = forge.project(named)
        if not (gaps := project.layout().gaps()):
            show(f"The {title(named)} has every column and field.")
            return
        show(f"The {title(named)} lacks:")
        for gap in gaps:
            options = ", ".join(option.name.raw for option in gap.options)
            show(f"in {gap.name}: {options}" if gap.field else f"the field {gap.name}, with {options}", indent=2)
        if not (yes or agrees("Add them?")):
            raise Problem("Nothing was changed. Answer yes, or pass --yes.")
        # Read again: an option that someone added while the question waited must be kept too.
        for gap in project.layout().gaps():
            project.fill(gap)
    except ForgeError as error:
        raise Problem(explain(named, error, "set up")) from None
    show("Added them.")
