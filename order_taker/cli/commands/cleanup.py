import click

from order_taker.cli.output import show


@click.command()
@click.argument("ref")
def cleanup(ref: str) -> None:
    """Archive a thread and remove its workspace.

    It does what the cleanup word does. Unpublished work is saved to a rescue ref first.
    """
    from order_taker.cli.errand import Errand
    from order_taker.core.intake import commands

    errand = Errand()
    before = errand.give(ref, commands.cleanup)
    errand.follow(before)
    if errand.desk.store.thread(before.key).ending:
        raise SystemExit(1)
    show(f"Cleaned up {errand.desk.ref(before.key)}.")
