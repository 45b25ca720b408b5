import click

from order_taker import __version__
from order_taker.cli.output import show


@click.command()
def version() -> None:
    """Print the version."""
    show(f"order_taker {__version__}")
