import click

from order_taker.cli.output import show
from order_taker.views.desk import Desk


@click.command()
@click.argument("ref")
def stop(ref: str) -> None:
    """End a thread's run, and cancel any retry.

    The session and the work are kept, and the next comment carries on.
    """
    from order_taker.views import steering

    desk = Desk()
    show(steering.stop(desk, desk.find(ref).key))
