"""Prepares a run of one of the user's shell commands."""

from order_taker.context import Context
from order_taker.core.thread import Run, Thread
from order_taker.host.rundir import Request, RunDir
from order_taker.host.site import Launch, Site

# The checkout is part of the run, so that under a sandbox the host's git never runs where the candidate has.
VERIFY = """exec 2>&1
git -c core.hooksPath=/dev/null checkout --quiet --force --detach "$ORDER_TAKER_HEAD" && git clean -qffdx || exit
sh -c "$1"
"""
# Either would have a shell read a file that an agent wrote.
NO_STARTUP_FILES = {"ENV": "", "BASH_ENV": ""}


def prepare_command(
    context: Context, site: Site, thread: Thread, run: Run, directory: RunDir
) -> tuple[Launch, Request, bytes]:
    workspace, gates = thread.workspace, thread.gates
    assert workspace and gates
    with site.clone() as clone:
        site.prepare_proving_ground(clone, gates.candidate.head)
    cwd = site.proving_ground
    env = {
        "ORDER_TAKER_STAGE": run.stage,
        "ORDER_TAKER_REPO": site.origin.name,
        "ORDER_TAKER_NUMBER": str(thread.number),
        "ORDER_TAKER_BRANCH": workspace.branch,
        "ORDER_TAKER_BASE_BRANCH": workspace.base,
        "ORDER_TAKER_CLONE": str(site.settings.clone),
        "ORDER_TAKER_WORKSPACE": str(cwd),
        "ORDER_TAKER_HEAD": gates.candidate.head,
    }
    argv = ["/bin/sh", "-c", VERIFY, run.stage, run.command]
    launch = Launch(argv=argv, cwd=cwd, env=env | NO_STARTUP_FILES, directory=directory.path)
    return launch, Request(stage=run.stage, agent=None, timeout=site.settings.verify_timeout_seconds), b""
