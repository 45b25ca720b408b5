"""Fetches submodules into stores of the host's own, only ever from a URL that the origin's base branch gives."""

import posixpath
import re
from pathlib import Path

from order_taker.config import repo_name
from order_taker.core.steps.policy import Pointer
from order_taker.core.values import Candidate
from order_taker.host.checkout.submodules import MAX_DEPTH, URL, is_relative, listed, pointers, store_of, wanted
from order_taker.host.clone import Clone
from order_taker.host.git import GITLINK, Git, GitError
from order_taker.system.files import remove

FETCH = ("fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-tags", "--")
EVERYTHING = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


class Stores:
    def __init__(self, clone: Clone, root: Path, base: str) -> None:
        """`base` is the base branch's tip, as the origin has just given it."""
        self._clone, self._root, self._base = clone, root, base
        # The URL of each store that may be fetched into, and why each fetch that failed did.
        self._urls: dict[Path, str] = {}
        self._failures: dict[Path, GitError] = {}

    def stock(self, *commits: str) -> None:
        """Fetch what the base and these commits point at. `follow` names those that could not be had."""
        self._visit(self._clone.git, self._base, None, trusted=True)
        for commit in {*commits} - {self._base, ""} if self._urls else ():
            self._visit(self._clone.git, commit, None, trusted=False)

    def faults(self, candidate: Candidate) -> list[Pointer]:
        """What is wrong with the pointers that the candidate changes."""
        git, before = self._clone.git, candidate.onto or candidate.base
        ours = _changed_pointers(git, candidate.base, candidate.head) | _changed_pointers(git, before, candidate.head)
        if not ours:
            return []
        self.stock(candidate.head, before, candidate.base)
        entries, paths = listed(git, candidate.head), list(ours)
        fork = git("merge-base", before, candidate.base)
        at_head, at_before, at_base, at_fork = (
            pointers(git, commit, paths) for commit in (candidate.head, before, candidate.base, fork)
        )
        found = []
        for path, pointer in at_head.items():
            # What a merge of the branch and its base would have there.
            moved = {side.get(path, "") for side in (at_before, at_base)} - {at_fork.get(path, "")}
            expected = moved or {at_fork.get(path, "")}
            if path not in entries:
                was_listed = path in listed(git, before) or path in listed(git, candidate.base)
                found += [Pointer(path, "unlisted")] * (pointer not in expected or was_listed)
            elif expected != {pointer} and (store := store_of(self._root, entries[path]["url"], None)) in self._urls:
                found += self._fault(path, store, pointer, expected)
        return found

    def _fault(self, path: str, store: Path, pointer: str, expected: set[str]) -> list[Pointer]:
        git = self._clone.git.bare(store)
        if store.is_dir() and git.commit_of(pointer):
            return [Pointer(path, "backwards")] * any(git.contains(one, pointer) for one in expected - {pointer, ""})
        if store in self._failures:
            raise GitError(
                f"The submodule {path} could not be fetched, so its pointer is unchecked. {self._failures[store]}"
            )
        return [Pointer(path, "dangling")]

    def _visit(self, git: Git, commit: str, parent: Path | None, trusted: bool, depth: int = 0) -> None:
        urls = wanted(listed(git, commit)) if commit and depth < MAX_DEPTH else {}
        for path, pointer in pointers(git, commit, urls).items():
            store = store_of(self._root, urls[path], parent)
            if trusted:
                self._urls[store] = _resolved(urls[path], self._urls[parent] if parent else self._origin())
            if store in self._urls and self._fetch(store, pointer):
                self._visit(self._clone.git.bare(store), pointer, store, trusted, depth + 1)

    def _origin(self) -> str:
        return self._clone.origin.address(self._clone.git)

    def _fetch(self, store: Path, pointer: str) -> bool:
        """Whether the store has that commit now."""
        git = self._clone.git.bare(store)
        if store.is_dir() and git.commit_of(pointer):
            return True
        if store in self._failures:
            return False
        try:
            if not store.is_dir():
                self._make(store)
            git, url = self._reach(git, self._urls[store])
        except GitError as error:
            self._failures[store] = error
            return False
        # It may be on no branch, as a pull request's head is.
        return bool(git.commit_of(pointer)) or git.succeeds(*FETCH, url, f"{pointer}:refs/pinned/{pointer}")

    def _make(self, store: Path) -> None:
        draft = store.with_name(f".{store.name}.making")
        remove(draft)
        self._clone.git("init", "--quiet", "--bare", "--template=", str(draft))
        # A sandbox reads this, and the origin's own address may hold a password.
        self._clone.git.bare(draft)("config", "--", URL, re.sub(r"^(https?://)[^/]*@", r"\1", self._urls[store]))
        draft.rename(store)

    def _reach(self, git: Git, url: str) -> tuple[Git, str]:
        """Fetches everything, and returns the way that worked: with our token if that opens it, else as the user."""
        origin = self._clone.origin
        if origin.hosts(url) and (name := repo_name(url, origin.server)):
            ours, address = origin.over_https(git, name)
            if ours.succeeds(*FETCH, address, *EVERYTHING):
                return ours, address
        # As for git's own submodules, a repo on a server may not name one on this machine.
        is_local = self._origin().startswith(("/", "file:"))
        git = git.outward().using(*["protocol.file.allow=always"] * is_local, GIT_PROTOCOL_FROM_USER="0")
        git(*FETCH, url, *EVERYTHING)
        return git, url


def _resolved(url: str, parent: str) -> str:
    if not is_relative(url):
        return url
    start = re.match(r"\w+://[^/]*/|[^/]+:|", parent)
    host = start[0] if start else ""
    return host + posixpath.normpath(posixpath.join(parent.removeprefix(host), url))


def _changed_pointers(git: Git, old: str, new: str) -> set[str]:
    """With every pointer, if `.gitmodules` has changed."""
    rows = git.names("diff-tree", "-r", "--raw", "--no-renames", "--ignore-submodules=none", old, new)
    changes = dict(zip(rows[1::2], rows[::2], strict=True))
    if ".gitmodules" in changes:
        return {row.partition("\t")[2] for row in git.names("ls-tree", "-r", new) if row.startswith(GITLINK)}
    return {path for path, facts in changes.items() if facts.split()[1] == GITLINK}
