"""Finds pull request templates where the forges look for them."""

import re
import tempfile
from pathlib import Path

from order_taker.host import api
from order_taker.host.clone import FETCH
from order_taker.host.git import Git
from order_taker.host.site import Site

# In GitHub's order of precedence, and then the one that Gitea adds.
PLACES = (".github", "", "docs", ".gitea")
NAME = "pull_request_template"
TEXT = r"(\.(md|markdown|txt))?"
MAX_TEMPLATES, MAX_BYTES = 10, 20_000
CUT = "\n[the rest is left out]"


def read(site: Site, asked: api.ReadTemplates) -> dict[str, str]:
    if asked.repo:
        return _of_another(site, asked.repo, asked.branch)
    with site.clone() as clone:
        clone.require_no_stall()
        tip = clone.fetch_base(asked.branch)
        clone.fill(tip)
        return at(clone.git, tip)


def _of_another(site: Site, repo: str, branch: str) -> dict[str, str]:
    """Its objects have no place in the user's clone."""
    with tempfile.TemporaryDirectory(prefix="order_taker-") as directory:
        git = Git(Path(directory), site.env)
        git("init", "--quiet", "--template=")
        outward, url = site.origin.over_https(git, repo)
        outward("fetch", *FETCH, "--depth=1", url, f"refs/heads/{branch}:refs/fetched")
        return {f"{repo}: {path}": text for path, text in at(git, "refs/fetched").items()}


def at(git: Git, commit: str) -> dict[str, str]:
    """The one that GitHub would fill in, or else those of a directory, by their paths."""
    top = _entries(git, commit, "")
    places = [_inside(git, top, place) if place else top for place in PLACES]
    for entries in places:
        if single := _texts(git, _files(entries, NAME + TEXT)[:1]):
            return single
    for entries in places:
        if several := _texts(git, _files(_inside(git, entries, NAME), r"[^.].*\.(md|markdown|txt)|[^.]+")):
            return several
    return {}


Entry = tuple[str, str, str]
"""A path, its mode and its object."""


def _entries(git: Git, tree: str, under: str) -> list[Entry]:
    rows = (row.encode(errors="replace").decode().partition("\t") for row in git.names("ls-tree", tree))
    return [(under + name, about.split()[0], about.split()[2]) for about, _, name in rows]


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()


def _inside(git: Git, entries: list[Entry], name: str) -> list[Entry]:
    trees = [(path, tree) for path, mode, tree in entries if mode == "040000" and _name(path) == name]
    return _entries(git, trees[0][1], f"{trees[0][0]}/") if trees else []


def _files(entries: list[Entry], pattern: str) -> list[Entry]:
    """Neither a link nor a submodule, which have no text to read."""
    return [entry for entry in entries if entry[1].startswith("100") and re.fullmatch(pattern, _name(entry[0]))]


def _texts(git: Git, files: list[Entry]) -> dict[str, str]:
    files = files[:MAX_TEMPLATES]
    found = {path: _start(git, blob, MAX_BYTES // len(files)) for path, _, blob in files}
    return {path: text for path, text in found.items() if text}


def _start(git: Git, blob: str, size: int) -> str:
    with git.started("cat-file", "blob", blob) as process:
        assert process.stdout
        content = process.stdout.read(size + 1)
    text = content[:size].decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\0", "").strip()
    return text + CUT * (len(content) > size)
