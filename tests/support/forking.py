"""Starts the real supervisor by a fork, since a new Python for each run would be a third of the tests' time.

A daemon or a command that a test starts as a process of its own starts its supervisors in the usual way.
"""

import multiprocessing
import os
import sys
from multiprocessing.reduction import DupFd

from order_taker.host import supervisor

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload([__name__])


class Inherited:
    def __init__(self, descriptor):
        self.descriptor = descriptor

    def __reduce__(self):
        return id, (DupFd(self.descriptor),)


def start_supervisor(run, env, held):
    SERVER.Process(target=_supervise, args=(run, dict(env), [Inherited(one) for one in held]), daemon=True).start()


def _supervise(run, env, _locks):
    os.setsid()
    os.chdir(run.path)
    os.dup2(os.open(run.stderr, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = [str(run.path)]
    supervisor.main()
