"""What a face must never show. A run's output is kept on disk as it was printed, secrets and all."""

from collections.abc import Callable
from contextlib import suppress

from order_taker.core.text.redaction import redact
from order_taker.errors import Problem
from order_taker.github.credentials import Token
from order_taker.host.furnishing import copied_values
from order_taker.views.desk import Desk
from order_taker.views.text import printable

Scrub = Callable[[str], str]


def tokens(desk: Desk) -> list[str]:
    with suppress(Problem):
        return Token(desk.config.file.github, desk.environ).secrets()
    return []


class Scrubber:
    """Makes text fit to show: no secret, and no control character."""

    def __init__(self, desk: Desk, *more: str) -> None:
        self._desk, self._secrets = desk, frozenset([*tokens(desk), *more])
        self.refresh()

    def refresh(self) -> None:
        """Learn the values that `copy_files` hold now. One that has been known is never forgotten."""
        with suppress(Problem):
            for settings in self._desk.config.repos.values():
                with suppress(OSError):
                    self._secrets |= copied_values(settings)

    def __call__(self, text: str) -> str:
        return printable(redact(text, self._secrets))
