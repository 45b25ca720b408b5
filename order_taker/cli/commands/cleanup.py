import click

from order_taker.cli.output import show


@click.command()
@click.argument("ref")
def cleanup(ref: str) -> None:
    """Archive a thread and remove its workspace.

    It does what the cleanup word does. Unpublished work is saved to a rescue ref first.
    """
    from order_taker.cli.following import Follower

    follower = Follower()
    before = follower.give(ref, "cleanup")
    follower.follow(before)
    if follower.backend.store.thread(before.key).ending:
        raise SystemExit(1)
    show(f"Cleaned up {follower.backend.ref(before.key)}.")
