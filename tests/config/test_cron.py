"""A chore's `cron` means what it does in a crontab."""

import time
from datetime import datetime

import pytest

from order_taker.config import cron
from order_taker.core import events as e
from order_taker.core.machine import Machine
from order_taker.core.steps import chores
from order_taker.errors import Problem
from tests.support.story import repo_with


@pytest.fixture(autouse=True)
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def times(expression, start, count):
    at = datetime.fromisoformat(start).timestamp()
    return [
        f"{datetime.fromtimestamp(at := cron.parse(expression).after(at)).astimezone():%a %d %R %Z}"
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        *((f"0 9 * * {day}", "2027-01-01", ["Sun 03 09:00 EST", "Sun 10 09:00 EST"]) for day in ("0", "7", "SUN")),
        ("0 9 * * 1", "2027-01-01", ["Mon 04 09:00 EST"]),
        ("0 9 * * 1-5", "2027-01-01 10:00", ["Mon 04 09:00 EST", "Tue 05 09:00 EST"]),
        ("0 9 * * sat-sun", "2027-01-01", ["Sat 02 09:00 EST", "Sun 03 09:00 EST", "Sat 09 09:00 EST"]),
        ("0 9 * * */3", "2027-01-01", ["Sat 02 09:00 EST", "Sun 03 09:00 EST", "Wed 06 09:00 EST"]),
        ("0 9 5 * 0", "2027-01-01", ["Sun 03 09:00 EST", "Tue 05 09:00 EST"]),
        ("0 9 */2 * 0", "2027-01-01", ["Sun 03 09:00 EST", "Sun 17 09:00 EST"]),
        ("10-40/15,59 0 29 feb *", "2027-01-01", ["Tue 29 00:10 EST", "Tue 29 00:25 EST", "Tue 29 00:40 EST"]),
        ("@weekly", "2027-01-01", ["Sun 03 00:00 EST"]),
        # The clocks go forward, and then back.
        ("30 2 * * *", "2027-03-13", ["Sat 13 02:30 EST", "Sun 14 03:00 EDT", "Mon 15 02:30 EDT"]),
        ("0 9 * * *", "2027-03-13", ["Sat 13 09:00 EST", "Sun 14 09:00 EDT"]),
        ("30 1 * * *", "2027-11-07", ["Sun 07 01:30 EDT", "Mon 08 01:30 EST"]),
        ("30 * * * *", "2027-11-07 01:00", ["Sun 07 01:30 EDT", "Sun 07 01:30 EST", "Sun 07 02:30 EST"]),
    ],
)
def test_its_times(expression, start, expected):
    assert times(expression, start, len(expected)) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 9 * *", "five fields"),
        ("@reboot", "five fields"),
        ("60 9 * * *", "minute is '60'"),
        ("0 9 * * 8", "weekday is '8'"),
        ("0 9 * * monday", "weekday is 'monday'"),
        ("*/0 9 * * *", "minute"),
        ("0 9-5 * * *", "hour"),
        ("0 9 31 2 *", "never comes"),
    ],
)
def test_a_bad_expression_is_an_error_that_names_the_field(expression, cause):
    with pytest.raises(Problem, match=rf"repos.acme/widgets.chores\[0\].cron is .*{cause}"):
        repo_with(chores=[{"title": "Tidy", "cron": expression}])


def test_missed_times_give_one_issue_and_none_while_the_last_is_open():
    [chore], machine, day = repo_with(chores=[{"title": "Tidy", "cron": "@daily"}]).chores, Machine(), 86_400

    def opens(now, last_is_open=False):
        events = chores.owed(machine, "acme/widgets", chore, now, last_is_open)
        for event in events:
            machine.apply(event)
        return sum(isinstance(event, e.OrderGiven) for event in events)

    assert [opens(day), opens(day + 60), opens(9 * day), opens(9 * day), opens(10 * day)] == [0, 0, 1, 0, 0]
    machine.apply(e.OrderAnswered(machine.waiting[0].id, number=4))
    assert [opens(11 * day, last_is_open=True), opens(11 * day + 60), opens(12 * day)] == [0, 0, 1]
