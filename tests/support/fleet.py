"""A real Temporal server on loopback, and workers around a world's daemon. Each machine has a home of its own."""

import json
import os
import secrets
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from order_taker.demo.agent import ScriptedAgent
from order_taker.health import read_health
from order_taker.paths import Paths
from order_taker.system.ports import is_listening
from tests.support.places import ROOT
from tests.support.programs import unavailable
from tests.support.world import wait_for

TEMPORAL = ROOT / ".tools/temporal/bin/temporal"
# As in docs/machines.md.
TUNING = ("history.transferProcessorMaxPollRPS=1000", "frontend.enableServerVersionCheck=false")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def write_key(path, key=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text((key or secrets.token_hex(32)) + "\n")
    return path.read_text().strip()


class Program:
    """Started in a session of its own, and ended by its id."""

    process = None

    def launch(self, command, home, env):
        self.log = home / f"{type(self).__name__.lower()}.log"
        with self.log.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, env=env, cwd=home, start_new_session=True, **streams)

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def await_port(self, port):
        wait_for(lambda: is_listening("127.0.0.1", port) or self.process.poll() is not None, pause=0.05)
        assert self.process.poll() is None, self.log.read_text()


class Server(Program):
    def __init__(self, home):
        if not TEMPORAL.exists():
            unavailable("Temporal is not installed. Run script/install-tools (it needs micromamba).")
        home.mkdir()
        self.home, self.port = home, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._env = {"HOME": str(home), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}

    def start(self):
        command = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        command += ["--db-filename", "temporal.db", "--log-level", "error"]
        self.launch(
            command + [word for one in TUNING for word in ("--dynamic-config-value", one)], self.home, self._env
        )
        self.await_port(self.port)
        return self


class Sshd(Program):
    """Lets the world's `ssh NAME` into one worker's home. Neither side reads this machine's own settings."""

    def __init__(self, w, worker):
        sshd, ssh = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin"), shutil.which("ssh")
        if not (sshd and ssh):
            unavailable("sshd is not installed. Run `apt-get install openssh-server`.")
        root, port = w.root / "ssh", free_port()
        root.mkdir()
        for name in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / name], check=True)
        (root / "known").write_text(f"[127.0.0.1]:{port} {(root / 'host.pub').read_text()}")
        (root / "config").write_text(
            f"Host {worker.name}\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nIdentitiesOnly yes\n"
            f"IdentityAgent none\nBatchMode yes\nUserKnownHostsFile {root}/known\nGlobalKnownHostsFile none\n"
        )
        (w.bin / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {root}/config "$@"\n')
        (w.bin / "ssh").chmod(0o755)
        (root / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nPidFile none\n"
            f"StrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={worker.home}\n"
        )
        if os.geteuid() == 0 and sys.platform == "linux":
            # Its service would make this.
            Path("/run/sshd").mkdir(exist_ok=True)
        self.launch([sshd, "-D", "-e", "-f", root / "sshd_config"], root, {})
        self.await_port(port)


class Link:
    """The network between one machine and the server. While it is cut, nothing passes and nothing is refused."""

    def __init__(self, port, tls=None):
        self._tls = tls
        self._target, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._whole = threading.Event()
        self.heal = self._whole.set
        self.cut = self._whole.clear
        self.heal()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, accepted):
        with (
            suppress(OSError),
            self._tls.wrap_socket(accepted, server_side=True) if self._tls else accepted as near,
            socket.create_connection(("127.0.0.1", self._target)) as far,
        ):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for end in select.select([near, far], [], [])[0]:
                    self._whole.wait()
                    if not (data := end.recv(65536)):
                        return
                    (far if end is near else near).sendall(data)

    def close(self):
        self.heal()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Worker(Program):
    def __init__(self, w, name, address, key, **keys):
        self.w, self.name, self.home = w, name, w.root / name
        self.clone, self.bin = self.home / "src/widgets", self.home / "bin"
        own = Paths(self.home / ".config/order_taker/config.json", self.home / ".local/state/order_taker")
        self.own_paths, self.paths = own, own.of_worker(name)
        write_key(own.config.with_name("fleet.key"), key)
        self.agent = ScriptedAgent(self.home / "agent")
        self.agent.install(self.bin)
        shutil.copy(w.home / ".gitconfig", self.home)
        self.env = w.env | {"HOME": str(self.home), "PATH": w.env["PATH"].replace(str(w.bin), str(self.bin))}
        w.git("clone", "--quiet", str(w.repo.path), str(self.clone), cwd=w.root)
        self.config = {
            "authorized_authors": ["alice"],
            "go_word": "unused",
            "temporal": {"address": address, "key_file": "~/.config/order_taker/fleet.key"},
            "repos": {"acme/widgets": {"path": str(self.clone)}},
        }
        self.configure(**keys)

    def configure(self, **keys):
        self.config |= keys
        self.paths.config.write_text(json.dumps(self.config))

    def start(self):
        self.launch([sys.executable, "-m", "order_taker", "worker", self.name], self.home, self.env)
        return self

    def git(self, *args):
        return self.w.git(*args, cwd=self.clone)

    def held(self):
        return [call for call in self.agent.calls() if call.waiting and not call.ended]

    def close(self):
        self.agent.close()
        self.kill()
        for run in self.paths.runs.glob("[0-9]*/*"):
            with suppress(OSError):
                (run / "stop").touch()


class Fleet:
    """The world's daemon is a real process here, on the real clock."""

    def __init__(self, w):
        self.w, self.server = w, Server(w.root / "temporal")
        self.key = write_key(w.paths.config.with_name("fleet.key"))
        self.workers, self._closing, self.daemon = {}, [self.server.kill], None
        w.configure(temporal={"address": self.server.address, "key_file": "fleet.key"})

    def add(self, name, behind_a_link=False, **keys):
        link = Link(self.server.port) if behind_a_link else None
        worker = self.workers[name] = Worker(self.w, name, (link or self.server).address, self.key, **keys)
        worker.link = link
        self._closing += [worker.close, *([link.close] if link else [])]
        self.w.configure(run_on=list(self.workers))
        return worker

    def let_in(self, worker):
        self._closing.append(Sshd(self.w, worker).kill)

    def start(self):
        self.server.start()
        for worker in self.workers.values():
            worker.start()
        self.start_daemon()
        for name in self.workers:
            self.await_state(name, "up")
        return self

    def start_daemon(self):
        self.w.paths.health.unlink(missing_ok=True)
        self.daemon = self.w.spawn("run")
        self.until(lambda: any(repo.last_poll for repo in read_health(self.w.paths).repos.values()))

    def kill_daemon(self):
        self.daemon.kill()
        self.daemon.wait()

    def await_state(self, name, state):
        self.until(lambda: (found := read_health(self.w.paths).workers.get(name)) and found.state == state)

    def until(self, condition):
        try:
            return wait_for(condition, pause=0.05)
        except AssertionError:
            logs = [self.w.paths.log, self.daemon.log, *(worker.log for worker in self.workers.values())]
            raise AssertionError(
                "\n".join(f"{log}:\n{log.read_text()[-3000:]}" for log in logs if log.exists())
            ) from None

    def open(self, body="Please add a greeting."):
        return self.w.github.open_issue(self.w.repo, "Add a greeting", body, by="alice")

    def say(self, thread, text):
        return self.w.github.comment(thread, text, by="alice")

    def answer(self, thread, holding):
        return self.until(lambda: next((one for one in self.w.answers(thread) if holding in one), None))

    def pull_for(self, issue):
        return self.until(lambda: self.w.github.pulls_for(issue))[-1]

    def at_rest(self, issue):
        return self.until(lambda: (thread := self.w.thread(issue)).enrolled and thread.at_rest)

    def close(self):
        if self.daemon and self.daemon.poll() is None:
            self.kill_daemon()
        for close in reversed(self._closing):
            close()
