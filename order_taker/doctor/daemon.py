"""Checks of the service, and of the daemon that it runs."""

import time

from order_taker.core.wording.messages import duration
from order_taker.doctor.exam import Exam, Results
from order_taker.errors import Problem
from order_taker.health import read_health
from order_taker.poller import intervals
from order_taker.service import CONSOLE, manager
from order_taker.service.advice import gaps
from order_taker.service.folders import guarded
from order_taker.service.launchd import RUBY_LABEL, Launchd, plist_of
from order_taker.service.manager import Manager
from order_taker.system.ports import is_listening
from order_taker.system.presence import daemon_pid, only_workers

# With many repos, or a slow GitHub, a poll runs somewhat late.
LATE_SECONDS = 120


def ruby_agent(exam: Exam, _: str) -> Results:
    own = manager(exam.paths, exam.shell)
    if plist_of(RUBY_LABEL).exists() or (isinstance(own, Launchd) and own.has_ruby_agent()):
        cause = f"Its launchd agent, {RUBY_LABEL}, is still installed, and two daemons would answer everything twice."
        yield "failed", f"{cause} Run `order_taker install`, which unloads it."


def service(exam: Exam, _: str) -> Results:
    own = manager(exam.paths, exam.shell)
    if not own.file.exists() and only_workers(exam.paths):
        return
    if not own.file.exists():
        yield "warning", "It is not installed. To start the daemon at every login, run `order_taker install`."
        return
    yield ("ok", f"It is running, from {own.file}.") if own.is_running() else ("failed", _stopped(own))
    if exam.loaded and {("env_file", "env_file"), ("environment", "service")} <= exam.passed:
        for gap in gaps(exam.loaded, exam.paths, exam.shell, exam.environ):
            yield "warning", f"{gap.cause} {gap.fix}"


def folders(exam: Exam, _: str) -> Results:
    for gap in guarded(exam.loaded, manager(exam.paths, exam.shell)):
        yield "warning", f"{gap.cause} {gap.fix}"


def _stopped(own: Manager) -> str:
    return f"It is installed but not running. See why with `{own.errors_command}`, then `order_taker restart`."


def console(exam: Exam, _: str) -> Results:
    own = manager(exam.paths, exam.shell, CONSOLE)
    if not own.file.exists():
        return
    if not own.is_running():
        raise Problem(_stopped(own))
    settings = exam.config.file.console
    place = f"{settings.host}, port {settings.port}"
    if not is_listening(settings.host, settings.port):
        raise Problem(
            f"It is running, but nothing listens on {place}. If the config has changed, run `order_taker restart`. "
            f"Otherwise see `{own.errors_command}`."
        )
    yield "ok", f"It is running on {place}. `order_taker console --link` prints its link."


def process(exam: Exam, _: str) -> Results:
    if elsewhere := only_workers(exam.paths):
        yield "ok", elsewhere
        return
    if not (pid := daemon_pid(exam.paths)):
        yield "warning", "It is not running. Start it with `order_taker run` or `order_taker install`."
        return
    yield "ok", f"It is running, as process {pid}."
    for problem in read_health(exam.paths).problems.values():
        yield "failed", f"It reports: {problem}"


def last_poll(exam: Exam, name: str) -> Results:
    health = read_health(exam.paths).repos.get(name)
    age = max(0, time.time() - health.last_poll) if health and health.last_poll else None
    polled = "It has not been polled yet." if age is None else f"The last poll was {duration(age)} ago."
    if not daemon_pid(exam.paths):
        yield "skipped", polled
    elif health and health.summary:
        raise Problem(f"{polled} The daemon reports: {health.summary}")
    elif age is None:
        yield "warning", f"{polled} If that lasts, see `order_taker logs`."
    elif age > intervals.sweep(exam.config.file.poll_interval_seconds) + LATE_SECONDS:
        raise Problem(f"{polled} The daemon may be stuck: see `order_taker logs`, then run `order_taker restart`.")
    else:
        yield "ok", polled
