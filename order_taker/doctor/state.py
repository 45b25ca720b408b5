"""Checks of the state directory."""

import os

from order_taker.core.wording import team
from order_taker.doctor.exam import Exam, Results, need
from order_taker.errors import Problem
from order_taker.forges import api_url, require_server
from order_taker.store.checkup import check_store
from order_taker.store.peeking import recorded_machine
from order_taker.system.shortage import disk_problem
from order_taker.takeover import read_ruby_state


def directory(exam: Exam, _: str) -> Results:
    state = exam.paths.state
    nearest = next(path for path in (state, *state.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise Problem(f"{nearest} is not a directory. Move it aside, or set XDG_STATE_HOME.")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        raise Problem(f"You may not write to {nearest}. Make it yours with chown and chmod, or set XDG_STATE_HOME.")
    yield "ok", f"{state} is writable." if nearest == state else f"{state} will be made on the first start."
    if problem := disk_problem(nearest):
        yield "warning", problem


def store(exam: Exam, _: str) -> Results:
    need(("state", "state directory") in exam.passed, "a state directory")
    if exam.paths.store.exists():
        check_store(exam.paths.store)
        yield "ok", f"{exam.paths.store} is sound."


def server(exam: Exam, _: str) -> Results:
    need(("store", "event log") in exam.passed, "a sound event log")
    if exam.paths.store.exists() and (recorded := recorded_machine(exam.paths.store).server):
        require_server(recorded, api_url(exam.config.file.forge, exam.environ), exam.paths.state)
        yield "ok", f"It belongs to {recorded}."


def backlog(exam: Exam, _: str) -> Results:
    need(("store", "event log") in exam.passed, "a sound event log")
    if exam.paths.store.exists() and (cards := recorded_machine(exam.paths.store).backlog):
        yield "warning", team.backlog(cards)


def ruby_state(exam: Exam, _: str) -> Results:
    if exam.paths.ruby_state.exists():
        threads = sum(len(repo.issues) for repo in read_ruby_state(exam.paths.ruby_state).values())
        yield "ok", f"{exam.paths.ruby_state} can be read, and holds {threads} thread{'' if threads == 1 else 's'}."
