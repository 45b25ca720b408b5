"""GitHub's clock, which need not agree with the machine's."""

import time
from collections.abc import Callable


class Clock:
    def __init__(self, source: Callable[[], float] | None = None) -> None:
        self._source = source or time.time
        self._offset = 0.0
        self._frozen: float | None = None

    def exact(self) -> float:
        return (self._source() if self._frozen is None else self._frozen) + self._offset

    def now(self) -> int:
        """Whole seconds, as in every timestamp that GitHub gives."""
        return int(self.exact())

    def shift(self, seconds: float) -> None:
        self._offset += seconds

    def freeze(self) -> None:
        if self._frozen is None:
            self._frozen = self._source()

    def thaw(self) -> None:
        """Catch up with the source again; shifts are kept."""
        self._frozen = None


def stamp(seconds: int | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
