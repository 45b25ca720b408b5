"""The table's rows."""

from typing import NamedTuple

HEADER = "| Measure | Result | Target | |\n|---|---|---|---|"


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    # None for a figure that has no target.
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "pass", False: "miss", None: ""}[self.met]
        return f"| {self.measure} | {self.result} | {self.target} | {verdict} |"


def at_most(measure: str, value: float, limit: float, unit: str = "", digits: int = 2) -> Row:
    return Row(measure, f"{value:.{digits}f}{unit}", f"{limit:g}{unit}", value <= limit)
