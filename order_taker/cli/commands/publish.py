import click


@click.command()
@click.argument("ref")
def publish(ref: str) -> None:
    """Release the work that a thread is holding.

    It releases that candidate and no later one. Work that failed verification or holds a secret is never released.
    """
    from order_taker.cli.errand import Errand
    from order_taker.core.intake import commands

    errand = Errand()
    before = errand.give(ref, commands.publish)
    events = errand.follow(before)
    errand.finish(before, events, must_push=True)
