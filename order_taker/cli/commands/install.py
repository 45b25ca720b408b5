import os
from typing import TYPE_CHECKING

import click

from order_taker.cli.output import show
from order_taker.errors import Problem
from order_taker.paths import Paths

if TYPE_CHECKING:
    from order_taker.config import Config
    from order_taker.service.manager import Manager


@click.command()
@click.option("--print", "only_print", is_flag=True, help="Show the service's file, and change nothing.")
@click.option("--console", "with_console", is_flag=True, help="Keep the web console running too.")
@click.option("--worker", metavar="NAME", help="Keep a worker of this name running, in place of the daemon.")
def install(only_print: bool, with_console: bool, worker: str | None) -> None:
    """Start the daemon now and at every login."""
    from order_taker import config, service
    from order_taker.config.machines import worker_name
    from order_taker.fleet.installed import server_of
    from order_taker.service import advice, folders
    from order_taker.system.env_file import with_env_file

    paths, shell = Paths.default(), os.environ
    if worker is not None and with_console:
        raise click.UsageError("The console belongs on the daemon's machine. Give --worker or --console.")
    job = service.DAEMON if worker is None else service.worker_job(worker_name(worker))
    daemon, console = service.manager(paths, shell, job), service.manager(paths, shell, service.CONSOLE)
    content = (console if with_console else daemon).render()
    loaded, there = None, daemon.environment(planned=True)
    # The file can be shown with no config, but a daemon could not start without one.
    try:
        loaded = config.load(paths.config)
        there = dict(with_env_file(loaded, there))
        if worker or loaded.file.temporal:
            server_of(loaded)
    except Problem as problem:
        if not only_print:
            raise
        if loaded:
            show(f"! {problem}", err=True, fg="yellow")
    if only_print or not loaded:
        click.echo(content, nl=False)
    elif worker:
        daemon.install()
        show(f"Installed {daemon.file}.", fg="green")
        show("The worker starts now and at every login. Check it with `order_taker doctor` on the daemon's machine.")
    elif with_console or console.file.exists():
        _install_both(daemon, console, loaded)
    else:
        _install(daemon)
    found = (loaded, paths, shell, there)
    for gap in (*advice.gaps(*found), *advice.others(*found), *folders.guarded(loaded, daemon)):
        show(f"! {gap.cause} {gap.fix}", err=True, fg="yellow")


def _install(daemon: "Manager") -> None:
    from order_taker.service.launchd import RUBY_LABEL, Launchd
    from order_taker.system.presence import daemon_pid

    if isinstance(daemon, Launchd) and daemon.has_ruby_agent():
        kept = daemon.retire_ruby_agent()
        show(f"Unloaded the Ruby tool's agent, {RUBY_LABEL}." + (f" Its file is now {kept}." if kept else ""))
    other = None if daemon.is_running() else daemon_pid(daemon.paths)
    daemon.install()
    show(f"Installed {daemon.file}.", fg="green")
    if other:
        show(f"Another order_taker is running, as process {other}. The service takes over once you stop it.")
    show("The daemon starts now and at every login. Check it with `order_taker doctor`.")


def _install_both(daemon: "Manager", console: "Manager", loaded: "Config") -> None:
    from order_taker.console.address import notice
    from order_taker.system.ports import is_listening

    settings = loaded.file.console
    # First, so that a bad setting changes nothing, and so that the console finds its token made.
    lines = notice(console.paths, settings)
    _install(daemon)
    taken = not console.is_running() and is_listening(settings.host, settings.port)
    console.install()
    show(f"Installed {console.file}.", fg="green")
    if taken:
        show(f"Port {settings.port} is in use. The console starts once it is free, or once you change console.port.")
    for line in lines:
        show(line)
    show("`order_taker console --link` prints the link again.")
