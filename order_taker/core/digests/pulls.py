"""What became of the pull requests that a thread opened."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from order_taker.core import events as e


class Proposed(Struct):
    agent: str
    # When it was asked for and opened, and when and how it ended.
    asked: float
    opened: float
    ended: float = 0
    how: Literal["open", "merged", "closed"] = "open"
    # Of its round's runs. None if one of them reported tokens and no cost.
    cost: float | None = None


def proposed(number: int, entries: Iterable[e.Entry]) -> list[Proposed]:
    pulls: dict[int, Proposed] = {}
    agent, asked, costs = "", 0.0, list[float | None]()
    for entry in entries:
        match event := entry.event:
            case e.Enrolled() | e.Revived():
                asked = event.since
            case e.HistoryRead(messages=(opening, *_)) if opening.kind == "issue" and opening.at and not pulls:
                asked = opening.at
            case e.RunStarted():
                agent = event.agent
            case e.RunEnded(usage=usage) if usage.cost_usd is not None or usage.input_tokens:
                costs.append(usage.cost_usd)
            case e.PullJoined(pull) if pull.number != number and pull.url and agent:
                pulls.setdefault(pull.number, Proposed(agent, asked or entry.at, entry.at))
            case e.Closed() if (one := pulls.get(event.number)) and one.how != "merged":
                one.how, one.ended, one.agent = "merged" if event.how == "merged" else "closed", event.at, agent
                if one.how == "merged":
                    one.cost, costs = sum(filter(None, costs)) if costs and None not in costs else None, []
            case e.Reopened() if one := pulls.get(event.number):
                one.how, one.ended = "open", 0
    return list(pulls.values())
