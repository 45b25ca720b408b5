import click

from order_taker.config import AGENTS, Agent


@click.command()
@click.option("--auto", is_flag=True, help="Play a thread's whole life with no input, and fail if a step is missed.")
@click.option("--agent", type=click.Choice(AGENTS), help="Use your real agent and its login, in place of the script.")
def demo(auto: bool, agent: Agent | None) -> None:
    """Try it all, with no account, key or network.

    The real daemon runs in a temporary directory, against a local stand-in for GitHub, and you play the person on
    the phone. Your own config and state are not touched.
    """
    from order_taker.demo.play import play

    play(agent, auto)
