"""Checks of the config file."""

from order_taker.config import load
from order_taker.core.wording.messages import duration
from order_taker.doctor.exam import Exam, Results

SLOW_POLL_SECONDS = 30


def config(exam: Exam, _: str) -> Results:
    exam.loaded = load(exam.paths.config)
    yield "ok", f"{exam.paths.config} is valid."


def poll_interval(exam: Exam, _: str) -> Results:
    file = exam.loaded.file if exam.loaded else None
    if file and not file.webhook and (seconds := file.poll_interval_seconds) >= SLOW_POLL_SECONDS:
        fix = "Lower it, or remove it for the default: a poll that finds nothing new costs no quota."
        yield "warning", f"Replies will feel slow, since a new issue may wait {duration(seconds)} to be seen. {fix}"
