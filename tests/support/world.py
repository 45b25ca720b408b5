"""One user's whole world: a home, a clone, GitHub's stand-in, a scripted agent, and the daemon.

The daemon's real loops are stepped here in the test's own process, on a clock that skips every wait, so a
conversation takes as long as its git commands and agent processes do. `spawn("run")` starts the real thing.
"""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from order_taker import config
from order_taker.core.values import Key
from order_taker.core.wording.status import FINISHED
from order_taker.core.wording.team import naming
from order_taker.daemon import open_context
from order_taker.demo.agent import ScriptedAgent
from order_taker.demo.standin import StandIn
from order_taker.paths import Paths
from order_taker.poller import Poller, orders
from order_taker.router import Outbox, Router
from order_taker.store import Store
from order_taker.takeover import take_over

GO, HUSH, CLEANUP = "roadhouse", "hush", "cleanup"
# Waits up to this long are back-offs, and are skipped. Longer ones need `skip`.
SKIPPED_WAIT = 35


def commit(name="greeting.txt", text="hello"):
    """A shell command for the scripted agent."""
    return f"mkdir -p $(dirname {name}) && echo '{text}' > {name} && git add -A && git commit -qm 'Write {name}'"


def wait_for(condition, timeout=60, pause=0.01):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
    return found


class World:
    def __init__(self, root, login="orderbot", default_branch="main", files=None):
        self.root, self.home, self.bin = root, root / "home", root / "bin"
        self.home.mkdir()
        self.paths = Paths(self.home / ".config/order_taker/config.json", self.home / ".local/state/order_taker")
        self._skipped = 0.0
        self.github = StandIn(login, clock=self.now).__enter__()
        for person in ("alice", "bob"):
            self.github.account(person)
        self.agent = ScriptedAgent(root / "agent")
        self.agent.install(self.bin)
        (self.home / ".gitconfig").write_text("[user]\nname = Test User\nemail = user@example.invalid\n")
        path = [str(self.bin), str(Path(shutil.which("git")).parent), os.defpath]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(path),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GH_TOKEN": self.github.token,
            "GITHUB_API_URL": self.github.url,
        }
        self.config = {
            "authorized_authors": ["alice", "bob"],
            "go_word": GO,
            "ignore_word": HUSH,
            "cleanup_word": CLEANUP,
            "poll_interval_seconds": 0.2,
            "repos": {},
        }
        self.context = None
        self._workers, self._processes, self._stores = [], [], []
        self.repo, self.clone = self.add_repo("acme/widgets", default_branch=default_branch, files=files)

    # Setting up.

    def add_repo(self, name, **options):
        """The clone's origin is the bare repository's path. `origin_over_http` makes it GitHub's."""
        repo = self.github.add_repo(name, self.root / "remotes" / f"{name}.git", **options)
        clone = self.home / "code" / name
        self.git("clone", "--quiet", str(repo.path), str(clone), cwd=self.root)
        self.configure(repos=self.config["repos"] | {name: {"path": str(clone)}})
        return repo, clone

    def origin_over_http(self):
        self.git("remote", "set-url", "origin", self.github.clone_url(self.repo))

    def configure(self, **keys):
        self.config |= keys
        self.paths.config.parent.mkdir(parents=True, exist_ok=True)
        self.paths.config.write_text(json.dumps(self.config))
        if self.context:
            self.context.config = config.load(self.paths.config)

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.clone, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    # Time.

    def now(self):
        return time.time() + self._skipped

    def skip(self, seconds):
        self._skipped += seconds

    # The daemon, stepped in this process.

    def start(self):
        """Start, or restart with nothing remembered but the store. No run may be held across a restart."""
        self.stop()
        self.context = open_context(self.paths, self.env, self.now)
        take_over(self.context.store, self.paths)
        self.poller, self.outbox = Poller(self.context), Outbox(self.context)
        self.router = Router(self.context, self.outbox, self.spawn_worker)
        self.skip(3)
        self.settle()
        return self

    def stop(self):
        if self.context:
            for worker in self._workers:
                worker.join(30)
            self.router.close()
            self.context.host.close()
            self.context.store.close()
            self.context = None

    def spawn_worker(self, work):
        self._workers.append(threading.Thread(target=work, daemon=True))
        self._workers[-1].start()

    def poll(self):
        """Poll each repo once, a few seconds later."""
        self.skip(3 + max(0, self.context.forge.limits.debt))
        began = self.now()
        self.poller.hurry()
        # The hint may wake a repo that has had its turn.
        for _ in range(2 * len(self.context.config.repos)):
            if self.poller.step() or all(watch.due > began for watch in self.poller.watches.values()):
                break

    def work(self):
        """Route and send until nothing is left but held runs and long waits. Nothing is polled."""
        store, idle_skips = self.context.store, 0
        for _ in range(500):
            before = store.position()
            self._workers = [worker for worker in self._workers if worker.is_alive()]
            orders.step(self.context)
            wait = self.router.step()
            while not (sending := self.outbox.step()):
                pass
            wait = min(wait, sending)
            wait_for(self._only_held_runs_remain, pause=0.002)
            if store.position() != before or not all(worker.is_alive() for worker in self._workers):
                idle_skips = idle_skips if store.position() == before else 0
            elif wait > SKIPPED_WAIT or idle_skips >= 8:
                return
            else:
                idle_skips += 1
                self.skip(wait + 0.001)
        raise AssertionError("the daemon never came to rest")

    def _only_held_runs_remain(self):
        for worker in self._workers[-1:]:
            worker.join(0.03)
        alive = sum(worker.is_alive() for worker in self._workers)
        return not alive or alive <= len(self.held())

    def held(self):
        """The daemon's runs that are waiting for `release`."""
        calls = [call for call in self.agent.calls() if call.stage != "interactive"]
        return [call for call in calls if call.waiting and not call.ended and _alive(call.pid)]

    def release(self):
        """Let the held runs finish, and carry on."""
        held = self.held()
        self.agent.release()
        wait_for(lambda: not any(_alive(call.pid) for call in held))
        self.settle()

    def settle(self):
        """Poll and work until a poll finds nothing new."""
        before = math.nan
        while before != (before := self.context.store.position()):
            self.poll()
            self.work()

    def until(self, condition):
        """Keep the daemon going until something that takes real time has happened."""
        return wait_for(lambda: self.settle() or condition(), pause=0.1)

    # The real command.

    def spawn(self, *args, **options):
        """Its output goes to `process.log`, unless the options say otherwise."""
        log = self.root / f"process-{len(self._processes)}.log"
        with log.open("wb") as file:
            options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, "cwd": self.home} | options
            command = [sys.executable, "-m", "order_taker", *args]
            process = subprocess.Popen(command, env=self.env, start_new_session=True, **options)
        process.log = log
        self._processes.append(process)
        return process

    def run(self, *args, cwd=None):
        command = [sys.executable, "-m", "order_taker", *args]
        return subprocess.run(
            command, env=self.env, cwd=cwd or self.home, input="", capture_output=True, text=True, timeout=120
        )

    # What a person does. Each returns when the daemon has done all that it will.

    def open(self, body="Please add a greeting.", title="Add a greeting", by="alice"):
        issue = self.github.open_issue(self.repo, title, body, by=by)
        self.settle()
        return issue

    def say(self, thread, text, by="alice"):
        comment = self.github.comment(thread, text, by=by)
        self.settle()
        return comment

    def build(self, name="greeting.txt"):
        """An issue that holds the go word, and the pull request that comes of it."""
        self.agent.on(stage="writing", shell=commit(name), times=1)
        issue = self.open(f"Please add a greeting. {GO}")
        return issue, self.github.pulls_for(issue)[-1]

    # Looking.

    def replies(self, thread):
        """What the daemon has said in a conversation, without its markers."""
        return [comment.body.partition("\n")[2] for comment in thread.comments if comment.via_api]

    def answers(self, thread):
        """The same, less a progress comment: the clock skips, so any run that is waited for looks long."""
        return [reply for reply in self.replies(thread) if not reply.startswith(("⏳", FINISHED))]

    @property
    def store(self):
        if self.context:
            return self.context.store
        if not self._stores:
            self.paths.make_private()
            self._stores.append(Store(self.paths.store, self.now))
        return self._stores[0]

    def key(self, issue) -> Key:
        return self.store.owner(issue.repo.id, issue.number)

    def thread(self, issue):
        return self.store.thread(self.key(issue))

    def events(self, issue, kind=object):
        return [entry.event for entry in self.store.entries(self.key(issue)) if isinstance(entry.event, kind)]

    def pushed(self, branch):
        """The files on one of the origin's branches."""
        return self.git("ls-tree", "-r", "--name-only", f"refs/heads/{branch}", cwd=self.repo.path).splitlines()

    def close(self):
        self.agent.close()
        for process in self._processes:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        for run in self.paths.runs.glob("[0-9]*/*"):
            with suppress(OSError):
                (run / "stop").touch()
        self.stop()
        for store in self._stores:
            store.close()
        self.github.__exit__(None, None, None)


def _alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def to_alice(text):
    """As it is posted here, where two people are authorized."""
    return naming(text, "alice")
