"""Checks of Temporal, the key and each worker."""

from contextlib import closing
from typing import cast

from order_taker import __version__
from order_taker.config.machines import workers
from order_taker.doctor.exam import Exam, Results, Status, need
from order_taker.errors import Problem
from order_taker.fleet.installed import server_of
from order_taker.fleet.requests import Describe, Examine
from order_taker.fleet.workers import Workers
from order_taker.forges import api_url, server_url
from order_taker.host import api

PATIENCE = 180


def subjects(exam: Exam) -> list[str]:
    return ["temporal"] if exam.loaded and exam.loaded.file.temporal else []


def names(exam: Exam) -> list[str]:
    return workers(exam.loaded) if exam.loaded else []


def key(exam: Exam, _: str) -> Results:
    fingerprint = server_of(exam.config).seal.fingerprint
    yield "ok", f"The key is private and long enough. It is {fingerprint}, as each worker's log must say at its start."


def server(exam: Exam, subject: str) -> Results:
    need(("temporal_key", subject) in exam.passed, "the key")
    found = server_of(exam.config)
    address, namespace = found.settings.address, found.settings.namespace
    yield "ok", f"Temporal {found.version()} answers at {address}, and has the namespace {namespace}."


def worker(exam: Exam, name: str) -> Results:
    need(("temporal_server", "temporal") in exam.passed, "Temporal")
    repos = [repo for repo in exam.config.repos.values() if name in repo.run_on]
    agents = tuple(sorted({agent for repo in repos for agent in repo.agents}))
    forge = server_url(api_url(exam.config.file.forge, exam.environ))
    with closing(Workers(lambda: exam.config, lambda: exam.secrets)) as connection:
        try:
            found = connection.host(name).ask(Describe(), PATIENCE)
            differs = f" This machine has {__version__}, which can talk to it." * (found.version != __version__)
            yield "ok", f"It is up, with order_taker {found.version}, and takes {found.slots} at once.{differs}"
            asked = Examine({repo.name: api.Terms.of(repo) for repo in repos}, agents, forge)
            for subject, status, message in connection.host(name).ask(asked, PATIENCE):
                yield cast(Status, status), f"{subject}: {message}"
        except api.Away as away:
            raise Problem(str(away)) from None
