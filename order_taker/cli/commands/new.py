import io
import sys

import click

from order_taker.cli.output import progress, show

# How long to wait for the daemon to open it.
PATIENCE = 20


@click.command()
@click.argument("repo")
@click.argument("title")
@click.option("--body", default="", metavar="TEXT", help="Its text. With -, standard input.")
@click.option("--go", is_flag=True, help="Start work at once, with no plan.")
def new(repo: str, title: str, body: str, go: bool) -> None:
    """Open an issue, and start its thread.

    It counts as your own request, so the go word and commands in the body count. With no daemon running it waits, and
    is opened when one starts.
    """
    from order_taker.core.intake.opening import MAX_BODY
    from order_taker.system.presence import daemon_pid
    from order_taker.views import orders
    from order_taker.views.backend import Backend

    if body == "-":
        body = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace").read(MAX_BODY + 1)
    backend = Backend()
    order = orders.new(backend, repo, title, body, go)
    with progress("Opening the issue"):
        order = orders.answered(backend, order, PATIENCE)
    if order.number:
        url = backend.find(ref := f"{order.given.repo}#{order.number}", enrolled=False).conversation.url
        show(f"Opened {ref}. {url}")
    elif daemon_pid(backend.paths):
        show("It is not opened yet. The daemon keeps trying, and `order_taker status` says what holds it up.")
    else:
        show(f"Queued for {order.given.repo}. {orders.NO_DAEMON}")
