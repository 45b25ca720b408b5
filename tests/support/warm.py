"""Forks each run's supervisor from a process that has already imported it, since importing is most of a run's cost.

It is the same `main`, detached, with the same locks and environment. A test file opts in by importing the fixture.
"""

import atexit
import json
import socket
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from order_taker.host import runs

ASKING = threading.Lock()


@pytest.fixture(autouse=True)
def warm_supervisors(monkeypatch):
    monkeypatch.setattr(runs, "subprocess", SimpleNamespace(Popen=_fork, DEVNULL=subprocess.DEVNULL))


def _fork(argv, cwd, env, stderr, pass_fds, **_):
    with ASKING:
        socket.send_fds(line := _line(), [b"!"], [stderr.fileno(), *pass_fds])
        line.sendall(json.dumps([argv[-1], str(cwd), dict(env)]).encode() + b"\n")
        assert line.recv(1), "the supervisors' parent has gone"
    return SimpleNamespace(wait=lambda: None)


@cache
def _line():
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", str(Path(__file__).with_name("warm_parent.py"))]
        parent = subprocess.Popen(command, env={"LANG": "C.UTF-8"}, stdin=theirs, stdout=subprocess.DEVNULL)
    atexit.register(lambda: (ours.close(), parent.wait()))
    return ours
