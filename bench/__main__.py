"""Prints the table as Markdown. Progress goes to stderr, and the exit status is 1 if a target was missed."""

import sys
import time
from importlib import import_module
from pkgutil import iter_modules

import click
import structlog

from bench import measures
from bench.rows import HEADER

NAMES = sorted(module.name for module in iter_modules(measures.__path__))


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    """Run the named measures, or all of them."""
    # A daemon that is stepped in this process would log into the table.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    rows = []
    for name in names or NAMES:
        click.echo(f"{name} ... ", err=True, nl=False)
        began = time.monotonic()
        rows += import_module(f"{measures.__name__}.{name}").measure()
        click.echo(f"{time.monotonic() - began:.0f} s", err=True)
    click.echo("\n".join([HEADER, *map(str, rows)]))
    sys.exit(any(row.met is False for row in rows))


main(prog_name="script/bench")
