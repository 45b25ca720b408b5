"""What `init` and `add` can find out for themselves, and the config that `init` makes of it."""

import os
import random
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from order_taker import forges
from order_taker.config import AGENTS, Agent, ForgeSettings, GitHub, load, repo_name
from order_taker.config.writing import with_tilde
from order_taker.errors import Problem
from order_taker.forge.errors import ForgeError
from order_taker.host.git import Origin

if TYPE_CHECKING:
    from order_taker.forge.api import Forge

# Easy to type on a phone, and unlikely in a sentence about code.
GO_WORDS = ("roadhouse", "giddyup", "geronimo", "tallyho", "alakazam", "cowabunga", "shazam")
OTHER_WORDS = {"ignore_word": "hush", "cleanup_word": "lastcall"}
# Not a possible handle, so an example that was never edited authorizes no stranger.
NO_AUTHOR = "your {forge} handle"
NO_REPO = "owner/name"
HOST = re.compile(r"(?:\w+://(?:[^/]*@)?|[\w.-]+@)([^:/]+)")


def suggest_go_word() -> str:
    return random.choice(GO_WORDS)


def installed_agents() -> list[Agent]:
    return [agent for agent in AGENTS if shutil.which(agent)]


def clone_at(directory: Path) -> Path:
    """The top of the clone that holds the directory."""
    if not (top := _git(directory, "rev-parse", "--show-toplevel")):
        raise Problem(f"{directory} is not in a git clone that you own. Run this in your clone, or give its path.")
    return Path(top).resolve()


def named_repo(text: str, forge: ForgeSettings) -> str:
    if not (name := repo_name(text, _server(forge))):
        raise Problem(f"{text!r} does not name a repo. Write it as owner/name.")
    return name


def forge_of(clone: Path) -> ForgeSettings | None:
    """One that the clone's origin turns out to be on, if that is not the default."""
    with suppress(Problem):
        origin_repo(clone, GitHub())
        return None
    urls = dict.fromkeys([_git(clone, "config", "remote.origin.url"), _git(clone, "remote", "get-url", "origin")])
    return next(filter(None, map(forges.recognise, urls)), None)


def origin_repo(clone: Path, forge: ForgeSettings, remote: str = "origin") -> str:
    """An origin's host is never taken for the API's: that would send the token wherever a clone points."""
    own, is_github = _server(forge), isinstance(forge, GitHub)
    servers = {own, *[forges.server_url(forges.DEFAULT_API)] * is_github}
    # As written, and then as `insteadOf` rewrites it.
    urls = [_git(clone, "config", f"remote.{remote}.url"), _git(clone, "remote", "get-url", remote)]
    for url in urls:
        if (_alias(url) or any(Origin(server, "", str).hosts(url) for server in servers)) and (
            name := repo_name(url, own)
        ):
            return name
    if (host := HOST.match(urls[1])) and not is_github:
        raise Problem(f"The origin of {clone} is on {host[1]}, and not at {own}. Name the repo with --repo.")
    if host:
        raise Problem(
            f"The origin of {clone} is on {host[1]}. If that is GitHub Enterprise Server, set github.api_url "
            f"(`init --api-url`) to https://{host[1]}/api/v3. If it is Gitea, set gitea.url (`init --gitea-url`). "
            "Otherwise name the repo with --repo."
        )
    raise Problem(f"{clone} has no origin on {forge.kind.title}. Name its repo with --repo.")


def _alias(url: str) -> str:
    """Such as github-work or github.com-work, from ~/.ssh/config."""
    host = found[1] if (found := HOST.match(url)) and not url.startswith("http") else ""
    return host if "." not in host or host.startswith("github.com-") else ""


def may_be_giteas(token_file: Path, clone: Path | None) -> bool:
    """GitHub's tokens have had a prefix since 2021. One with none is taken for GitHub's only in a clone from there."""
    with suppress(Problem):
        if clone and origin_repo(clone, GitHub()) and not about_an_alias(clone):
            return False
    with suppress(OSError), token_file.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(re.fullmatch(r"[0-9a-f]{40}", file.read(100).strip()))
    return False


def serves_another_forge(config: Path, forge: ForgeSettings) -> bool:
    """Such a config is a second daemon's, and no leftover."""
    with suppress(Problem):
        return load(config).file.forge.kind != forge.kind
    return False


def about_an_alias(clone: Path) -> str:
    """A Gitea at home often has such a name too."""
    if not (alias := _alias(_git(clone, "remote", "get-url", "origin"))) or "github" in alias.lower():
        return ""
    return (
        f"The origin's host, {alias}, was taken for an alias of GitHub. If it is Gitea, delete the config "
        "and run `order_taker init --gitea-url URL`."
    )


def fork_and_upstream(clone: Path, forge: ForgeSettings, environ: Mapping[str, str]) -> tuple[str, str] | None:
    """The repos of `origin` and `upstream`, if the one is a fork of the other."""

    try:
        names = origin_repo(clone, forge), origin_repo(clone, forge, "upstream")
    except Problem:
        return None
    # A project's template can be its upstream too. If the forge cannot be asked, the remotes' names are believed.
    with suppress(ForgeError, Problem):
        connected = _connect(forge, environ)
        fork, upstream = (connected.open(name).repository() for name in names)
        if fork.id == upstream.id or not fork.is_kin_of(upstream) or not fork.source:
            return None
    return names if names[0] != names[1] else None


def watching(
    clone: Path, name: str, forge: ForgeSettings, is_chosen: bool, environ: Mapping[str, str] = os.environ
) -> tuple[str, str]:
    """The repo to watch, and its `push_repo`. One that the user has chosen stands."""
    fork, upstream = fork_and_upstream(clone, forge, environ) or ("", "")
    return (upstream, fork) if name == upstream or (name == fork and not is_chosen) else (name, "")


def about_the_fork(name: str, fork: str) -> str:
    return f"The clone's origin is a fork. Branches go to {fork}, and pull requests are opened on {name}."


def token_account(forge: ForgeSettings, environ: Mapping[str, str]) -> str:

    try:
        return _connect(forge, environ).account().login
    except ForgeError as error:
        raise Problem(f"The token's account is not known. {str(error).rstrip('.')}.") from None


def first_config(
    repo: str | None,
    clone: Path | None,
    authors: list[str],
    go_word: str,
    agent: str,
    forge: ForgeSettings,
    fork: str = "",
) -> dict[str, object]:
    """What is not known is left as an example to edit."""
    name = repo or NO_REPO
    section = forges.section(forge, os.environ) | ({"token_file": forge.token_file} if forge.token_file else {})
    path = with_tilde(clone) if clone else f"~/code/{name.partition('/')[2]}"
    return {
        "authorized_authors": authors or [NO_AUTHOR.format(forge=forge.kind.title)],
        "go_word": go_word,
        **{key: word for key, word in OTHER_WORDS.items() if word != go_word.strip().casefold()},
        "default_agent": agent,
        **({forge.kind.key: section} if section else {}),
        "repos": {name: {"path": path, **({"push_repo": fork} if fork else {})}},
    }


def _server(forge: ForgeSettings) -> str:
    return forges.server_url(forges.api_url(forge, os.environ))


def _connect(forge: ForgeSettings, environ: Mapping[str, str]) -> "Forge":
    return forges.connect(forge, environ, forges.token(forge, environ))


def _git(directory: Path, *args: str) -> str:
    with suppress(FileNotFoundError):
        done = subprocess.run(["git", "-C", directory, *args], stdin=subprocess.DEVNULL, capture_output=True)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else ""
    raise Problem("git is not on PATH. Install it.")
