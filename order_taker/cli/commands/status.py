from datetime import UTC, datetime

import click

from order_taker.cli.output import json_option, paint, show, show_json
from order_taker.config import LOCAL
from order_taker.core.wording.messages import duration
from order_taker.paths import Paths
from order_taker.system.presence import only_workers
from order_taker.takeover import TAKE_OVER
from order_taker.views import status as view
from order_taker.views.backend import Backend
from order_taker.views.text import one_line


@click.command()
@json_option
@click.option("--all", "everything", is_flag=True, help="List every thread, not only the recent ones.")
def status(as_json: bool, everything: bool) -> None:
    """Show the daemon, each repo and its threads."""
    state = view.status(Backend(), everything)
    if as_json:
        show_json(state)
        return
    daemon = state.daemon
    if elsewhere := only_workers(Paths.default()):
        show(elsewhere, fg="green")
        if not any(repo.threads for repo in state.repos):
            return
    elif daemon.alive:
        show(
            f"The daemon is running (process {daemon.pid}){f', as {daemon.account}' if daemon.account else ''}.",
            fg="green",
        )
    else:
        show("The daemon is not running. Start it with `order_taker run`.", fg="yellow")
    if daemon.paused:
        show("Paused: no agent starts until `order_taker unpause`.", fg="yellow")
    for worker in daemon.workers:
        show(f"Worker {worker.summary}.", fg="green" if worker.state == "up" else "yellow")
    for held in daemon.held_agents:
        show(view.why_held(held), fg="yellow")
    for problem in daemon.problems:
        show(f"! {problem}", fg="red")
    if count := daemon.orders_waiting:
        show(f"Orders that wait for the daemon: {count}. The console lists them.", fg="yellow")
    for notice in daemon.notices:
        show(notice, fg="yellow")
    for repo in state.repos:
        _show_repo(repo, has_workers=bool(daemon.workers))


def _show_repo(repo: view.RepoStatus, has_workers: bool) -> None:
    age = datetime.now(UTC) - datetime.fromisoformat(repo.last_poll_at) if repo.last_poll_at else None
    polled = "not polled yet" if age is None else f"polled {duration(max(0, age.total_seconds()))} ago"
    click.echo(f"\n{paint(repo.name, bold=True)}  {paint(polled, dim=True)}")
    if repo.problem:
        show(f"! {repo.problem}", indent=2, fg="red")
    for chore in repo.chores:
        due = datetime.fromisoformat(chore.next_at or "").astimezone()
        when = f"next on {due:%a %F %R}" if due > datetime.now(UTC) else f"owed since {due:%a %F %R}"
        show(f"Chore: {one_line(chore.title, 60)}, {when}", indent=2, dim=True)
        if chore.problem:
            show(one_line(chore.problem, 300), indent=4, fg="yellow")
    rows = [_row(thread, has_workers) for thread in repo.threads]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for thread, row in zip(repo.threads, rows, strict=True):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        show(line.rstrip(), indent=2, dim=thread.phase == "archived")
        for write in thread.abandoned_writes:
            show(f"! A write was abandoned. {write.reason}", indent=4, fg="red")
            show(f"{one_line(write.text, 300)}\n`order_taker log {thread.ref}` has its whole text.", indent=6)
    for old in repo.not_taken_over:
        cells = f"#{old.number}", old.agent, old.phase, old.pull_request and f"PR #{old.pull_request}"
        show("  ".join(map(str, filter(None, cells))), indent=2, dim=old.phase == "archived")
    if repo.not_taken_over:
        show(f"These are still the Ruby tool's. {TAKE_OVER}", indent=2, fg="yellow")
    elif repo.threads_not_shown:
        show(f"{repo.threads_not_shown} older; --all lists them.", indent=2, dim=True)
    elif not rows:
        show("No threads yet.", indent=2, dim=True)


def _row(thread: view.ThreadStatus, has_workers: bool) -> list[str]:
    return [
        f"#{thread.number}",
        thread.agent or "",
        f"on {thread.machine}" if thread.machine and (has_workers or thread.machine != LOCAL) else "",
        thread.phase,
        f"PR #{thread.pull_request}" if thread.pull_request else "",
        thread.activity,
        f"{thread.queued_comments} queued" if thread.queued_comments else "",
        one_line(thread.title, 60),
    ]
