import click

from order_taker.cli.output import agrees, progress, show
from order_taker.errors import Problem


@click.command()
@click.argument("repo", required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def backlog(repo: str | None, yes: bool) -> None:
    """Start what was waiting before watching began.

    It lists the open issues that already met `start_on`, and the cards that stood in Ready. It asks, and starts them.
    """
    from order_taker.daemon import open_context
    from order_taker.forge.errors import ForgeError
    from order_taker.poller.backlog import find, start
    from order_taker.system.presence import daemon_pid, wake_daemon
    from order_taker.views import orders
    from order_taker.views.backend import Backend

    backend = Backend()
    names = [backend.repo_named(repo)] if repo else list(backend.config.repos)
    context = open_context(backend.paths, backend.environ)
    try:
        with progress(f"Reading {context.forge.title}"):
            waiting = find(context, [context.config.repos[name] for name in names], orders.user())
        if not waiting:
            show("Nothing was waiting when watching began.")
            return
        for one in waiting:
            show(f"{one.settings.name}#{one.key.number}  {' '.join(one.title.split())}")
            show(one.why, indent=2)
        if not (yes or agrees("Start it?" if len(waiting) == 1 else f"Start these {len(waiting)}?")):
            raise Problem("Nothing was started. Answer yes, or pass --yes. To start only one, comment on it.")
        for one in waiting:
            ref, reason = f"{one.settings.name}#{one.key.number}", start(context, one)
            show(f"{ref} did not start: {reason}." if reason else f"Started {ref}.")
            wake_daemon(backend.paths)
    except ForgeError as error:
        raise Problem(f"{context.redact(str(error)).rstrip('.')}. Run it again: what has started stays so.") from None
    if not daemon_pid(backend.paths):
        show(orders.NO_DAEMON)
