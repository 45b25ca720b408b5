from typing import Literal, get_args

import click

from order_taker.cli.output import progress, show
from order_taker.config import Agent


@click.command()
@click.argument("ref")
@click.option("--verify", metavar="CMD", help="Check the work with this shell command, in place of the repo's.")
@click.option("--publish", is_flag=True, help="Push the work if it passes, and answer in the thread.")
@click.option("--agent", type=click.Choice(get_args(Agent)), help="The agent, for a thread that has no session yet.")
@click.option(
    "--delivery",
    type=click.Choice(["commit", "follow_up"]),
    help="Commit to another author's pull request, or open a new one onto their branch.",
)
@click.option(
    "--finding",
    "findings",
    metavar="ID",
    multiple=True,
    help="Only this review thread: its node id, or its first comment's id. May be repeated.",
)
def take(
    ref: str,
    verify: str | None,
    publish: bool,
    agent: Agent | None,
    delivery: Literal["commit", "follow_up"] | None,
    findings: tuple[str, ...],
) -> None:
    """Work on an issue, or on a pull request's review threads, now.

    Without --publish it is a dry run: nothing is pushed or posted, and `publish` can release the work later.
    It ends with the receipt, and exits with 1 unless the work passed every gate. Ctrl-C stops the work.
    """
    from order_taker.cli.following import Follower
    from order_taker.core.events import Taken
    from order_taker.core.intake.take import Request
    from order_taker.poller import taking
    from order_taker.store.orders import key_of
    from order_taker.views import orders

    follower = Follower()
    name, number = follower.backend.parse(ref)
    request = Request(Taken(orders.user(), publish, verify, delivery), agent, findings)
    follower.answer_earlier(key_of(follower.backend.store, name, number))
    with progress(f"Reading {name}#{number}"):
        before, left_out = taking.start(follower.connect(), follower.backend.config.repos[name], number, request)
    for line in left_out:
        show(line, err=True, fg="yellow")
    if follower.backend.store.machine().paused:
        show("order_taker is paused, so the agent starts only when that is lifted.", err=True, fg="yellow")
    follower.stop_on_interrupt()
    follower.finish(before, follower.follow(before))
