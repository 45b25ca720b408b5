"""A face's handle on the config, the store and the host, and how people name a thread."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from order_taker import config, forges
from order_taker.config import LOCAL, Config, Repo
from order_taker.core.thread import Thread
from order_taker.core.values import Key
from order_taker.errors import Problem
from order_taker.fleet.machines import Machines
from order_taker.health import read_health
from order_taker.host import api
from order_taker.hosts import local_host
from order_taker.paths import Paths
from order_taker.store import Store
from order_taker.system.env_file import with_env_file
from order_taker.system.presence import daemon_pid
from order_taker.takeover import TAKE_OVER, not_taken_over

URL = re.compile(
    r"(?:https?://)?(?P<host>[^/\s]+(?:/[^/\s?#]+)*?)/(?P<repo>[^/]+/[^/]+)/(?:issues|pulls?)/(?P<number>\d{1,12})(?:[/?#].*)?",
    re.ASCII | re.IGNORECASE,
)
SHORT = re.compile(r"(?P<repo>[\w./-]+)#(?P<number>\d{1,12})", re.ASCII)
NUMBER = re.compile(r"#?(\d{1,12})", re.ASCII)


class Backend:
    def __init__(self, paths: Paths | None = None, environ: Mapping[str, str] = os.environ) -> None:
        self.paths, self.environ = paths or Paths.default(), environ
        self._config_stamp: object = None

    def refresh(self) -> None:
        """A face that stays open calls this, so as to follow changes to the config."""
        stamp = None
        with suppress(OSError):
            status = self.paths.config.stat()
            stamp = status.st_mtime_ns, status.st_size, status.st_ino
        if stamp != self._config_stamp:
            self._config_stamp = stamp
            vars(self).pop("config", None)

    @cached_property
    def config(self) -> Config:
        return config.load(self.paths.config)

    @cached_property
    def store(self) -> Store:
        self.paths.make_private()
        return Store(self.paths.store)

    @cached_property
    def host(self) -> Machines:
        """It is given no token, since no face reaches the origin through it."""
        environ = self._with_env_file()
        local = local_host(self.paths, environ, lambda: self.config, str, lambda: self.tokens)
        return Machines(local, environ, lambda: self.config, lambda: self.tokens)

    def is_away(self, machine: str) -> bool:
        """As far as a running daemon knows."""
        known = read_health(self.paths).workers.get(machine) if daemon_pid(self.paths) else None
        return bool(known and known.state == "away")

    def host_of(self, key: Key, patience: float | None = None) -> api.Host:
        """The machine that the thread is on now. With `patience`, as `Machines.at_a_glance`."""
        machine = self.store.thread(key).machine
        return self.host.on(machine) if patience is None else self.host.at_a_glance(machine, patience)

    @cached_property
    def tokens(self) -> list[str]:
        with suppress(Problem):
            return forges.token(self.config.file.forge, self._with_env_file()).secrets()
        return []

    @property
    def forge(self) -> str:
        """What to call it."""
        with suppress(Problem):
            return self.config.file.forge.kind.title
        return "the forge"

    def _with_env_file(self) -> Mapping[str, str]:
        """A broken config or file does not keep a face from showing the log."""
        with suppress(Problem):
            return with_env_file(self.config, self.environ)
        return self.environ

    def scope(self, thread: Thread) -> api.Scope:
        name = self.name(thread.key.repo)
        scope = api.Scope(thread.key, name, "", name, thread.workspace or thread.work.retired)
        return scope if thread.machine == LOCAL else scope.on(thread.machine, self.settings(thread.key), ())

    def repos(self) -> dict[str, int | None]:
        """Each watched repo's id, once it has been polled. With a broken config, every repo in the log."""
        known = {name: repo.id for name, repo in self.store.machine().repos.items()}
        with suppress(Problem):
            return {name: known.get(name) for name in self.config.repos}
        return dict(known)

    def name(self, repo: int) -> str:
        """One that is no longer watched keeps the name that it last had."""
        watched = next((name for name, known in self.repos().items() if known == repo), "")
        return watched or (last.name if (last := self.store.machine().repo(repo)) else str(repo))

    def ref(self, key: Key) -> str:
        return f"{self.name(key.repo)}#{key.number}"

    def settings(self, key: Key) -> Repo:
        return self.config.repos[self.name(key.repo)]

    def parse(self, ref: str) -> tuple[str, int]:
        """The watched repo, by its name in the config, and the number."""
        if not (found := URL.fullmatch(ref.strip()) or SHORT.fullmatch(ref.strip())):
            bare, names = NUMBER.fullmatch(ref.strip()), list(self.repos())
            example = f"{names[0]}#{bare[1]}" if bare and len(names) == 1 else "repo#12, owner/repo#12"
            raise Problem(f"{ref!r} does not name a thread. Write {example}, or its {self.forge} URL.")
        if found.re is URL:
            self._check_host(found["host"])
        wanted, repos, renamed = found["repo"].lower(), self.repos(), self.store.machine().repos

        def answers_to(name: str) -> bool:
            names = [name, renamed[name].full_name.lower()] if name in renamed else [name]
            return any(wanted in (full, full.partition("/")[2]) for full in names)

        matches = [wanted] if wanted in repos else [name for name in repos if answers_to(name)]
        if not repos:
            # Raises the config's own problem, which is the real cause.
            _ = self.config
        if not matches:
            raise Problem(f"{wanted} is not a watched repo. These are: {', '.join(repos)}.")
        if len(matches) > 1:
            choices = " or ".join(f"{name}#{found['number']}" for name in matches)
            raise Problem(f"More than one watched repo is named {wanted}. Write {choices}.")
        return matches[0], int(found["number"])

    def _check_host(self, host: str) -> None:
        """Another server's repo of the same name is another repo."""
        address = self.store.machine().server or forges.api_url(self.config.file.forge, self._with_env_file())
        server = forges.server_url(address)
        own = server.partition("://")[2]
        if host.lower().removeprefix("www.").removesuffix(":443") != own.lower().removeprefix("www."):
            raise Problem(f"That URL is on {host}, and the watched repos are on {own}.")

    def repo_named(self, name: str) -> str:
        if not SHORT.fullmatch(ref := f"{name.strip()}#1"):
            raise Problem(f"{name!r} does not name a repo. These are watched: {', '.join(self.repos())}.")
        return self.parse(ref)[0]

    def find(self, ref: str, enrolled: bool = True) -> Thread:
        """With `enrolled` off, a number on which everything was declined is found too."""
        name, number = self.parse(ref)
        repo = self.repos()[name]
        thread = self.store.thread(self.store.owner(repo, number)) if repo else None
        waiting = not_taken_over(self.store, self.paths, name)
        if number in waiting or any(old.pr_number == number for old in waiting.values()):
            raise Problem(f"{name}#{number} is still the Ruby tool's. {TAKE_OVER}")
        if not thread or not (thread.enrolled if enrolled else thread.version):
            raise Problem(
                f"There is no thread {name}#{number}. A comment on it starts one; `order_taker status` lists them."
            )
        return thread
