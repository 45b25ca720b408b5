"""A crontab's five fields, with a crontab's meaning. APScheduler's count weekdays from Monday, and need both days."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from order_taker.errors import Problem

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
WEEKDAYS = "sun mon tue wed thu fri sat".split()  # noqa: SIM905
# Each field's name, bounds, and the names of its values.
FIELDS: tuple[tuple[str, int, int, list[str]], ...] = (
    ("minute", 0, 59, []),
    ("hour", 0, 23, []),
    ("day", 1, 31, []),
    ("month", 1, 12, MONTHS),
    ("weekday", 0, 7, WEEKDAYS),
)
NICKNAMES = {
    "@hourly": "0 * * * *",
    **dict.fromkeys(("@daily", "@midnight"), "0 0 * * *"),
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    **dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *"),
}
TERM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(\d{1,2}))?", re.ASCII)
# Any day and weekday that can come together do so within this long.
MAX_DAYS = 40 * 366


class Cron(NamedTuple):
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    # Both the day and the weekday are given, and then either will do.
    either_day: bool
    # Neither the minute nor the hour begins with `*`, so it runs once on a day when the clocks change.
    is_fixed: bool

    def after(self, moment: float) -> float:
        """Its next time, in the machine's zone. Zero if it has none."""
        first = date.fromtimestamp(moment)
        for day in filter(self._is_on, (first + timedelta(count) for count in range(MAX_DAYS))):
            if later := [at for at in self._times(day) if at > moment]:
                return min(later)
        return 0

    def _is_on(self, day: date) -> bool:
        matches = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        return day.month in self.months and (any(matches) if self.either_day else all(matches))

    def _times(self, day: date) -> Iterator[float]:
        for wall in (datetime.combine(day, time(hour, minute)) for hour in self.hours for minute in self.minutes):
            if self.is_fixed:
                yield _first_at(wall)
            elif _exists(wall):
                yield from (wall.timestamp(), wall.replace(fold=1).timestamp())


def _exists(wall: datetime) -> bool:
    return datetime.fromtimestamp(wall.timestamp()) == wall


def _first_at(wall: datetime) -> float:
    """A time that the clocks skip comes when they have jumped."""
    while not _exists(wall):
        wall += timedelta(minutes=1)
    return wall.timestamp()


@lru_cache(maxsize=256)
def parse(text: str) -> Cron:
    fields = NICKNAMES.get(text.strip().lower(), text).lower().split()
    if len(fields) != len(FIELDS):
        raise Problem("It needs five fields: minute, hour, day, month and weekday.")
    minutes, hours, days, months, weekdays = (_values(one, *kind) for one, kind in zip(fields, FIELDS, strict=True))
    stars = [one.startswith("*") for one in fields]
    cron = Cron(
        minutes, hours, days, months, [one % 7 for one in weekdays], not (stars[2] or stars[4]), not any(stars[:2])
    )
    if not cron.after(datetime(2000, 1, 1).timestamp()):
        raise Problem("Its day never comes in its month.")
    return cron


def _values(field: str, name: str, least: int, most: int, names: list[str]) -> list[int]:
    def value(word: str) -> int:
        return names.index(word) + least if word in names else int(word) if word.isdecimal() else -1

    values: set[int] = set()
    for term in field.split(","):
        first, last, step = found.groups() if (found := TERM.fullmatch(term)) else ("?", None, None)
        low, high = (value(first), value(last) if last else most if step else value(first)) if first else (least, most)
        high = most if last == "sun" and low else high
        if not least <= low <= high <= most or step in ("0", "00"):
            raise Problem(f"Its {name} is {term!r}, and must be from {least} to {most}, or a range, a list or a step.")
        values |= set(range(low, high + 1, int(step or 1)))
    return sorted(values)
