import io
import sys
import time

import click

from order_taker.cli.output import progress, show
from order_taker.errors import Problem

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
    order, deadline = orders.new(backend, repo, title, body, go), time.monotonic() + PATIENCE
    with progress("Opening the issue"):
        while (order.waits or order.is_opening) and daemon_pid(backend.paths) and time.monotonic() < deadline:
            time.sleep(0.05)
            order = backend.store.machine().orders[order.id]
    if order.withdrawn or (order.answer and order.answer.refusal):
        raise Problem(order.answer.refusal if order.answer else "The order was withdrawn.")
    if order.number:
        url = backend.find(ref := f"{order.given.repo}#{order.number}", enrolled=False).conversation.url
        show(f"Opened {ref}. {url}")
    elif daemon_pid(backend.paths):
        show("It is not opened yet. The daemon keeps trying, and `order_taker status` says what holds it up.")
    else:
        show(f"Queued for {order.given.repo}. {orders.NO_DAEMON}")
