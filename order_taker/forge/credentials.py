"""Where a token comes from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from order_taker.config import ForgeSettings
from order_taker.errors import Problem


class Credentials(Protocol):
    source: str
    # What these credentials are known not to reach, and the fix. Usually empty.
    problem: str

    def token(self) -> str:
        """One that will last through a push."""

    def secrets(self) -> list[str]:
        """Every token handed out so far, to be redacted."""

    def renew(self) -> None:
        """The forge refused the token: look for a newer one."""

    def login(self) -> str:
        """The account's login where the forge cannot be asked, else empty."""


class Token(ABC):
    """A user's token, read again whenever the forge refuses it."""

    def __init__(self, settings: ForgeSettings, environ: Mapping[str, str]) -> None:
        self._settings, self._environ = settings, environ
        self._seen: list[str] = []
        self.source = self.problem = ""
        self._read()

    def token(self) -> str:
        return self._seen[-1]

    def secrets(self) -> list[str]:
        return list(self._seen)

    def renew(self) -> None:
        try:
            self._read()
        except Problem:
            return

    def login(self) -> str:
        return ""

    def _read(self) -> None:
        token, self.source = self._in_file() if self._settings.token_file else self._find_elsewhere()
        if not re.fullmatch(r"[!-~]+", token):
            cause = f"{self.source} does not hold a {self._settings.kind.title} token."
            raise Problem(f"{cause} It should hold the token and nothing else.")
        self._seen = [*(old for old in self._seen if old != token), token]

    def _in_file(self) -> tuple[str, str]:
        path, key = self._settings.token_file, f"{self._settings.kind.key}.token_file"
        try:
            return Path(path).read_text(encoding="utf-8-sig", errors="replace").strip(), key
        except OSError as error:
            raise Problem(f"Cannot read {key}, {path}: {error.strerror}. Put the token there.") from None

    @abstractmethod
    def _find_elsewhere(self) -> tuple[str, str]:
        """The token, and where it was found."""
