"""Keeps the forge's tokens, and the values in `env_file` and `copy_files`, out of what the host returns."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from order_taker.config import Config
from order_taker.core.text.redaction import redact
from order_taker.errors import Problem
from order_taker.host.copies import read_copies
from order_taker.system import env_file, key_files

T = TypeVar("T")

FRESH_SECONDS = 1
# These must be run, judged or looked up again, so they are kept whole. None is ever posted unredacted.
VERBATIM = ("command", "session", "run", "head", "base", "onto", "base_tip", "result", "by", "paths")


class Redactor:
    def __init__(self, config: Callable[[], Config], secrets: Callable[[], list[str]]) -> None:
        self._config, self._secrets = config, secrets
        # One that has been known is never forgotten.
        self._values: frozenset[str] = frozenset()
        self._read_at = -math.inf

    def __call__(self, text: str) -> str:
        if time.monotonic() > self._read_at + FRESH_SECONDS:
            self._learn()
        return redact(text, chain(self._values, self._secrets()))

    def everything_in(self, outcome: T) -> T:
        """Before it reaches the log, so that no secret is kept there, or cut in two when a reply is split."""
        self._learn()
        redacted: T = self._within(outcome)
        return redacted

    def _within(self, value: Any) -> Any:
        if isinstance(value, Struct):
            fields = (name for name in value.__struct_fields__ if name not in VERBATIM)
            return replace(value, **{name: self._within(getattr(value, name)) for name in fields})
        if isinstance(value, list | tuple):
            return type(value)(map(self._within, value))
        return self(value) if isinstance(value, str) and value else value

    def _learn(self) -> None:
        self._read_at = time.monotonic()
        with suppress(Problem):
            self._values |= env_file.secrets(self._config()) | key_files.secrets(self._config())
            for settings in self._config().repos.values():
                # A file that cannot be read was not copied either.
                with suppress(OSError):
                    for copy in read_copies(settings):
                        if not copy.values <= self._values:
                            self._values |= copy.values
