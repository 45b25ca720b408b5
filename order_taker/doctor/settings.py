"""Checks of the config file."""

import shutil
from pathlib import Path

from order_taker.agents import CLIS
from order_taker.config import load
from order_taker.core.wording.messages import duration
from order_taker.doctor.exam import Exam, Results
from order_taker.onboarding.first_config import NO_REPO, serves_another_forge

SLOW_POLL_SECONDS = 30


def config(exam: Exam, _: str) -> Results:
    loaded = load(exam.paths.config)
    if NO_REPO in loaded.repos:
        fix = "Name your own there, or delete the file and run `order_taker init` in your clone."
        yield "failed", f"{exam.paths.config} still has the example repo, {NO_REPO}. {fix}"
        return
    exam.loaded = loaded
    yield "ok", f"{exam.paths.config} is valid."


def unread(exam: Exam, _: str) -> Results:
    rubys = Path(exam.environ.get("HOME", ""), ".config/order_taker/config.json")
    if exam.loaded and serves_another_forge(rubys, exam.loaded.file.forge):
        return
    if rubys.exists() and exam.paths.config.exists() and not rubys.samefile(exam.paths.config):
        yield "warning", f"{rubys} is not read, since XDG_CONFIG_HOME leads to {exam.paths.config}. Keep only one."


def poll_interval(exam: Exam, _: str) -> Results:
    file = exam.loaded.file if exam.loaded else None
    if file and not file.webhook and (seconds := file.poll_interval_seconds) >= SLOW_POLL_SECONDS:
        fix = "Lower it, or remove it for the default: a poll that finds nothing new is almost free."
        yield "warning", f"Replies will feel slow, since a new issue may wait {duration(seconds)} to be seen. {fix}"


def caps(exam: Exam, _: str) -> Results:
    repos = exam.loaded.repos.values() if exam.loaded else ()
    capped = exam.loaded and (exam.loaded.file.max_cost_per_day or any(one.max_cost_per_thread for one in repos))
    for agent, cli in CLIS.items():
        in_use = any(agent in one.agents for one in repos) or shutil.which(agent, path=exam.environ.get("PATH"))
        if capped and in_use and not cli.reports_cost:
            fix = "Bound its runs with max_runs_per_hour and run_timeout_seconds."
            yield "warning", f"The cost caps do not bind {cli.title}, which reports no cost. {fix}"


def assignment(exam: Exam, _: str) -> Results:
    loaded = exam.loaded
    if loaded and loaded.file.github.app_id and any("assigned" in one.start_on for one in loaded.repos.values()):
        fix = 'Start on "mention" or on a label instead.'
        yield "warning", f'A GitHub App cannot be assigned, so "assigned" in start_on starts nothing. {fix}'
