import click

from order_taker.paths import Paths


@click.command()
def run() -> None:
    """Run the daemon in the foreground."""
    from order_taker import daemon

    daemon.run(Paths.default())
