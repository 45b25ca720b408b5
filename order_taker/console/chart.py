"""The usage page's bars."""

from datetime import date, timedelta
from typing import NamedTuple

from order_taker.views.usage import Tally


class Bar(NamedTuple):
    day: date
    value: float
    # In percent of the chart.
    x: float
    width: float
    height: float


class Chart(NamedTuple):
    bars: list[Bar]
    peak: float


def charts(days: list[Tally], first: date, last: date) -> tuple[Chart, Chart]:
    """Spend and runs. A day with no run keeps its place."""
    span = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    spend = {tally.name: tally.cost_usd or 0 for tally in days}
    return _chart(span, spend), _chart(span, {tally.name: tally.runs for tally in days})


def _chart(span: list[date], values: dict[str, float]) -> Chart:
    peak, slot = max(values.values(), default=0), 100 / len(span)
    bars = []
    for index, day in enumerate(span):
        value = values.get(day.isoformat(), 0)
        height = max(2, 100 * value / peak) if value else 0
        bars.append(Bar(day, value, round(slot * (index + 0.12), 2), round(slot * 0.76, 2), round(height, 1)))
    return Chart(bars, peak)
