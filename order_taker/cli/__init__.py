"""The command line. Each command's module is imported only when it is needed, so that all of them start quickly."""

import sys
from importlib import import_module

import click

from order_taker import __version__
from order_taker.errors import Problem

# Each module in this package, and the commands in it. A module imports what is slow inside its commands.
MODULES = {
    "serving": ("run", "rebuild", "version"),
    "reporting": ("status", "log"),
    "resuming": ("resume",),
}
COMMANDS = {command: module for module, commands in MODULES.items() for command in commands}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "--version", "-v", message="order_taker %(version)s")
def order_taker() -> None:
    """File a GitHub issue from your phone; Claude Code or Codex answers from this machine.

    REF names a thread: repo#12, owner/repo#12, or the URL of its issue or pull request.
    """


def main() -> None:
    try:
        order_taker(prog_name="order_taker")
    except (Problem, OSError) as problem:
        from order_taker.views.text import printable

        click.echo(f"order_taker: {printable(str(problem))}", err=True)
        sys.exit(1)
