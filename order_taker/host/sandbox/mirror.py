"""The host's own copy of the commits that a repo's sandboxes may see, and the private clones that borrow from it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from order_taker.host.checkout.submodules import listed
from order_taker.host.clone import Clone

# The user's settings may name filters, such as Git LFS, that need the origin.
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class Mirror:
    """It holds no URL and no credential. It is never pruned, since its clones have no objects of their own."""

    def __init__(self, path: Path, clone: Clone) -> None:
        self.path, self._clone, self._git = path, clone, clone.git.using(**NO_SETTINGS)

    @property
    def shallow(self) -> str:
        """Where history ends, when the user's clone does not have it all."""
        return file.read_text() if (file := self.path / "shallow").exists() else ""

    def feed(self, thread: int, *commits: str) -> None:
        if not (self.path / "HEAD").exists():
            self._git("init", "--quiet", "--bare", "--template=", str(self.path))
        # The refs only spare the next fetch from copying the same history.
        specs = [f"+{commit}:refs/fed/{thread}/{index}" for index, commit in enumerate(commits) if commit]
        if specs:
            git = self._git.using("protocol.version=2", GIT_NO_LAZY_FETCH="1").bare(self.path)
            feeding = (*FETCH, "--update-shallow", str(self._clone.git.cwd), *specs)
            if not (self._clone.is_partial and git.succeeds(*feeding)):
                self._complete()
                git(*feeding)

    def _complete(self) -> None:
        """A partial clone lacks files that a sandbox cannot fetch for itself, so they come from the origin."""
        repos = dict.fromkeys((self._clone.origin, self._clone.own.origin)) if self._clone.is_partial else {}
        for repo, place in zip(repos, ("origin", "fork"), strict=False):
            git, remote = repo.reach(self._clone.git)
            url = repo.address(git) if remote == repo.remote else remote
            git.bare(self.path)(*FETCH, "--prune", url, f"+refs/heads/*:refs/{place}/*")

    def check_out(
        self,
        path: Path,
        commit: str,
        branch: str = "",
        refs: dict[str, str] | None = None,
        copy_files: Callable[[Path], object] = lambda _: None,
        links_as_text: bool = False,
    ) -> None:
        """The host's git is done with the clone before it has its name, and no sandbox can write it until then."""
        draft = path.with_name(f".{path.name}.making")
        shutil.rmtree(draft, ignore_errors=True)
        self._git("init", "--quiet", "--template=", str(draft))
        for name in ("hooks", "info"):
            (draft / ".git" / name).mkdir()
        (draft / ".git/objects/info/alternates").write_text(f"{self.path.resolve() / 'objects'}\n")
        if self.shallow:
            (draft / ".git/shallow").write_text(self.shallow)
        git = self._git.at(draft)
        if updates := "".join(f"update {ref} {tip}\n" for ref, tip in (refs or {}).items() if tip):
            git("update-ref", "--stdin", stdin=updates.encode())
        if links_as_text:
            git("config", "core.symlinks", "false")
        git("checkout", "--quiet", *(["-B", branch] if branch else ["--detach"]), commit)
        # The sandbox cannot write this, and `git submodule update` would try to.
        for entry in listed(git, commit).values():
            git("config", "--", f"submodule.{entry['name']}.url", entry["url"])
            git("config", "--", f"submodule.{entry['name']}.active", "true")
        copy_files(draft)
        draft.rename(path)
