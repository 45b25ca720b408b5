import click

from order_taker.cli.output import show
from order_taker.views.desk import Desk


@click.command()
def unpause() -> None:
    """Let agents start again."""
    from order_taker.views import steering

    show(steering.unpause(Desk()))
