"""Which of a clone's remotes stands for which repo. Its `origin` is the watched repo, unless that is a fork."""

from collections.abc import Collection
from dataclasses import replace

from order_taker.config import repo_name
from order_taker.host.git import Git, Origin


def named(git: Git, server: str) -> dict[str, str]:
    """Each remote's repo, in lower case. A path, or a mirror's URL, may name none."""
    rows = [row.partition("\t") for row in git.lines("remote", "--verbose")]
    urls = {remote: rest.rpartition(" (fetch)")[0] for remote, _, rest in rows if " (fetch)" in rest}
    return {remote: repo_name(url, server) if ":" in url else "" for remote, url in urls.items()}


def watched(git: Git, repo: Origin, configured: str, uses_a_fork: bool) -> Origin:
    """`configured` is its name in the config, which may be an older one."""
    remotes, names = named(git, repo.server), (repo.name.lower(), configured)
    if "origin" not in remotes or remotes["origin"] in names:
        return repo
    # The remotes tell too, so that taking `push_repo` out of the config never lets upstream overwrite `origin/*`.
    if remotes["origin"] and (uses_a_fork or remotes.get("upstream") in names):
        return _beside(repo, remotes, names)
    return repo


def fork(git: Git, repo: Origin, name: str) -> Origin:
    return _beside(Origin(repo.server, name, repo.token), named(git, repo.server), (name,))


def _beside(repo: Origin, remotes: dict[str, str], names: Collection[str]) -> Origin:
    order = ("origin", "upstream", *remotes)
    remote = next((remote for remote in order if remotes.get(remote) in names), "")
    return replace(repo, remote=remote, cloned_from="" if remote == "origin" else remotes.get("origin", ""))
