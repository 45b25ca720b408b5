"""What the agents' runs took, as `usage --json` gives it. Scripts read this: add fields, and change none."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from statistics import fmean, median

from msgspec import Struct

from order_taker.core import events as e
from order_taker.core.digests.pulls import Proposed, proposed
from order_taker.errors import Problem
from order_taker.views.backend import Backend

AGE = re.compile(r"(\d{1,5})([hdw])", re.ASCII)
SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}


class Tally(Struct):
    name: str
    runs: int
    seconds: float
    input_tokens: int
    output_tokens: int
    # Of the runs that have a price. Codex reports none.
    cost_usd: float | None
    unpriced_runs: int


class Results(Struct):
    """Pull requests that were opened, merged or closed in the period."""

    name: str
    opened: int
    merged: int
    closed_unmerged: int
    median_seconds_to_merge: float | None
    # The mean, over the merged ones whose runs all have a price.
    cost_per_merged_usd: float | None


class PullReport(Struct):
    total: Results
    repos: list[Results]
    agents: list[Results]


class Report(Struct):
    since: str
    total: Tally
    repos: list[Tally]
    threads: list[Tally]
    days: list[Tally]
    pull_requests: PullReport


def moment(text: str, now: float) -> float:
    """An age, or a date or time, which is local unless it says otherwise."""
    if age := AGE.fullmatch(text):
        return max(0, now - int(age[1]) * SECONDS[age[2]])
    with suppress(ValueError, OverflowError, OSError):
        return max(0, datetime.fromisoformat(text).astimezone(UTC).timestamp())
    raise Problem(f"{text!r} is not an age or a date. Write 12h, 7d, 4w or 2026-01-31.")


def usage(backend: Backend, since: float) -> Report:
    """A run counts on the local day on which it ended, as it does for `max_cost_per_day`."""
    name = cache(backend.name)
    repos: dict[str, list[e.RunEnded]] = defaultdict(list)
    threads: dict[str, list[e.RunEnded]] = defaultdict(list)
    days: dict[str, list[e.RunEnded]] = defaultdict(list)
    for key, entry in backend.store.runs_since(since):
        assert isinstance(entry.event, e.RunEnded)
        repos[name(key.repo)].append(entry.event)
        threads[f"{name(key.repo)}#{key.number}"].append(entry.event)
        days[datetime.fromtimestamp(entry.at).date().isoformat()].append(entry.event)
    return Report(
        since=datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds"),
        total=_tally("total", [run for runs in repos.values() for run in runs]),
        repos=_dearest_first(repos),
        threads=_dearest_first(threads),
        days=[_tally(day, runs) for day, runs in days.items()],
        pull_requests=_pull_report(backend, since),
    )


def _pull_report(backend: Backend, since: float) -> PullReport:
    name, repos, agents = (
        cache(backend.name),
        defaultdict[str, list[Proposed]](list),
        defaultdict[str, list[Proposed]](list),
    )
    for key, entries in backend.store.pull_histories(since).items():
        for pull in (one for one in proposed(key.number, entries) if max(one.opened, one.ended) >= since):
            repos[name(key.repo)].append(pull)
            agents[pull.agent].append(pull)
    by_repo, by_agent = ([_results(*group, since) for group in sorted(some.items())] for some in (repos, agents))
    return PullReport(_results("total", [one for pulls in repos.values() for one in pulls], since), by_repo, by_agent)


def _results(name: str, pulls: list[Proposed], since: float) -> Results:
    merged = [one for one in pulls if one.how == "merged" and one.ended >= since]
    costs = [one.cost for one in merged if one.cost is not None]
    return Results(
        name=name,
        opened=sum(one.opened >= since for one in pulls),
        merged=len(merged),
        closed_unmerged=sum(one.how == "closed" and one.ended >= since for one in pulls),
        median_seconds_to_merge=median(max(0, one.ended - one.asked) for one in merged) if merged else None,
        cost_per_merged_usd=round(fmean(costs), 6) if costs else None,
    )


def _dearest_first(groups: dict[str, list[e.RunEnded]]) -> list[Tally]:
    tallies = [_tally(name, runs) for name, runs in groups.items()]
    return sorted(tallies, key=lambda one: (-(one.cost_usd or 0), -one.input_tokens - one.output_tokens))


def _tally(name: str, runs: list[e.RunEnded]) -> Tally:
    used = [run.usage for run in runs]
    prices = [one.cost_usd for one in used if one.cost_usd is not None]
    return Tally(
        name=name,
        runs=len(runs),
        seconds=round(sum(run.seconds for run in runs), 3),
        input_tokens=sum(one.input_tokens for one in used),
        output_tokens=sum(one.output_tokens for one in used),
        cost_usd=round(sum(prices), 6) if prices else None,
        unpriced_runs=sum(one.cost_usd is None and one.input_tokens + one.output_tokens > 0 for one in used),
    )
