"""With `setup_inputs`, `verify`'s checkout is set up ahead of time, and keeps what `setup` made.

It is a cache, and no part of a thread's log. Its hooks are supervised like any run, so they outlive a daemon.
"""

import json
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from order_taker.core.values import Hooks, Names
from order_taker.host import copies, leavings, runs, waits
from order_taker.host.copying import copy_files
from order_taker.host.git import GITLINK, Git
from order_taker.host.hooks import COPY_AND_RUN, hook_env
from order_taker.host.rundir import Request, Result, RunDir
from order_taker.host.site import Launch, Site
from order_taker.system.files import delete, write_atomically


class Record(NamedTuple):
    """What the checkout was set up from. It lies outside it, where no sandbox can write."""

    commit: str
    setup: str
    teardown: str
    copies: dict[str, str]
    # The stamps of what `setup` made. None until it has succeeded, and been surveyed.
    left: dict[str, str] | None = None


class KeptCheckout:
    def __init__(self, site: Site) -> None:
        self._site, self._path = site, site.verify_checkout
        self._home = site.paths.state / "verify" / f"{site.key.slug}.kept"
        self._setup, self._teardown = RunDir(self._home / "setup"), RunDir(self._home / "teardown")

    def is_wanted(self, hooks: Hooks, commit: str) -> bool:
        """Inputs that match no file are a mistake, and would keep the first setup for good."""
        git = self._git
        nothing = git("hash-object", "-t", "tree", "--stdin") if hooks.setup and hooks.inputs else ""
        return bool(nothing and git("diff-tree", "-r", "--name-only", nothing, commit, "--", *_globs(hooks)))

    def begin(self, hooks: Hooks, commit: str) -> None:
        """It returns once `setup` is launched."""
        if not self._read() and self.is_wanted(hooks, commit):
            self._set_up(hooks, commit)

    def prepare(self, hooks: Hooks, commit: str) -> tuple[Names, Result | None]:
        """Returns the submodules left empty, and the result of a `setup` that failed."""
        if (
            (record := self._read())
            and self._serves(record, hooks, commit)
            and (record := self._surveyed(record, ahead=True))
        ):
            with suppress(OSError):
                leavings.sweep(self._path, self._tracked(commit), record.left or {})
                empty = self._check_out(commit, clean=False)
                if leavings.is_intact(self._path, record.left or {}):
                    return empty, None
        self.release()
        empty, record = self._set_up(hooks, commit)
        return empty, None if self._surveyed(record) else runs.collect(self._setup)

    def release(self) -> None:
        """End its `setup`, and run the `teardown` that goes with it."""
        if (record := self._read()) and runs.was_launched(self._setup):
            runs.interrupt(self._setup)
            runs.collect(self._setup)
            if record.teardown and self._path.is_dir():
                if not runs.was_launched(self._teardown):
                    self._launch(self._teardown, record.teardown, record.commit)
                self._await(self._teardown)
        delete(self._home)

    @property
    def _git(self) -> Git:
        return self._site.unlocked_clone().git

    def _serves(self, record: Record, hooks: Hooks, commit: str) -> bool:
        # A file inside a submodule changes with its pointer.
        inside = [
            f":(literal){name}"
            for name, is_one in self._tracked(commit).items()
            if is_one and _reaches_into(hooks, name)
        ]
        return (
            (record.setup, record.copies) == (hooks.setup, copies.digests(self._site.settings))
            and not runs.was_launched(self._teardown)
            and self._git.succeeds("diff-tree", "-r", "--quiet", record.commit, commit, "--", *_globs(hooks), *inside)
        )

    def _set_up(self, hooks: Hooks, commit: str) -> tuple[Names, Record]:
        empty = self._check_out(commit, clean=True)
        self._write(record := Record(commit, hooks.setup, hooks.teardown, copies.digests(self._site.settings)))
        copy_files(self._site.settings, self._setup.copies)
        self._launch(self._setup, hooks.setup, commit)
        return empty, record

    def _surveyed(self, record: Record, ahead: bool = False) -> Record | None:
        """None unless its `setup` succeeds. Nothing else runs there until this is written."""
        if record.left is None:
            if not runs.was_launched(self._setup) or self._await(self._setup).status != "succeeded":
                return None
            began, ended = self._setup.request.stat().st_mtime, self._setup.result.stat().st_mtime
            left = leavings.survey(self._path, self._tracked(record.commit), began, ended if ahead else math.inf)
            self._write(record := record._replace(left=left))
        return record

    def _check_out(self, commit: str, clean: bool) -> Names:
        with self._site.clone() as clone:
            return self._site.check_out_to_verify(clone, commit, clean)

    def _tracked(self, commit: str) -> dict[str, bool]:
        return {row.split("\t", 1)[1]: row.startswith(GITLINK) for row in self._git.names("ls-tree", "-r", commit)}

    def _launch(self, run: RunDir, command: str, commit: str) -> None:
        site = self._site
        run.path.mkdir(parents=True, exist_ok=True)
        argv = ["/bin/sh", "-c", COPY_AND_RUN, run.path.name, command, str(run.copies)]
        env = hook_env(site, "verify", self._path, commit)
        started = site.command(Launch(argv=argv, cwd=self._path, env=env, directory=run.path))
        timeout, cwd = site.settings.hook_timeout_seconds, str(started.cwd)
        request = Request(
            stage="verify", agent=None, argv=started.argv, cwd=cwd, place=str(self._path), timeout=timeout
        )
        runs.launch(run, request, b"", started.env, None)

    def _await(self, run: RunDir) -> Result:
        while runs.is_alive(run):
            if waits.is_cancelled():
                runs.interrupt(run)
                raise waits.Cancelled
            time.sleep(waits.TICK / 2)
        delete(run.copies)
        return runs.collect(run)

    @property
    def _file(self) -> Path:
        return self._home / "record.json"

    def _read(self) -> Record | None:
        return Record(**json.loads(self._file.read_bytes())) if self._file.exists() else None

    def _write(self, record: Record) -> None:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Not msgspec, which cannot hold a name that is not UTF-8.
        write_atomically(self._file, json.dumps(record._asdict()).encode())


def _globs(hooks: Hooks) -> list[str]:
    return [f":(glob){pattern.rstrip('/')}{below}" for pattern in hooks.inputs for below in ("", "/**")]


def _reaches_into(hooks: Hooks, submodule: str) -> bool:
    return any(one.removeprefix("./").startswith((f"{submodule}/", "*")) for one in hooks.inputs)
