"""Where one repo's work happens on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from order_taker.host import locks
from order_taker.host.clone import Clone
from order_taker.host.git import Git, GitError, Origin


@dataclass(frozen=True)
class Site:
    path: Path
    worktrees: Path
    lock: Path
    env: dict[str, str]
    origin: Origin

    @contextmanager
    def clone(self) -> Iterator[Clone]:
        """A clone's worktrees share its refs, so the daemon changes it for one thread at a time."""
        if problem := clone_problem(self.path):
            raise GitError(problem)
        with locks.holding(self.lock) as held:
            yield Clone(Git(self.path, self.env, (held,)), self.origin)


def clone_problem(path: Path) -> str:
    if not path.is_dir():
        return f"The clone is missing: there is no directory {path}. Clone it there, or mend its path in the config."
    if not (path / ".git").exists():
        return f"{path} is not the top of a git clone. Mend its path in the config."
    return ""
