"""How commands print."""

import os
import sys
import textwrap
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click
import msgspec

from order_taker.errors import Problem
from order_taker.views.text import UNSAFE, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(text: str = "", indent: int = 0, err: bool = False, **style: Any) -> None:
    """Whatever the text holds, it is shown as text."""
    click.echo(paint(textwrap.indent(printable(text), " " * indent), **style), err=err)


def paint(text: str, **style: Any) -> str:
    return click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text


def show_json(value: object, one_line: bool = False) -> None:
    """As UTF-8 in any locale."""
    text = msgspec.json.format(msgspec.json.encode(value), indent=-1 if one_line else 2).decode()
    click.echo(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())


def progress(text: str) -> AbstractContextManager[object]:
    """A spinner while something slow happens, on a terminal only."""
    if not (sys.stderr and sys.stderr.isatty()):
        return nullcontext()
    from rich.console import Console
    from rich.text import Text

    return Console(stderr=True).status(Text(printable(text)), spinner="line")


def require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Problem("The dashboard needs a terminal. For a script, use `order_taker status --json`.")


def agrees(question: str) -> bool:
    try:
        return bool(sys.stdin) and click.confirm(question)
    except click.Abort:
        show()
        return False
