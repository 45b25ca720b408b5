import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    It completes commands, flags and thread references. Add one line to your shell's startup file:

    \b
      bash 4.4 or later    eval "$(order_taker completion bash)"
      zsh, after compinit  eval "$(order_taker completion zsh)"
      fish                 order_taker completion fish | source
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "order_taker", "_ORDER_TAKER_COMPLETE").source())
