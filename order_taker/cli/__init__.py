"""The command line. Each command's module is imported only when it is needed, so that all of them start quickly."""

import io
import sys
from importlib import import_module
from pkgutil import iter_modules

import click

from order_taker import __version__
from order_taker.cli import commands
from order_taker.cli.refs import complete_refs
from order_taker.errors import Problem


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        complete_refs(command)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args or ctx.resilient_parsing else ["help"])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            from difflib import get_close_matches

            # click suggests only the commands that it was given beforehand, which is none.
            if near := get_close_matches(args[0], self.list_commands(ctx), 1, 0.7):
                ctx.fail(f"{error.message} Did you mean {near[0]!r}?")
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "--version", "-v", message="order_taker %(version)s")
def order_taker() -> None:
    """File a GitHub or Gitea issue from your phone; Claude Code or Codex answers from this machine.

    REF names a thread: repo#12, owner/repo#12, or the URL of its issue or pull request.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title with an emoji must not stop a command in a locale that has none.
        sys.stdout.reconfigure(errors="replace")
    try:
        order_taker(prog_name="order_taker")
    except (Problem, OSError) as problem:
        from order_taker.views.text import printable

        click.echo(f"order_taker: {printable(str(problem))}", err=True)
        sys.exit(1)
