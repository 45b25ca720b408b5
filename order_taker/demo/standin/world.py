"""Accounts, repos, and the register of everything written."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate, ParamSpec, TypedDict, TypeVar

from .clock import Clock
from .git import Bare, Files, git
from .model import Account, Check, Issue, Item, Repo, thread_of

Who = Account | str | None
"""An account, a login (made on first use), or None for a deleted user."""
PERSON = "alice"

P = ParamSpec("P")
R = TypeVar("R")
W = TypeVar("W", bound="World")
T = TypeVar("T", bound=Item)


def atomic(method: Callable[Concatenate[W, P], R]) -> Callable[Concatenate[W, P], R]:
    """No request sees half of a change."""

    @functools.wraps(method)
    def locked(self: W, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self.mutex:
            return method(self, *args, **kwargs)

    return locked


class Fresh(TypedDict):
    id: int
    user: Account | None
    body: str | None
    created_at: int
    updated_at: int


class World:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.mutex = threading.Condition()
        self.ghost = Account(10137, "ghost")
        self.accounts = {"ghost": self.ghost}
        self.repos: dict[int, Repo] = {}
        self.names: dict[str, Repo] = {}
        """By every name that a repo has had, in lower case."""
        self.items: dict[int, Item] = {}
        self.serving = False
        """True while a request holds the mutex."""
        self._lagging: list[Item] | None = None
        self._ids = itertools.count(100_001)

    def next_id(self) -> int:
        return next(self._ids)

    @atomic
    def account(self, login: str) -> Account:
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = Account(self.next_id(), login)
        return self.accounts[login.lower()]

    @atomic
    def rename_account(self, login: str, new_login: str) -> Account:
        """The id stays, and the old login is free: its next use makes an account with another id."""
        account = self.accounts.pop(login.lower())
        account.login = new_login
        self.accounts[new_login.lower()] = account
        self.names |= {repo.full_name.lower(): repo for repo in self.repos.values() if repo.owner is account}
        return account

    @atomic
    def claim_login(self, login: str) -> Account:
        """Give the login to a new id. Its holder becomes `LOGIN-ID`."""
        if holder := self.accounts.get(login.lower()):
            self.rename_account(login, f"{login}-{holder.id}")
        return self.account(login)

    @atomic
    def add_repo(
        self,
        full_name: str,
        path: Path | str,
        *,
        default_branch: str = "main",
        files: Files | None = None,
        private: bool = False,
    ) -> Repo:
        """Serve the bare repository at `path`. A missing one is made, with `files` as its first commit."""
        owner, name = full_name.split("/")
        now = self.clock.now()
        repo = Repo(
            id=self.next_id(),
            owner=self.account(owner),
            name=name,
            default_branch=default_branch,
            git=Bare(Path(path)),
            created_at=now,
            pushed_at=now,
            private=private,
        )
        if not (repo.path / "HEAD").exists():
            repo.git.create(default_branch)
            repo.git.commit(default_branch, None, files or {"README.md": f"# {name}\n"}, "Initial commit", owner, now)
        self.repos[repo.id] = self.names[full_name.lower()] = repo
        return repo

    @atomic
    def fork(self, repo: Repo, owner: str, name: str = "") -> Repo:
        """Its bare repository lies beside the original's."""
        path = repo.path.with_name(f"{owner}-{repo.path.name}")
        git(repo.path.parent, "clone", "--quiet", "--bare", str(repo.path), str(path))
        fork = self.add_repo(f"{owner}/{name or repo.name}", path, default_branch=repo.default_branch)
        fork.parent, fork.can_push = repo, False
        return fork

    @atomic
    def rename_repo(self, repo: Repo, full_name: str) -> None:
        owner, repo.name = full_name.split("/")
        repo.owner = self.account(owner)
        self.names[full_name.lower()] = repo

    @atomic
    def check(
        self,
        repo: Repo,
        ref: str,
        name: str,
        result: str | None = "success",
        *,
        summary: str | None = None,
        log: str | None = None,
        required: bool = False,
        legacy: bool = False,
        started: bool = True,
    ) -> Check:
        """Report on a commit or a branch's tip, replacing a check of that name. No result means still running."""
        sha = repo.git.tip(ref) or ref
        check = Check(
            id=self.next_id(),
            sha=sha,
            name=name,
            result=result,
            created_at=self.clock.now(),
            summary=summary,
            log=log,
            required=required,
            legacy=legacy,
            started=started,
        )
        repo.checks = [old for old in repo.checks if (old.sha, old.name, old.legacy) != (sha, name, legacy)] + [check]
        return check

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Hold requests back, so that a client sees all of the block's changes or none."""
        with self.mutex:
            yield

    @contextmanager
    def lagging(self) -> Iterator[None]:
        """Whatever anyone writes during the block stays out of lists until it ends."""
        late: list[Item] = []
        self._lagging = late
        try:
            yield
        finally:
            with self.mutex:
                self._lagging = None
                self.reveal(*late)

    @atomic
    def hide(self, *items: Item) -> None:
        for item in items:
            item.hidden = True

    @atomic
    def reveal(self, *items: Item) -> None:
        for item in items:
            item.hidden = False

    @atomic
    def corrupt(self, item: Item, /, **fields: object) -> None:
        """Replace fields of the item's payload. `...` leaves one out."""
        item.corruption |= fields

    @atomic
    def inject(self, repo: Repo, listing: str, payload: object) -> None:
        """Put any JSON at the head of a list, such as `issues/comments`."""
        repo.injected.setdefault(listing.strip("/"), []).append(payload)

    @atomic
    def written(self, thread: Issue | None = None) -> list[Item]:
        """What was written through the API and still stands, oldest first."""
        return [item for item in self.items.values() if item.via_api and thread in (None, thread_of(item))]

    def _who(self, who: Who) -> Account | None:
        return self.account(who) if isinstance(who, str) else who

    def _fresh(self, body: str | None, by: Who) -> Fresh:
        now = self.clock.now()
        return Fresh(id=self.next_id(), user=self._who(by), body=body, created_at=now, updated_at=now)

    def _register(self, item: T) -> T:
        item.via_api = self.serving
        self.items[item.id] = item
        if self._lagging is not None:
            item.hidden = True
            self._lagging.append(item)
        return item
