"""Gathers what each red check that counts has to say."""

from collections.abc import Callable

from order_taker.core.steps.checks import counts
from order_taker.core.text.job_logs import plain, tail
from order_taker.core.values import FailedCheck
from order_taker.forge.api import Checks
from order_taker.forge.values import Check, PullState

# The jobs of a matrix mostly fail alike, so only the first few are worth their logs.
MAX_LOGS, MAX_FAILURES = 5, 30
MAX_LOG_BYTES = 256 * 1024
MAX_LOG, MAX_SUMMARY, MAX_NAME = 8000, 2000, 200


def failures_that_count(
    checks: Checks, pull: PullState, red: list[Check], redact: Callable[[str], str]
) -> tuple[FailedCheck, ...]:
    required = checks.required_names(pull, red) if red else set()
    red = [check for check in red if counts(check.name, required, ())]
    # The base as the pull request last saw it, and as it is now. Each is asked only while any is left.
    for ref in (pull.base.sha, pull.base.ref):
        red_on_base = checks.red_names(ref) if red else set()
        red = [check for check in red if counts(check.name, required, red_on_base)]
    failures: list[FailedCheck] = []
    for check in sorted(red, key=lambda check: (check.name, check.id))[:MAX_FAILURES]:
        log = plain(checks.job_log(check.id, MAX_LOG_BYTES)) if check.is_run and len(failures) < MAX_LOGS else ""
        if log or not (check.is_run and checks.never_started(check.id)):
            # Redacted before it is cut, since half a secret fits no pattern.
            detail = tail(redact(log), MAX_LOG) or check.summary
            failures.append(FailedCheck(redact(plain(check.name))[:MAX_NAME], detail))
    return tuple(failures)
