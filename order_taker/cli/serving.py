"""Commands about the daemon and its store."""

import click

from order_taker import __version__
from order_taker.cli.output import show
from order_taker.paths import Paths
from order_taker.views.desk import Desk


@click.command()
def run() -> None:
    """Run the daemon in the foreground."""
    from order_taker import daemon

    daemon.run(Paths.default())


@click.command()
def rebuild() -> None:
    """Drop the store's projections and refold them from the log."""
    from rich.console import Console

    store = Desk().store
    with Console(stderr=True).status("Refolding the log"):
        store.rebuild()
    show(f"Refolded {store.position()} events.")


@click.command()
def version() -> None:
    """Print the version."""
    show(f"order_taker {__version__}")
