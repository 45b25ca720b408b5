import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from order_taker.cli.output import json_option, paint, show, show_json
from order_taker.paths import Paths
from order_taker.views.text import printable

COLORS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": "bright_black"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the setup, and name the fix for each fault.

    It changes nothing and calls no model. The exit status is 1 if a check failed.
    """
    with _progress() as starting:
        from order_taker.doctor import Exam, examine

        findings = list(examine(Exam(Paths.default(), os.environ), starting))
    # Checks that were skipped for one reason would say the same.
    lines = dict.fromkeys((one.status, one.subject, one.message) for one in findings)
    count = Counter(status for status, _, _ in lines)
    if as_json:
        show_json({"ok": not count["failed"], "checks": findings})
    else:
        for status, subject, message in lines:
            mark = paint(status.ljust(7), fg=COLORS[status])
            click.echo(f"{mark}  {paint(subject, bold=True)}: {printable(message)}")
        warnings = f"{count['warning']} warning{'' if count['warning'] == 1 else 's'}"
        show(f"\n{count['ok']} passed, {count['failed']} failed, {warnings}.", bold=True)
    sys.exit(1 if count["failed"] else 0)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console

    with Console(stderr=True).status("Checking") as status:
        yield lambda subject: status.update(f"Checking {subject}")
