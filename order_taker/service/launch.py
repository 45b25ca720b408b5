"""What a service runs, and in what environment."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from order_taker.system.environment import TOKENS, without_tokens
from order_taker.system.variables import is_plain

# Homebrew deletes a version's directory when it upgrades, and points opt/ at the new one.
CELLAR = re.compile(r"/Cellar/order_taker/[^/]+/")
# launchd makes this socket anew at each login, and tells its jobs where. A copy would hide that, and go stale.
LAUNCHD_SOCKET = re.compile(r"/com\.apple\.launchd\.[^/]+/Listeners$")


class Job(NamedTuple):
    name: str
    subcommand: str
    description: str
    # Whether what it prints may go to a log.
    logged: bool
    arguments: tuple[str, ...] = ()


DAEMON = Job("order_taker", "run", "answers issues with Claude Code or Codex", logged=True)
# It prints the link that signs in.
CONSOLE = Job("order_taker-console", "console", "the web console", logged=False)


def worker_job(name: str) -> Job:
    return Job(f"order_taker-worker-{name}", "worker", f"the worker {name}", logged=True, arguments=(name,))


def command(job: Job) -> list[str]:
    """Links are left unresolved: an upgrade replaces what they lead to, and keeps them."""
    launcher = Path(sys.argv[0]).absolute()
    start = [str(launcher)] if launcher.name == "order_taker" else [sys.executable, "-P", "-m", "order_taker"]
    return [CELLAR.sub("/opt/order_taker/", start[0]), *start[1:], job.subcommand, *job.arguments]


def environment(shell: Mapping[str, str]) -> dict[str, str]:
    """What the service's file keeps of the shell."""
    kept = {name: value for name, value in shell.items() if value and is_plain(name, value)}
    kept = {name: value for name, value in kept.items() if not LAUNCHD_SOCKET.search(value)}
    tokens = [shell.get(name, "").strip() for name in TOKENS]
    return dict(sorted(without_tokens({"PATH": os.defpath} | kept, tokens).items()))
