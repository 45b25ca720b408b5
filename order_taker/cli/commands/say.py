import click

from order_taker.cli.output import show
from order_taker.views.backend import Backend


@click.command()
@click.argument("ref")
@click.argument("text")
def say(ref: str, text: str) -> None:
    """Comment on a thread without going through the forge.

    The go word and commands such as /sync count. TEXT is not posted, but the answer is.
    """
    from order_taker.views import orders

    backend = Backend()
    show(orders.say(backend, backend.find(ref).key, text, backend.parse(ref)[1]))
