"""A thread's site when it is sandboxed.

Once a sandbox could have written a directory, the host runs no git there, writes nothing there and follows no link
from there. It only removes it.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec import structs

from order_taker.agents import CLIS
from order_taker.config import Config, Repo
from order_taker.core import events as e
from order_taker.core.values import Reading, Workspace
from order_taker.errors import Problem
from order_taker.host import copies, review_checkout
from order_taker.host.checkout import authorship
from order_taker.host.checkout.authorship import NOBODY, Authorship
from order_taker.host.checkout.tasks import EXPORTED, CatchUp, CheckOut, Prepare, Report, Rescue, Task, Undo
from order_taker.host.clone import Clone
from order_taker.host.git import IDENTITY, Git, GitError
from order_taker.host.rundir import RunDir
from order_taker.host.sandbox.fetching import send
from order_taker.host.sandbox.mirror import Mirror
from order_taker.host.sandbox.srt import Box
from order_taker.host.site import Launch, Site
from order_taker.paths import Paths
from order_taker.system import key_files
from order_taker.system.files import delete, remove

# Parts of a home that may have been moved out of it.
MOVED = (
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "GH_CONFIG_DIR",
    *(cli.home_variable for cli in CLIS.values()),
)
SESSIONS = {name for cli in CLIS.values() for name in cli.session_names}
UNCONFINED = (
    "This thread's worktree was made before the sandbox was turned on, and cannot be confined. End the thread with "
    "the cleanup word or by closing it, which saves its work, and start again. Or set sandbox to false until it ends."
)


def private_paths(config: Config) -> tuple[Path, ...]:
    """What the config names that no sandbox may read."""
    github, webhook = config.file.github, config.file.webhook
    keys = (
        config.file.env_file,
        config.file.forge.token_file,
        github.private_key_file,
        webhook.secret_file if webhook else None,
    )
    clones = (repo.clone for repo in config.repos.values())
    return (*(Path(key) for key in keys if key), *key_files.private(config), *clones)


def box_for(settings: Repo, paths: Paths, environ: Mapping[str, str], hidden: tuple[Path, ...], home: Path) -> Box:
    """What all of a repo's sandboxes have in common."""
    own = Path(environ.get("HOME") or Path.home())
    moved = [Path(environ[name]) for name in MOVED if environ.get(name)]
    # By name, so that they stay hidden when they are links, or when their directory is allowed.
    logins = [cli.home({"HOME": str(own)} | dict(environ)) / cli.login_file for cli in CLIS.values()]
    private = [own, *moved, *logins, paths.state, paths.config.parent, paths.config, settings.clone, *hidden]
    allowed = [entry for entry in settings.sandbox_allow if entry.startswith(("/", "~"))]
    return Box(
        environ=environ,
        # A program on PATH is recognised as hidden by the name that PATH uses.
        hidden=[own, *(path.resolve() for path in private)],
        home=home,
        readable=[own / entry[1:].lstrip("/") if entry.startswith("~") else Path(entry) for entry in allowed],
        domains=[entry for entry in settings.sandbox_allow if entry not in allowed],
    )


@dataclass(frozen=True)
class SandboxedSite(Site):
    hidden: tuple[Path, ...] = ()

    confines: ClassVar[bool] = True

    @property
    def _root(self) -> Path:
        return self.paths.state / "sandbox" / self.key.slug

    @property
    def _mirror_path(self) -> Path:
        return self.paths.state / "sandbox" / f"{self.key.repo}.git"

    @property
    def _imported(self) -> str:
        """The ref in the user's clone that holds the workspace's latest head."""
        return f"refs/order-taker/candidates/{self.key.number}"

    @property
    def verify_checkout(self) -> Path:
        return self._root / "verify"

    @property
    def planning_place(self) -> Path:
        return self.planning.root / "confined"

    def planning_directory(self, reading: Reading) -> Path:
        """A checkout of its own, so that the user's untracked files and git settings stay hidden."""
        path, held = self.planning_place, self.planning.root / "confined.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.planning.remember(reading)
        with self.clone() as clone:
            if not (head := reading.commit or clone.git.commit_of("HEAD")):
                raise GitError(f"{self.settings.clone} has no commit checked out. Check one out.")
            mirror, wanted = self._fed(clone, head), f"{head} {reading.pull}"
            # No planner can write it, so it is still as it was made.
            if not (path.exists() and held.exists() and held.read_text() == wanted):
                held.unlink(missing_ok=True)
                remove(path)
                mirror.check_out(path, head, links_as_text=bool(reading.pull))
                if reading.pull:
                    review_checkout.strip(clone.git.at(path))
                held.write_text(wanted)
        return path

    @property
    def _record(self) -> Path:
        """Only the host's own tasks can write it. They run the workspace's git, so the host never reads it."""
        return self._root / "authorship"

    def clean_up(self, clone: Clone, workspace: Workspace, ref: str, merged: bool) -> e.CleanedUp:
        unconfined = Site(self.key, self.settings, self.paths, self.env, self.origin, self.known)
        remove(unconfined.verify_checkout)
        if not workspace.sandboxed:
            return unconfined.clean_up(clone, workspace, ref, merged)
        git, path = clone.git, Path(workspace.path)
        if path.exists():
            self.do(clone, workspace, Rescue(ref, copies.digests(self.settings)))
        elif head := git.commit_of(self._imported):
            unpublished = git("rev-list", "-1", head, "--ignore-missing", "--not", workspace.published, "--remotes")
            if unpublished and not git.commit_of(ref):
                git("update-ref", ref, head)
        git("update-ref", "-d", self._imported)
        remove(path)
        caches = [child for child in self._root.glob("home/*") if child.name not in SESSIONS]
        for doomed in (self.verify_checkout, self._root / "verify-home", *caches):
            delete(doomed)
        return self._cleaned_up(clone, ref, branch_deleted=True)

    def command(self, launch: Launch) -> Launch:
        if (launch.cwd / ".git").is_file():
            raise Problem(UNCONFINED)
        box, env, argv = self._box(launch.cwd, launch.read_only), self._git_env() | launch.env, launch.argv
        if launch.cwd == self.review_checkout:
            box, env = replace(box, home=self._reviewers_home(launch.directory)), env | self._lend_history()
        elif launch.agent and self.attachments.exists():
            box = replace(box, readable=[*box.readable, self.attachments])
        if launch.agent:
            access = CLIS[launch.agent].model_access(self.env)
            # After the subcommand, and before the user's own arguments, which then win.
            argv, env = [*argv[:2], *access.args, *argv[2:]], env | access.env
            box = replace(box, domains=[access.host, *box.domains])
        return replace(box, terminal=launch.interactive).wrap(replace(launch, argv=argv, env=env))

    def finished(self, directory: Path) -> None:
        # Where a run of the first release planned.
        remove(self._root / "plan")
        delete(self._reviewers_home(directory))
        # A status does not say whether it was the command that failed or srt, so srt is tried by itself.
        if (result := RunDir(directory).read_result()) and result.status == "failed" and not result.prompt_heard:
            box_for(self.settings, self.paths, self.env, self.hidden, self._root / "home").probe()

    def _reviewers_home(self, directory: Path) -> Path:
        """A new one for each, so that it meets neither the author's session and settings nor another reviewer's."""
        return self._root / "reviewers" / directory.name

    def _lend_history(self) -> dict[str, str]:
        """The review checkout borrows from the user's clone, which is hidden, so its git is pointed at the mirror."""
        with self.clone() as clone:
            checkout = clone.git.at(self.review_checkout)
            self._fed(clone, checkout.commit_of("HEAD"))
            # These are the user's branches, which the mirror lacks.
            checkout(
                "update-ref",
                "--no-deref",
                "--stdin",
                stdin=checkout.output("for-each-ref", "--format=delete %(refname)"),
            )
        return {"GIT_OBJECT_DIRECTORY": str(self._mirror_path / "objects")}

    def _box(self, cwd: Path, read_only: bool = False) -> Box:
        # What the agent keeps in its home must not sway `verify`.
        home = self._root / ("verify-home" if cwd == self.verify_checkout else "home")
        box = box_for(self.settings, self.paths, self.env, self.hidden, home)
        readable = [*box.readable, self._mirror_path / "objects", self._stores, *map(Path, self._excludes())]
        if read_only:
            return replace(box, readable=[*readable, cwd])
        return replace(box, readable=readable, writable=[cwd])

    def _excludes(self) -> list[str]:
        """Of git's settings in the environment only these pass, since another may hold a credential."""
        keys = [name for name, value in self.env.items() if value.lower() == "core.excludesfile"]
        values = [self.env.get(name.replace("_KEY_", "_VALUE_")) for name in keys if name.startswith("GIT_CONFIG_KEY_")]
        return [value for value in values if value]

    def _git_env(self) -> dict[str, str]:
        env = IDENTITY | {"GIT_CONFIG_NOSYSTEM": "1"}
        with suppress(GitError):
            identity = Git(self.settings.clone, self.env)("var", "GIT_COMMITTER_IDENT")
            if found := re.match(r"(.+) <(.*)>", identity):
                env |= {name: found[1 if name.endswith("NAME") else 2] for name in IDENTITY}
        for index, file in enumerate(self._excludes()):
            env |= {f"GIT_CONFIG_KEY_{index}": "core.excludesFile", f"GIT_CONFIG_VALUE_{index}": file}
            env["GIT_CONFIG_COUNT"] = str(index + 1)
        return env

    def _fed(self, clone: Clone, *commits: str) -> Mirror:
        mirror = Mirror(self._mirror_path, clone)
        mirror.feed(self.key.number, *commits)
        return mirror

    def _perform(self, clone: Clone, task: Task) -> Report:
        step, box = task.step, self._box(Path(task.path))
        mirror = (
            self._fed(clone, step.base, step.tip) if isinstance(step, CatchUp | Prepare | Undo) else self._fed(clone)
        )
        if isinstance(step, CheckOut):
            # A pattern that matches nothing, since nothing of this checkout is wanted.
            wanted = [f"refs/order-taker/nothing/*:{self._imported}-nothing/*"]
        else:
            self._record.mkdir(parents=True, exist_ok=True)
            box = replace(box, scratch=[self._record])
            wanted = [f"+{self.rescues}/*:{self.rescues}/*"]
            wanted += ["--update-shallow"] if isinstance(step, Rescue) else [f"+{EXPORTED}:{self._imported}"]
        return send(box, self._git_env(), structs.replace(task, shallow=mirror.shallow), clone.git, *wanted)

    def head(self, clone: Clone, workspace: Workspace) -> str:
        return clone.git.commit_of(self._imported)

    def make_verify_checkout(self, clone: Clone, commit: str) -> None:
        mirror = self._fed(clone, commit)
        if not self.verify_checkout.exists():
            mirror.check_out(self.verify_checkout, commit)

    def _is_sound(self, clone: Clone, workspace: Workspace) -> bool:
        return workspace.sandboxed and os.path.lexists(Path(workspace.path, ".git"))

    def mend(self, clone: Clone, workspace: Workspace) -> Workspace:
        """A private clone is whole before it has its name, and owes nothing to the user's."""
        git, path = clone.git, Path(workspace.path)
        if not workspace.sandboxed and (path / ".git").is_file():
            raise Problem(UNCONFINED)
        if not os.path.lexists(path / ".git"):
            if path.exists() and any(path.iterdir()):
                raise Problem(f"The workspace {path} has lost its `.git`. Save what you need from it, then delete it.")
            start = git.commit_of(self._imported if workspace.sandboxed else f"refs/heads/{workspace.local_branch}")
            start = start or git.commit_of(workspace.published) or clone.own.fetch(workspace.branch)
            self._make(clone, workspace, start or clone.fetch_base(workspace.base))
        return structs.replace(workspace, sandboxed=True)

    def _make(self, clone: Clone, workspace: Workspace, start: str) -> None:
        # The agent may be asked to catch up with the base, or to bring back rescued work.
        tracked = {workspace.base: clone, workspace.branch: clone.own}
        wanted = {repo.tracking(name): f"refs/remotes/origin/{name}" for name, repo in tracked.items()}
        listed = clone.git.lines("for-each-ref", "--format=%(refname) %(objectname)", *wanted, self.rescues)
        refs = {wanted.get(ref, ref): commit for ref, commit in (line.split(" ") for line in listed)}
        remove(self._record)
        authorship.save(self._record, Authorship(holder=NOBODY, tip=start))
        mirror = self._fed(clone, start, *refs.values())
        mirror.check_out(Path(workspace.path), start, workspace.local_branch, refs, partial(self._copy_files, clone))
