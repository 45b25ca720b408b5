import os

import click

from order_taker.paths import Paths


@click.command()
@click.option("--console", "only_console", is_flag=True, help="Remove only the web console's service.")
@click.option("--worker", metavar="NAME", help="Remove only this worker's service.")
def uninstall(only_console: bool, worker: str | None) -> None:
    """Stop the service and remove it, with the console's."""
    from order_taker import service
    from order_taker.cli.output import show
    from order_taker.config.machines import worker_name

    paths = Paths.default()
    if worker is not None:
        own = service.manager(paths, os.environ, service.worker_job(worker_name(worker)))
        removed = f"Removed {own.file}. Its workspaces are kept, and runs under way will finish."
        show(removed if own.uninstall() else f"That worker is not installed as a service: there is no {own.file}.")
        return
    manager, console = service.manager(paths, os.environ), service.manager(paths, os.environ, service.CONSOLE)
    if console.uninstall():
        show(f"Removed {console.file}.")
    elif only_console:
        show(f"The console is not installed as a service: there is no {console.file}.")
    if only_console:
        return
    if manager.uninstall():
        show(f"Removed {manager.file}. Your config and threads are kept, and runs under way will finish.")
    else:
        show(f"The service is not installed: there is no {manager.file}.")
