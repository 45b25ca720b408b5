"""The user's clone and its origin. Nothing here changes the clone's own branch or files.

"The origin" is the watched repo, whatever the clone calls it. `own` and `of` give the same clone facing a fork.
"""

import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from order_taker.core.values import Candidate, Pull
from order_taker.host import remotes, waits
from order_taker.host.git import Git, GitError, Origin
from order_taker.system.files import remove

MAX_DIFF = 100_000
FETCH = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
NO_REF = "couldn't find remote ref"


class NoBase(GitError):
    def __init__(self, base: str) -> None:
        super().__init__(
            f"The origin has no branch {base}. Push it again, or name the new one as base_branch in the config."
        )


class PushInDoubt(GitError):
    """A push failed, and the origin could not be asked whether it had arrived."""


class CommitLost(GitError):
    """A candidate's commit is in no clone any more."""


class Clone:
    def __init__(self, git: Git, origin: Origin | Callable[[], Origin], push_repo: str = "") -> None:
        self.git, self._origin, self._push_repo = git, origin, push_repo

    @cached_property
    def origin(self) -> Origin:
        """Finding its remote costs a git command, which most uses of a clone never need."""
        return self._origin() if callable(self._origin) else self._origin

    def of(self, fork: str) -> "Clone":
        return Clone(self.git, remotes.fork(self.git, self.origin, fork)) if fork else self

    @property
    def own(self) -> "Clone":
        """Facing the repo that has the thread's own branch."""
        return self.of(self._push_repo)

    def pushing_to(self, fork: str) -> "Clone":
        return Clone(self.git, self.origin, fork)

    def tracking(self, branch: str) -> str:
        return f"refs/remotes/{self.origin.tracked_as}/{branch}"

    @cached_property
    def git_dir(self) -> Path:
        own = self.git.cwd / ".git"
        return (own if own.is_dir() else self.git.cwd / self.git("rev-parse", "--git-common-dir")).resolve()

    @cached_property
    def is_partial(self) -> bool:
        return any(self.git_dir.glob("objects/pack/*.promisor"))

    def fetch(self, branch: str) -> str:
        """The branch's tip on the origin, or empty if it has no such branch."""
        return self._fetch(f"refs/heads/{branch}", self.tracking(branch))

    def fetch_base(self, base: str) -> str:
        if not (tip := self.fetch(base)):
            raise NoBase(base)
        return tip

    def fetch_both(self, base: str, branch: str) -> tuple[str, str]:
        """The base and the thread's own branch, in one trip unless that is in a fork."""
        if self._push_repo:
            return self.fetch_base(base), self.own._fetch_with(branch)[0]
        tip, base_tip = self._fetch_with(branch, base)
        return base_tip, tip

    def _fetch_with(self, branch: str, *bases: str) -> list[str]:
        """The branch is asked for by a pattern, since it may not exist."""
        git, remote = self.origin.reach(self.git)
        specs = [f"+refs/heads/{name}:{self.tracking(name)}" for name in (*bases, f"{branch}*")]
        try:
            git("fetch", *FETCH, "--prune", remote, *specs)
        except GitError as error:
            raise NoBase(bases[0]) if bases and NO_REF in str(error) else error from None
        return [git.commit_of(self.tracking(name)) for name in (branch, *bases)]

    def fetch_commit(self, commit: str) -> None:
        """GitHub keeps a pull request's commits after its branch is gone."""
        if commit and not self.git.commit_of(commit):
            git, remote = self.origin.reach(self.git)
            git.succeeds("fetch", *FETCH, remote, commit)

    def fill(self, *commits: str) -> None:
        """Give a partial clone every file of these commits, since the checkouts that borrow from it cannot fetch."""
        listing = ("rev-list", "--objects", "--missing=print", "--no-object-names", "--no-walk", *filter(None, commits))
        # A clone with no trees learns of the files only once it has those.
        for _ in range(2 if self.is_partial and any(commits) else 0):
            if missing := "".join(f"{row[1:]}\n" for row in self.git.lines(*listing) if row.startswith("?")):
                git = self.origin.reach(self.git)[0].using("fetch.negotiationAlgorithm=noop")
                git("fetch", *FETCH, "--filter=blob:none", "--stdin", "origin", stdin=missing.encode())

    def published_ancestors(self, candidate: Candidate) -> list[str]:
        """The candidate's new commits that some other branch of the origin has after all."""
        tips = "\n".join(self.remote_branches("").values()).encode()
        here = [
            row for row in self.git("cat-file", "--batch-check=%(objectname)", stdin=tips).split("\n") if " " not in row
        ]
        span = [candidate.head, *(f"^{commit}" for commit in (candidate.base_tip, candidate.onto) if commit)]
        new = self.git("rev-list", *span).split()
        others = "\n".join(f"^{tip}" for tip in here if tip).encode()
        return sorted(set(new) - set(self.git("rev-list", "--stdin", *span, stdin=others).split()))

    def _fetch(self, source: str, target: str) -> str:
        git, remote = self.origin.reach(self.git)
        try:
            git("fetch", *FETCH, remote, f"+{source}:{target}")
        except GitError as error:
            if NO_REF in str(error):
                return ""
            raise
        return self.git.commit_of(target)

    def merge_base(self, branch: str, tip: str, head: str) -> str:
        """Where `head` left a branch of the origin. A shallow clone is deepened if it ends short of that."""
        if not self.git.succeeds("merge-base", tip, head):
            if self.git("rev-parse", "--is-shallow-repository") != "true":
                raise GitError(f"The work shares no history with {branch}.")
            git, remote = self.origin.reach(self.git)
            git("fetch", *FETCH, "--unshallow", remote, f"refs/heads/{branch}")
        return self.git("merge-base", tip, head)

    def remote_branches(self, prefix: str) -> dict[str, str]:
        git, remote = self.origin.reach(self.git)
        rows = (line.split("\t") for line in git("ls-remote", remote, f"refs/heads/{prefix}*").splitlines())
        return {ref.removeprefix("refs/heads/"): tip for tip, ref in rows}

    def push(self, candidate: Candidate, branch: str) -> bool:
        """False when the branch is no longer where the candidate was built on. Repeating a push is harmless."""
        if candidate.onto and not self.git.contains(candidate.head, candidate.onto):
            raise GitError("The work does not contain what the origin has, and history there is never rewritten.")
        git, remote = self.origin.reach(self.git)
        self._push_large_files(git, remote, candidate.head)
        # After the check above the lease forces nothing. It also refuses a branch that was rewound or deleted.
        lease = f"--force-with-lease=refs/heads/{branch}:{candidate.onto}"
        options = ("--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", lease)
        try:
            git("push", *options, remote, f"{candidate.head}:refs/heads/{branch}")
        except GitError as error:
            try:
                tip = self.fetch(branch)
            except GitError:
                raise PushInDoubt(str(error)) from None
            if tip == candidate.onto != candidate.head:
                raise
            return bool(tip) and self.git.contains(tip, candidate.head)
        self.git("update-ref", self.tracking(branch), candidate.head)
        return True

    def has_pushed(self, head: str, branch: str) -> bool:
        tip = self.fetch(branch)
        return bool(tip) and self.git.contains(tip, head)

    def _push_large_files(self, git: Git, remote: str, head: str) -> None:
        # Git LFS uploads from a pre-push hook, and hooks are off.
        objects = self.git_dir / "lfs" / "objects"
        if objects.is_dir() and shutil.which("git-lfs", path=self.git.env.get("PATH")):
            git("lfs", "push", remote, head)

    def require_no_stall(self) -> None:
        """For what can do without the origin, and would otherwise wait for the same stall again."""
        if stall := waits.recent_stall(self.git.cwd, waits.SPARED_SECONDS):
            raise GitError(stall)

    def fetch_head(self, pull: Pull) -> str:
        if not pull.fork and (head := self.fetch(pull.head)):
            return head
        ref = f"refs/order-taker/pulls/{pull.number}"
        head = self._fetch(f"refs/pull/{pull.number}/head", ref)
        self.git("update-ref", "-d", ref)
        return head

    def span(self, pull: Pull) -> tuple[str, str]:
        """Where a pull request left its base, and its head."""
        base, head = self.fetch(pull.base), self.fetch_head(pull)
        if not (base and head):
            raise GitError("the origin has no such branch")
        fork = self.merge_base(pull.base, base, head)
        self.fill(fork, head)
        return fork, head

    def added_by(self, branch: str, base: str) -> list[str]:
        """The files that one of the origin's branches adds to the base."""
        if not ((tip := self.fetch(branch)) and (base_tip := self.fetch(base))):
            return []
        names = self.git.names(
            "diff", "--name-only", "-M", "--diff-filter=A", self.merge_base(base, base_tip, tip), tip
        )
        return [name.encode(errors="replace").decode() for name in names]

    def borrow(self, path: Path) -> bool:
        """Make a repository there that reads this one's objects and can change nothing of it. False if there is one."""
        alternates, objects = path / ".git/objects/info/alternates", f"{self.git_dir / 'objects'}\n"
        if alternates.is_file() and alternates.read_text() == objects:
            return False
        remove(path)
        self.git("clone", "--quiet", "--shared", "--no-checkout", "--no-tags", ".", str(path))
        # git ignores --shared for a shallow clone, and later commits would be out of reach.
        alternates.write_text(objects)
        return True

    def diff(self, pull: Pull) -> str:
        """From git rather than the API, which refuses large diffs."""
        fork, head = self.span(pull)
        pieces = self.git.pieces(
            "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--stat", "--patch", fork, head
        )
        patch, rest = next(pieces, "").removesuffix("\n"), sum(map(len, pieces))
        left_out = len(patch) + rest - MAX_DIFF
        return f"{patch[:MAX_DIFF]}\n[{left_out} characters left out]" if left_out > 0 else patch

    def checkouts(self) -> dict[str, Path]:
        """Where each checked-out branch is."""
        found: dict[str, Path] = {}
        path = Path()
        for line in self.git("worktree", "list", "--porcelain").splitlines():
            if line.startswith("worktree "):
                path = Path(line.removeprefix("worktree "))
            elif line.startswith("branch refs/heads/"):
                found[line.removeprefix("branch refs/heads/")] = path.resolve()
        return found
