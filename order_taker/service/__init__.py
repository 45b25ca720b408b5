"""Keeps the daemon, the console and workers running: launchd agents on macOS, systemd user units on Linux."""

import shutil
import sys
from collections.abc import Mapping

from order_taker.paths import Paths
from order_taker.service.launch import CONSOLE, DAEMON, Job, worker_job
from order_taker.service.launchd import Launchd
from order_taker.service.manager import Manager
from order_taker.service.systemd import Systemd


def manager(paths: Paths, environ: Mapping[str, str], job: Job = DAEMON) -> Manager:
    """The one whose program is on PATH, or failing that the one that this system should have."""
    usual_first = (Launchd, Systemd) if sys.platform == "darwin" else (Systemd, Launchd)
    present = [kind for kind in usual_first if shutil.which(kind.control[0], path=environ.get("PATH"))]
    return (present or usual_first)[0](paths, environ, job)


def workers(paths: Paths, environ: Mapping[str, str]) -> list[Manager]:
    """Those that are installed on this machine."""
    pattern = manager(paths, environ, worker_job("*")).file
    start, end = pattern.name.split("*")
    names = (file.name.removeprefix(start).removesuffix(end) for file in sorted(pattern.parent.glob(pattern.name)))
    return [manager(paths, environ, worker_job(name)) for name in names]


__all__ = ["CONSOLE", "DAEMON", "manager", "worker_job", "workers"]
