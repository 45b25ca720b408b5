import click


@click.command()
@click.argument("ref")
def publish(ref: str) -> None:
    """Send what is in a thread's workspace through the gates.

    If a candidate is held, it releases that one and no later one. Work that failed verification or holds a secret is
    never released.
    """
    from order_taker.cli.following import Follower

    follower = Follower()
    before = follower.give(ref, "publish")
    events = follower.follow(before)
    follower.finish(before, events, must_push=True)
