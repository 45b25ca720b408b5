"""Takes over from the Ruby tool. Its file is read whole, once, and never written."""

from pathlib import Path

import msgspec
from msgspec import Struct

from order_taker.config import Repo
from order_taker.core import events as e
from order_taker.core.machine import MACHINE, Machine
from order_taker.core.ruby_state import RubyRepo, RubyThread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.paths import Paths
from order_taker.store import Store

TAKE_OVER = (
    "Stop its daemon, and run `order_taker run` or `order_taker install`. The first poll takes its threads over."
)


class _File(Struct):
    repos: dict[str, msgspec.Raw]


def read_ruby_state(path: Path) -> dict[str, RubyRepo]:
    where = ""
    try:
        repos = {}
        for name, raw in msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_File).repos.items():
            where = f", under repos.{name}"
            repos[name.lower()] = msgspec.json.decode(raw, type=RubyRepo)
    except (OSError, ValueError, RecursionError) as error:
        raise Problem(
            f"The Ruby tool's state in {path} is damaged{where}: {error}. Nothing was imported. "
            "Mend the file, or move it aside to start without its threads."
        ) from None
    return repos


def take_over(store: Store, paths: Paths) -> None:
    """The file goes into the log as one event. A repo's threads follow once GitHub has given the repo's id."""
    if _is_unread(store.machine(), paths):
        store.append(MACHINE, [e.RubyStateRead(read_ruby_state(paths.ruby_state))])


def follows_ruby(machine: Machine, paths: Paths) -> bool:
    """Whether the Ruby tool's state was taken over, or will be at the next start."""
    return machine.ruby is not None or _is_unread(machine, paths)


def _is_unread(machine: Machine, paths: Paths) -> bool:
    is_new = machine.ruby is None and not any(repo.polled for repo in machine.repos.values())
    return is_new and paths.ruby_state.exists()


def not_taken_over(store: Store, paths: Paths, name: str) -> dict[int, RubyThread]:
    """A repo's threads that will be imported at its first poll."""
    machine = store.machine()
    if name in machine.repos:
        return {}
    repos = read_ruby_state(paths.ruby_state) if _is_unread(machine, paths) else machine.ruby or {}
    return repos[name].issues if name in repos else {}


def import_threads(store: Store, paths: Paths, repo: e.RepoWatched, settings: Repo, state: RubyRepo) -> None:
    # It loads the Markdown parser, which `status` should not wait for.
    from order_taker.core.intake import ruby

    base = settings.base_branch or repo.default_branch
    for number, old in state.issues.items():
        if not store.thread(key := Key(repo.id, number)).enrolled:
            worktree = _worktree(old) or paths.worktrees / settings.name / f"issue-{number}"
            store.append(key, ruby.take_over(number, old, settings, base, str(worktree)))


def _worktree(old: RubyThread) -> Path | None:
    """The janitor will delete this directory, so it must really be a worktree."""
    return Path(old.worktree) if old.worktree and Path(old.worktree, ".git").is_file() else None
