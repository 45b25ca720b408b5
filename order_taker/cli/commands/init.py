import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from order_taker.cli.output import progress, show
from order_taker.cli.terminal import on_terminal
from order_taker.config import AGENTS, ForgeSettings, Gitea, GitHub, parse
from order_taker.config.forges import gitea_url
from order_taker.config.reading import handle
from order_taker.errors import Problem
from order_taker.paths import Paths

T = TypeVar("T")


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repo", metavar="OWNER/NAME", help="The repo, if not the clone's origin, or a fork's upstream.")
@click.option(
    "--author",
    "handles",
    metavar="HANDLE",
    multiple=True,
    help="Who may steer, if not the token's account. Repeatable.",
)
@click.option("--go-word", metavar="WORD", help="The word that starts work.")
@click.option("--agent", type=click.Choice(AGENTS, case_sensitive=False), help="The default agent.")
@click.option("--api-url", metavar="URL", default="", help="For Enterprise Server: https://HOST/api/v3.")
@click.option("--gitea-url", "gitea", metavar="URL", default="", help="For Gitea: the address of its home page.")
@click.option("--token-file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Holds the token.")
def init(
    path: Path | None,
    repo: str | None,
    handles: tuple[str, ...],
    go_word: str | None,
    agent: str | None,
    api_url: str,
    gitea: str,
    token_file: Path | None,
) -> None:
    """Write a config for the clone at PATH, or the one you are in.

    On a terminal it asks for what it cannot find out. Elsewhere it leaves that for you to edit. It never overwrites a
    config.

    It recognises an origin on Gitea. It sends GITEA_TOKEN there only after asking, or with --gitea-url.

    It proposes setup and verify from the project's files. On a terminal it asks. Elsewhere it only prints them.

    On a terminal it also offers the sandbox and manual publishing.
    """
    from order_taker.cli.proposing import offer_commands
    from order_taker.cli.safeguards import offer_addressed, offer_safeguards
    from order_taker.config import writing
    from order_taker.onboarding import first_config as found

    file, in_use = Paths.by_xdg().config, Paths.default().config
    writing.refuse_to_overwrite(file)
    if api_url and gitea:
        raise click.UsageError("--api-url is for GitHub, and one daemon serves one forge. Give it or --gitea-url.")
    token = str(token_file.absolute()) if token_file else ""
    forge: ForgeSettings = Gitea(gitea_url(gitea, "--gitea-url"), token) if gitea else GitHub(api_url.strip(), token)
    environ: Mapping[str, str] = os.environ

    def account() -> list[str]:
        with progress(f"Asking {forge.kind.title} whose token this is"):
            return [found.token_account(forge, environ)]

    def read_handles(text: str) -> list[str]:
        return [handle(word, "That") for word in text.replace(",", " ").split()]

    name, authors = repo and found.named_repo(repo, forge), [handle(text, "--author") for text in handles]
    clone = found.clone_at(path) if path else None
    clone = clone or _learn(
        lambda: found.clone_at(Path.cwd()), "Your clone's path", lambda text: found.clone_at(_typed_path(text))
    )
    if clone and not (api_url or gitea) and isinstance(recognised := found.forge_of(clone), Gitea):
        forge = Gitea(recognised.url, token)
        name, environ = repo and found.named_repo(repo, forge), _environ_for(forge)
    if token_file and isinstance(forge, GitHub) and not api_url and found.may_be_giteas(token_file, clone):
        raise Problem(
            "It is not known which forge the token is for, so it was sent nowhere. Add `--gitea-url URL` for Gitea, "
            "or `--api-url https://api.github.com` for GitHub."
        )
    if clone and not name:
        name = _learn(
            lambda: found.origin_repo(clone, forge), "The repo, as owner/name", partial(found.named_repo, forge=forge)
        )
    name, fork = found.watching(clone, name, forge, bool(repo), environ) if clone and name else (name, "")
    authors = authors or _learn(account, f"Your {forge.kind.title} handle", read_handles) or []
    if go_word is None:
        go_word = found.suggest_go_word()
        go_word = click.prompt("The word that starts work", go_word) if on_terminal() else go_word
    installed = found.installed_agents()
    agent = agent or (installed or AGENTS)[0]

    values = found.first_config(name, clone, authors, go_word, agent, forge, fork)
    # All that was given is checked, even when the rest is left to edit.
    checked = found.first_config(name, clone, authors or ["nobody"], go_word, agent, forge, fork)
    [settings] = parse(writing.render(checked), file.parent).repos.values()
    if handles and _is_anothers(account, authors):
        values["own_account"] = "bot"
    writing.create(file, writing.render(values))
    if in_use != file and not found.serves_another_forge(in_use, forge):
        show(f"{in_use} was in use, and no longer is. To go back to it, delete {file}.", err=True, fg="yellow")
    if clone and isinstance(forge, GitHub) and not api_url and (doubt := found.about_an_alias(clone)):
        show(doubt, err=True, fg="yellow")
    if agent not in installed:
        show(f"{agent} is not on PATH. Install it, or change default_agent.", err=True, fg="yellow")
    if missing := ["authorized_authors"] * (not authors) + ["repos"] * (not (name and clone)):
        show(f"Wrote an example to {file}. Edit {' and '.join(missing)} there, then run `order_taker doctor`.")
        show("To start over, delete it and run `order_taker init` again.")
        if clone:
            offer_commands(file, settings)
        return
    show(f"Wrote {file}.", fg="green")
    show(f"{agent} answers {', '.join(authors)} on {name}, from {clone}.\nThe go word is {go_word}.", indent=2)
    if name and fork:
        show(found.about_the_fork(name, fork), indent=2)
    for key, meaning in (("ignore_word", "is left alone"), ("cleanup_word", "ends its thread")):
        if key in values:
            show(f"A comment that says {values[key]} {meaning}.", indent=2)
    if not handles:
        show("If the token is a bot's, put your own handle in authorized_authors instead.", indent=2)
    offer_commands(file, settings)
    if on_terminal():
        offer_safeguards(file)
    if len(authors) > 1:
        offer_addressed(file)
    show("Next: `order_taker doctor`, then `order_taker run`, then open an issue.")


def _environ_for(forge: Gitea) -> Mapping[str, str]:
    """A clone can point anywhere, so a token that may be for another server goes there only by the user's word."""
    show(f"The origin is on Gitea, at {forge.url}.")
    name = forge.kind.token_variable
    if forge.token_file or not os.environ.get(name):
        return os.environ
    if on_terminal() and click.confirm(f"Is {name} for that server?", default=True):
        return os.environ
    show(f"{name} was not sent there. If it is for that server, --gitea-url says so.", err=True, fg="yellow")
    return {key: value for key, value in os.environ.items() if key != name}


def _is_anothers(account: Callable[[], list[str]], authors: list[str]) -> bool:
    """Whether the token is known to be none of the authors'."""
    try:
        return account()[0].lower() not in authors
    except Problem:
        return False


def _typed_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise Problem(f"{text} names no user's home. Write ~/ for your own.") from None


def _learn(infer: Callable[[], T], question: str, read: Callable[[str], T]) -> T | None:
    """Infer it, or else ask until the answer will do. None when there is nobody to ask."""
    attempt = infer
    while True:
        try:
            return attempt()
        except Problem as problem:
            show(str(problem), err=True, fg="yellow")
        if not on_terminal():
            return None
        attempt = partial(read, click.prompt(question).strip())
