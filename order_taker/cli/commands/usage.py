import time
from datetime import datetime

import click

from order_taker.cli.output import json_option, show, show_json
from order_taker.core.wording.messages import dollars, duration
from order_taker.errors import Problem
from order_taker.views import usage as view
from order_taker.views.backend import Backend

COLUMNS = ["Runs", "Time", "Tokens in", "Tokens out", "Cost "]
PULL_COLUMNS = ["Opened", "Merged", "Unmerged", "To merge", "Cost each"]
MAX_THREADS = 20


@click.command()
@click.option("--since", default="30d", show_default=True, metavar="WHEN", help="An age (12h, 7d, 4w) or a date.")
@json_option
def usage(since: str, as_json: bool) -> None:
    """Show runs, time, tokens and cost, by repo, thread and day, and what became of the pull requests."""
    try:
        start = view.moment(since, time.time())
    except Problem as problem:
        raise click.BadParameter(str(problem), param_hint="--since") from None
    report = view.usage(Backend(), start)
    if as_json:
        show_json(report)
        return
    show(f"{'Agent runs' if report.total.runs else 'No agent runs'} since {datetime.fromtimestamp(start):%F %R}.")
    if report.total.runs:
        groups = {"Repo": report.repos, "Thread": report.threads[:MAX_THREADS], "Day": [*report.days, report.total]}
        _show_tables([[[title, *COLUMNS], *map(_row, tallies)] for title, tallies in groups.items()])
    if report.total.unpriced_runs:
        show("\n* Leaves out runs that report no cost, as Codex's do.", dim=True)
    if len(report.threads) > MAX_THREADS:
        show(f"\nThese are the {MAX_THREADS} dearest of {len(report.threads)} threads; --json has all.", dim=True)
    if (pulls := report.pull_requests).repos:
        show("\nPull requests, with the median time from issue to merge and the mean cost of a merged one.")
        results = {"Repo": pulls.repos, "Agent": [*pulls.agents, pulls.total]}
        _show_tables([[[title, *PULL_COLUMNS], *map(_pull_row, rows)] for title, rows in results.items()])


def _show_tables(tables: list[list[list[str]]]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*(row for rows in tables for row in rows), strict=True))
    for rows in tables:
        show()
        for index, (name, *cells) in enumerate(rows):
            show("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip(), bold=not index)


def _pull_row(row: view.Results) -> list[str]:
    seconds, cost = row.median_seconds_to_merge, row.cost_per_merged_usd
    counts = map(str, (row.opened, row.merged, row.closed_unmerged))
    return [row.name, *counts, "-" if seconds is None else duration(seconds), "-" if cost is None else dollars(cost)]


def _row(tally: view.Tally) -> list[str]:
    cost = ("-" if tally.cost_usd is None else dollars(tally.cost_usd)) + ("*" if tally.unpriced_runs else " ")
    tokens = f"{tally.input_tokens:,}", f"{tally.output_tokens:,}"
    return [tally.name, str(tally.runs), duration(tally.seconds), *tokens, cost]
