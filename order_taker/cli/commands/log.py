from datetime import datetime

import click

from order_taker.cli.output import json_option, paint, show, show_json
from order_taker.core import events as e
from order_taker.views.backend import Backend
from order_taker.views.text import one_line
from order_taker.views.timeline import is_routine, timeline

PREVIEW_LINES = 6


@click.command()
@click.argument("ref")
@json_option
def log(ref: str, as_json: bool) -> None:
    """Show a thread's events, and why anything was declined."""
    backend = Backend()
    moments = timeline(backend.store.entries(backend.find(ref, enrolled=False).key), backend.forge)
    if as_json:
        show_json(moments)
        return
    for moment in moments:
        if is_routine(moment):
            continue
        when = f"{datetime.fromisoformat(moment.at).astimezone():%b %d %H:%M:%S}" if moment.at else ""
        click.echo(f"{paint(when, dim=True)}  {one_line(moment.summary, 500)}")
        lines = [line for line in moment.text.split("\n") if line.strip()]
        if isinstance(moment.event, e.WriteAbandoned):
            show(moment.text, indent=19)
        elif lines:
            shown = [one_line(line) for line in lines[:PREVIEW_LINES]] + ["…"] * (len(lines) > PREVIEW_LINES)
            show("\n".join(shown), indent=19, dim=True)
