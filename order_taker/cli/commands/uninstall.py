import os

import click

from order_taker.paths import Paths


@click.command()
def uninstall() -> None:
    """Stop the service and remove it."""
    from order_taker import service
    from order_taker.cli.output import show

    manager = service.manager(Paths.default(), os.environ)
    if manager.uninstall():
        show(f"Removed {manager.file}. Your config and threads are kept, and runs under way will finish.")
    else:
        show(f"The service is not installed: there is no {manager.file}.")
