import click

from order_taker.cli.output import require_terminal, show
from order_taker.cli.terminal import on_terminal
from order_taker.config import AGENTS, Agent
from order_taker.errors import Problem


@click.command()
@click.option("--auto", is_flag=True, help="Play a thread's whole life with no input, and fail if a step is missed.")
@click.option("--dashboard", is_flag=True, help="Watch a busy project in the dashboard.")
@click.option("--console", is_flag=True, help="Watch and steer a busy project in the web console.")
@click.option("--agent", type=click.Choice(AGENTS), help="Use your real agent and its login, in place of the script.")
@click.option("--on", metavar="OWNER/REPO", help="Play it on this repo of yours, and measure its forge.")
@click.option("--yes", is_flag=True, help="With --on, do not ask first.")
def demo(auto: bool, dashboard: bool, console: bool, agent: Agent | None, on: str | None, yes: bool) -> None:
    """Try it all, with no account, key or network.

    The real daemon runs in a temporary directory, against a local stand-in for GitHub, and you play the person on
    the phone. Your own config and state are not touched.

    With --on it plays by itself on a real repo, with your token and on branches of its own. It says what it will
    create, and asks first.
    """
    if auto + dashboard + console > 1:
        raise click.UsageError("Give only one of --auto, --dashboard and --console.")
    if on is not None and (dashboard or console):
        raise click.UsageError("--on goes with neither --dashboard nor --console.")
    if yes and on is None:
        raise click.UsageError("--yes goes only with --on.")
    if on is not None:
        _on_repo(on, agent, yes)
    elif dashboard:
        _dashboard(agent)
    elif console:
        _console(agent)
    else:
        from order_taker.demo.play import play

        play(agent, auto)


def _on_repo(name: str, agent: Agent | None, yes: bool) -> None:
    from order_taker.demo.on_repo.play import play_on

    def agreed() -> bool:
        if not (yes or on_terminal()):
            raise Problem("There is no terminal to ask on, so nothing was created. To go ahead, add --yes.")
        return yes or click.confirm("Go ahead?")

    play_on(name, agent, agreed)


def _dashboard(agent: Agent | None) -> None:
    require_terminal()
    from order_taker.dashboard.app import show_dashboard
    from order_taker.demo.crowd import live_world

    with live_world(agent) as backend:
        show_dashboard(backend)


def _console(agent: Agent | None) -> None:
    from order_taker.console.server import serve
    from order_taker.demo.crowd import live_world
    from order_taker.demo.play import REAL, SCRIPTED
    from order_taker.demo.story import GO_WORD

    show(f'{REAL.format(agent=agent) if agent else SCRIPTED} The go word is "{GO_WORD}".', fg="yellow")
    with live_world(agent) as backend:
        serve(backend, 0, show)
