"""Runs a command in the test's own process, which costs a tenth of starting one."""

import os
from contextlib import chdir
from typing import NamedTuple

from click.testing import CliRunner

from order_taker.cli import order_taker
from order_taker.errors import Problem


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


def command(w, *args, cwd=None, **env):
    with chdir(cwd or w.home):
        done = CliRunner().invoke(
            order_taker, args, env=dict.fromkeys(os.environ) | w.env | env, prog_name="order_taker"
        )
    if not isinstance(done.exception, Problem | SystemExit | None):
        raise done.exception
    problem = str(done.exception) if isinstance(done.exception, Problem) else ""
    return Outcome(done.exit_code, done.stdout, done.stderr + problem)
