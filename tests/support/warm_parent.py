"""The process that `warm.py` forks supervisors from. Its standard input is a socket, and it ends when that closes."""

import gc
import json
import os
import socket
import sys
import time
from contextlib import suppress

from order_taker.host import supervisor


def become_supervisor(run, cwd, env, stderr):
    os.setsid()
    os.chdir(cwd)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(stderr, 2)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv[1:] = [run]
    supervisor.main()


line = socket.socket(fileno=0)
gc.freeze()
while descriptors := socket.recv_fds(line, 1, 3)[1]:
    request = json.loads(line.makefile("rb").readline())
    if not os.fork():
        become_supervisor(*request, descriptors[0])
    for descriptor in descriptors:
        os.close(descriptor)
    line.sendall(b"!")
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
