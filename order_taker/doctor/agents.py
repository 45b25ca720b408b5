"""Checks of the agent programs. None is asked anything that reaches a model."""

import os
import re
import shutil
import subprocess
from typing import cast

from order_taker.agents import CLIS
from order_taker.agents.options import flag, options
from order_taker.agents.probing import check_read_only
from order_taker.config import LOCAL, Agent
from order_taker.config.arguments import arguments
from order_taker.doctor.exam import Exam, Results, Status
from order_taker.errors import Problem
from order_taker.views.text import one_line

TIMEOUT_SECONDS = 30


def version(exam: Exam, agent: str) -> Results:
    cli, trouble = CLIS[cast(Agent, agent)], _severity(exam, agent)
    if not shutil.which(agent, path=exam.environ.get("PATH")):
        if trouble == "failed":
            raise Problem(f"{agent} is not on PATH. Install it with `{cli.install}`, or change default_agent.")
        yield "skipped", f"It is not on PATH. To use it, run `{cli.install}`."
        return
    done = _ask(exam, agent, "--version")
    found = re.search(r"\d+\.\d+\.\d+", done.stdout)
    if done.returncode or not found:
        said = one_line(done.stderr or done.stdout) or "nothing"
        yield trouble, f"`{agent} --version` gave no version (it said {said}). Install it again with `{cli.install}`."
    elif tuple(map(int, found[0].split("."))) < cli.minimum_version:
        minimum = ".".join(map(str, cli.minimum_version))
        yield trouble, f"Version {found[0]} is older than the {minimum} that is needed. Run `{cli.install}`."
    else:
        yield "ok", f"Version {found[0]}."


def login(exam: Exam, agent: str) -> Results:
    if not shutil.which(agent, path=exam.environ.get("PATH")):
        return
    cli = CLIS[cast(Agent, agent)]
    sandboxed = [repo.sandbox for repo in exam.loaded.repos.values()] if exam.loaded else []
    if any(sandboxed):
        try:
            yield "ok", f"In the sandbox it reaches {cli.model_access(exam.environ).host}."
        except Problem as problem:
            yield _severity(exam, agent, sandboxed=True), str(problem)
        if all(sandboxed):
            return
    key = cli.key_in_place_of_login(exam.environ)
    if key and not exam.environ.get(key):
        yield _severity(exam, agent), f"Its model provider takes its key from {key}, which is empty. Set it."
    elif key is not None:
        yield "ok", f"It takes its key from {key}." if key else "Its model provider needs no login."
    elif _ask(exam, *cli.login_status).returncode:
        yield _severity(exam, agent), f"It is not logged in. Run `{cli.login_command}`."
    else:
        yield "ok", "Logged in."


def own_sandbox(exam: Exam, agent: str) -> Results:
    cli = CLIS[cast(Agent, agent)]
    repos = [repo for repo in exam.loaded.repos.values() if not repo.sandbox] if exam.loaded else []
    if not (cli.read_only_probe and repos and shutil.which(agent, path=exam.environ.get("PATH"))):
        return
    try:
        check_read_only(cli, exam.child_environ)
        yield "ok", "Its own sandbox starts."
    except Problem as problem:
        needed = any(agent in repo.agents and (repo.plan_access != "full" or repo.review != "off") for repo in repos)
        yield "failed" if needed else "warning", " ".join(str(problem).splitlines())


def dropped_arguments(exam: Exam, agent: str) -> Results:
    """Only flags are named, since a value may hold a secret."""
    known = cast(Agent, agent)
    cli = CLIS[known]
    while_planning: dict[str, None] = {}
    always: dict[str, None] = {}
    for repo in exam.loaded.repos.values() if exam.loaded else ():
        read_only = repo.plan_access == "read_only" and not repo.sandbox
        for option in options(arguments(repo, known, "plan")):
            if not cli.passes(option, read_only):
                kept = cli.passes(option, read_only=False) or flag(option) in cli.bypass_flags
                if read_only or not kept:
                    (while_planning if kept else always)[f"`{cli.name_of(option)}`"] = None
    if while_planning:
        yield (
            "warning",
            f"Planning is read-only, so it drops {', '.join(while_planning)} from agent_args.{agent}. "
            'To keep them, set "plan_access": "full".',
        )
    if always:
        yield (
            "warning",
            f"Every run drops {', '.join(always)} from agent_args.{agent}, since its stage decides that. "
            'Remove them. "plan_access" says what planning may do.',
        )


def user(exam: Exam, _: str) -> Results:
    for agent, cli in CLIS.items():
        if os.geteuid() == 0 and not cli.works_as_root and ("agent_version", agent) in exam.passed:
            yield "warning", f"As root, {cli.title} can plan but refuses to work. Run order_taker as an ordinary user."


def _severity(exam: Exam, agent: str, sandboxed: bool = False) -> Status:
    """The daemon can do without an agent that is no repo's default."""
    repos = [repo for repo in exam.loaded.repos.values() if LOCAL in repo.run_on] if exam.loaded else []
    needed = any(agent in repo.agents and (repo.sandbox or not sandboxed) for repo in repos)
    return "failed" if needed else "warning"


def _ask(exam: Exam, *command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, env=exam.child_environ, input="", capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"`{' '.join(command)}` did not finish. Run it yourself to see what it waits for.") from None
