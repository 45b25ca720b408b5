import os

import click

from order_taker.paths import Paths


@click.command()
def restart() -> None:
    """Restart the service. Runs under way carry on."""
    from order_taker import config, service
    from order_taker.cli.output import show

    paths = Paths.default()
    manager = service.manager(paths, os.environ)
    # A daemon lives through a bad edit on its last good config, but a new one could not start.
    if manager.file.exists():
        config.load(paths.config)
    manager.restart()
    show("Restarted the service.")
