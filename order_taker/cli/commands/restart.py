import os

import click

from order_taker.paths import Paths


@click.command()
def restart() -> None:
    """Restart the service, with the console's and any worker's. Runs under way carry on."""
    from order_taker import config, service
    from order_taker.cli.output import show
    from order_taker.system.env_file import with_env_file

    paths = Paths.default()
    manager, console = service.manager(paths, os.environ), service.manager(paths, os.environ, service.CONSOLE)
    # A daemon lives through a bad edit on its last good config, but a new one could not start.
    workers = service.workers(paths, os.environ)
    for one in (manager, *workers):
        if one.file.exists():
            with_env_file(config.load(paths.config), one.environment())
    for one in workers:
        one.restart()
        show(f"Restarted {one.job.description}.")
    if workers and not manager.file.exists():
        return
    manager.restart()
    show("Restarted the service.")
    if console.file.exists():
        console.restart()
        show("Restarted the console.")
