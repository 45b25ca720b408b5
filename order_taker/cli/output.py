"""How commands print."""

import os
import textwrap
from typing import Any

import click
import msgspec

from order_taker.views.text import UNSAFE, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(text: str = "", indent: int = 0, err: bool = False, **style: Any) -> None:
    """Whatever the text holds, it is shown as text."""
    click.echo(paint(textwrap.indent(printable(text), " " * indent), **style), err=err)


def paint(text: str, **style: Any) -> str:
    return click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text


def show_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    click.echo(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
