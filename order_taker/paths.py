"""Where files live."""

from dataclasses import dataclass
from pathlib import Path

# The Unix class on macOS too: that is where the Ruby tool kept its files.
from platformdirs.unix import Unix


@dataclass(frozen=True)
class Paths:
    config: Path
    state: Path

    @classmethod
    def default(cls) -> "Paths":
        places = Unix("order_taker")
        return cls(places.user_config_path / "config.json", places.user_state_path)

    def make_private(self) -> None:
        self.state.mkdir(parents=True, exist_ok=True)
        self.state.chmod(0o700)

    @property
    def store(self) -> Path:
        return self.state / "events.db"

    @property
    def runs(self) -> Path:
        return self.state / "runs"

    @property
    def worktrees(self) -> Path:
        return self.state / "worktrees"

    @property
    def receipts(self) -> Path:
        return self.state / "receipts"

    def excludes(self, repo: int) -> Path:
        return self.state / "excludes" / str(repo)

    @property
    def locks(self) -> Path:
        return self.state / "locks"

    @property
    def log(self) -> Path:
        return self.state / "log" / "daemon.log"

    @property
    def health(self) -> Path:
        return self.state / "health.json"

    @property
    def console_token(self) -> Path:
        return self.state / "console-token"

    @property
    def ruby_state(self) -> Path:
        return self.state / "state.json"
