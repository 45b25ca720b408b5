import click

from order_taker.cli.output import show_json
from order_taker.config.schema import json_schema


@click.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    show_json(json_schema())
