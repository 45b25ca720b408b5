"""Where files live."""

import os
from dataclasses import dataclass
from pathlib import Path

# The Unix class on macOS too: that is where the Ruby tool kept its files.
from platformdirs.unix import Unix


@dataclass(frozen=True)
class Paths:
    config: Path
    state: Path
    # Where the Ruby tool kept its state, if that is somewhere else.
    ruby: Path | None = None

    @classmethod
    def default(cls) -> "Paths":
        """The Ruby tool ignored `XDG_*`, so what is not in those places is looked for in its own."""
        own, rubys = cls.by_xdg(), cls.by_ruby()
        config = rubys.config if rubys.config.exists() and not os.path.lexists(own.config) else own.config
        # A store there has taken that state over already.
        return cls(config, own.state, None if rubys.store.exists() else rubys.state)

    @classmethod
    def by_xdg(cls) -> "Paths":
        places = Unix("order_taker")
        return cls(places.user_config_path / "config.json", places.user_state_path)

    @classmethod
    def by_ruby(cls) -> "Paths":
        return cls(Path.home() / ".config/order_taker/config.json", Path.home() / ".local/state/order_taker")

    @property
    def workers(self) -> Path:
        return self.state / "workers"

    def of_worker(self, name: str) -> "Paths":
        """Apart from a daemon's on the same machine, which would take its runs for strays."""
        return Paths(self.config, self.workers / name)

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
    def attachments(self) -> Path:
        return self.state / "attachments"

    @property
    def worktrees(self) -> Path:
        return self.state / "worktrees"

    @property
    def planning(self) -> Path:
        return self.state / "planning"

    @property
    def receipts(self) -> Path:
        return self.state / "receipts"

    def excludes(self, thread: str) -> Path:
        return self.state / "excludes" / thread

    def agent_files(self, thread: str) -> Path:
        """The record of those that were copied into the thread's workspace."""
        return self.state / "authorship" / thread / "agent-files.json"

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
        own = self.state / "state.json"
        return self.ruby / own.name if self.ruby and not own.exists() else own
