"""The checks of `doctor` that differ from one forge to the next. None changes anything."""

from collections.abc import Collection, Iterator
from typing import Literal

from order_taker.config import Repo
from order_taker.forge.values import Repository

Status = Literal["ok", "warning", "failed", "skipped"]
# The message of a warning or a failure ends with the fix.
Results = Iterator[tuple[Status, str]]


class Checkup:
    """A forge overrides those that it has. Each is named as its check is."""

    def sign_in(self) -> None:
        """Called first, once the account is known."""

    def version(self) -> Results:
        return iter(())

    def enterprise(self) -> Results:
        return iter(())

    def scopes(self, repos: Collection[str]) -> Results:
        return iter(())

    def workflows(self) -> Results:
        return iter(())

    def calls(self, repository: Repository, settings: Repo) -> Results:
        return iter(())

    def writers(self, repository: Repository, settings: Repo, me: str) -> Results:
        return iter(())

    def require_boards(self) -> None:
        """Raises `Problem` if the token is known to open none."""
