"""Opens the repos that links lead to: the watched one, and public ones."""

from order_taker.core.intake.activity import Subject
from order_taker.forge.api import Checks, Forge, Reader
from order_taker.forge.downloads import Unavailable
from order_taker.forge.errors import Refused

# One answer for both, so that a public thread does not learn which private repos exist.
NOT_PUBLIC = "it is not in this repo or a public one"


class Repos:
    """The token may open private repos that the thread's readers may not. This opens none of them."""

    def __init__(self, forge: Forge, own: str, own_id: int) -> None:
        self._forge, self._own_id = forge, own_id
        self._known: dict[str, Reader | None] = {own.lower(): forge.open(own)}

    def open(self, name: str) -> Reader:
        if name.lower() not in self._known:
            self._known[name.lower()] = self._look_up(name)
        if not (reader := self._known[name.lower()]):
            raise Unavailable(NOT_PUBLIC)
        return reader

    def checks(self, name: str) -> Checks:
        return self._forge.checks(self.open(name).name)

    def _look_up(self, name: str) -> Reader | None:
        try:
            repo = self._forge.open(name).repository()
        except Refused:
            return None
        return self._forge.open(repo.full_name) if repo.id == self._own_id or not repo.private else None

    def subject(self, name: str, number: int) -> tuple[Reader, Subject]:
        home, listed = self.open(name).locate(number)
        reader = self.open(home)
        return reader, reader.pull(listed.number) if listed.opening.kind == "pull" else listed
