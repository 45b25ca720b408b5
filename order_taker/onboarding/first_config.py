"""What `init` and `add` can find out for themselves, and the config that `init` makes of it."""

import os
import random
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from order_taker.config import AGENTS, Agent, GitHub, repo_name
from order_taker.config.writing import with_tilde
from order_taker.errors import Problem
from order_taker.github.credentials import GITHUB_API, Token, api_url, server_url
from order_taker.github.errors import GitHubError
from order_taker.host.git import Origin

# Easy to type on a phone, and unlikely in a sentence about code.
GO_WORDS = ("roadhouse", "giddyup", "geronimo", "tallyho", "alakazam", "cowabunga", "shazam")
OTHER_WORDS = {"ignore_word": "hush", "cleanup_word": "lastcall"}
# Not a possible handle, so an example that was never edited authorizes no stranger.
NO_AUTHOR = "your GitHub handle"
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


def named_repo(text: str) -> str:
    if not (name := repo_name(text)):
        raise Problem(f"{text!r} does not name a repo. Write it as owner/name.")
    return name


def origin_repo(clone: Path, github: GitHub, remote: str = "origin") -> str:
    """An origin's host is never taken for the API's: that would send the token wherever a clone points."""
    servers = {server_url(api_url(github, os.environ)), server_url(GITHUB_API)}
    # As written, and then as `insteadOf` rewrites it.
    urls = [_git(clone, "config", f"remote.{remote}.url"), _git(clone, "remote", "get-url", remote)]
    for url in urls:
        host = HOST.match(url)
        # Such as github-work or github.com-work, from ~/.ssh/config.
        alias = host and not url.startswith("http") and ("." not in host[1] or host[1].startswith("github.com-"))
        if (alias or any(Origin(server, "", str).hosts(url) for server in servers)) and (name := repo_name(url)):
            return name
    if host := HOST.match(urls[1]):
        raise Problem(
            f"The origin of {clone} is on {host[1]}. If that is GitHub Enterprise Server, set github.api_url "
            f"(`init --api-url`) to https://{host[1]}/api/v3. Otherwise name the repo with --repo."
        )
    raise Problem(f"{clone} has no origin on GitHub. Name its repo with --repo.")


def fork_and_upstream(clone: Path, github: GitHub) -> tuple[str, str] | None:
    """The repos of `origin` and `upstream`, if the one is a fork of the other."""
    from order_taker.github.client import Client
    from order_taker.github.limits import Limits
    from order_taker.github.reads import Reader

    try:
        names = origin_repo(clone, github), origin_repo(clone, github, "upstream")
    except Problem:
        return None
    # A project's template can be its upstream too. If GitHub cannot be asked, the remotes' names are believed.
    with suppress(GitHubError, Problem):
        client = Client(api_url(github, os.environ), Token(github, os.environ), Limits())
        fork, upstream = (Reader(client, name).repository() for name in names)
        if fork.id == upstream.id or fork.family != upstream.family or not fork.source:
            return None
    return names if names[0] != names[1] else None


def watching(clone: Path, name: str, github: GitHub, is_chosen: bool) -> tuple[str, str]:
    """The repo to watch, and its `push_repo`. One that the user has chosen stands."""
    fork, upstream = fork_and_upstream(clone, github) or ("", "")
    return (upstream, fork) if name == upstream or (name == fork and not is_chosen) else (name, "")


def about_the_fork(name: str, fork: str) -> str:
    return f"The clone's origin is a fork. Branches go to {fork}, and pull requests are opened on {name}."


def token_account(github: GitHub) -> str:
    from order_taker.github.client import Client
    from order_taker.github.limits import Limits
    from order_taker.github.reads import account

    try:
        return account(Client(api_url(github, os.environ), Token(github, os.environ), Limits())).login
    except GitHubError as error:
        raise Problem(f"The token's account is not known. {str(error).rstrip('.')}.") from None


def first_config(
    repo: str | None, clone: Path | None, authors: list[str], go_word: str, agent: str, github: GitHub, fork: str = ""
) -> dict[str, object]:
    """What is not known is left as an example to edit."""
    name, api = repo or NO_REPO, api_url(github, os.environ)
    # A service does not see the shell's GITHUB_API_URL, so it is written down.
    section = {"api_url": api != GITHUB_API and api, "token_file": github.token_file}
    section = {key: value for key, value in section.items() if value}
    path = with_tilde(clone) if clone else f"~/code/{name.partition('/')[2]}"
    return {
        "authorized_authors": authors or [NO_AUTHOR],
        "go_word": go_word,
        **{key: word for key, word in OTHER_WORDS.items() if word != go_word.strip().casefold()},
        "default_agent": agent,
        **({"github": section} if section else {}),
        "repos": {name: {"path": path, **({"push_repo": fork} if fork else {})}},
    }


def _git(directory: Path, *args: str) -> str:
    with suppress(FileNotFoundError):
        done = subprocess.run(["git", "-C", directory, *args], stdin=subprocess.DEVNULL, capture_output=True)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else ""
    raise Problem("git is not on PATH. Install it.")
