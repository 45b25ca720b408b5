"""Reads a clone's base branch for a proposal. Work starts from there, whatever the user has checked out."""

import tempfile
from functools import cache
from pathlib import Path

from order_taker.config import Repo
from order_taker.core.values import Project
from order_taker.host.git import Git
from order_taker.onboarding.proposals import KEYS, Files


def last_fetched(git: Git, settings: Repo) -> str:
    """The base branch as the clone knows it, or else HEAD. Empty in a clone with no commit."""
    # A clone that began with `git init` has no origin/HEAD.
    branches = [settings.base_branch] if settings.base_branch else ["HEAD", "main", "master"]
    remotes = ["upstream", "origin"] if settings.push_repo else ["origin"]
    revisions = [*(f"refs/remotes/{remote}/{branch}" for remote in remotes for branch in branches), "HEAD"]
    return next(filter(git.commit_of, revisions), "")


def files_at(git: Git, revision: str) -> Files:
    # Neither a link nor a submodule, which have no text to read.
    rows = [row.partition("\t") for row in git.names("ls-tree", "-r", revision)]
    blobs = {name: about.split()[2] for about, _, name in rows if about.startswith("100")}

    @cache
    def read(name: str) -> bytes:
        return git.output("cat-file", "blob", blobs[name]) if name in blobs else b""

    def is_ignored(name: str) -> bool:
        # git reads .gitignore from a working tree only, and the clone's may be of another branch.
        with tempfile.TemporaryDirectory(prefix="order_taker-") as top:
            Path(top, ".gitignore").write_bytes(read(".gitignore"))
            there = git.using(GIT_DIR=git("rev-parse", "--absolute-git-dir"), GIT_WORK_TREE=top).at(Path(top))
            return there.succeeds("check-ignore", "--quiet", "--no-index", name)

    return Files({name for _, _, name in rows}, read, is_ignored)


def already_set(*sources: Repo | Project) -> dict[str, str]:
    """`setup` and `verify`, each from the first source that sets it. An empty one is set too."""
    return {key: value for source in reversed(sources) for key in KEYS if (value := getattr(source, key)) is not None}
