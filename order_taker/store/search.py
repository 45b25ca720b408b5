"""Which threads a search finds, as a condition on their projection."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

# The first release kept the title at the top, until a daemon refolds its projections.
TITLE = "coalesce(json_extract(state, '$.conversation.title'), json_extract(state, '$.title'), '')"
BY_PULL = "(repo, number) IN (SELECT repo, thread FROM pulls WHERE pulls.number = ?)"


class Search(NamedTuple):
    """A thread is found by a part of its title, or else by its number or a pull request's, in one of `repos`."""

    text: str
    number: int | None = None
    repos: Sequence[int] = ()


def folded(text: str) -> str:
    """SQLite's own `lower` knows only ASCII, and a keyboard may send an accent apart from its letter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def among(repos: Sequence[int], search: Search | None) -> tuple[str, list[object]]:
    """A condition and its parameters."""
    if not search:
        return _within(repos), [*repos]
    numbered = f"{_within(search.repos)} AND (number = ? OR {BY_PULL})"
    where = f"{_within(repos)} AND ({numbered} OR instr(folded({TITLE}), ?))"
    return where, [*repos, *search.repos, search.number, search.number, folded(search.text)]


def _within(repos: Sequence[int]) -> str:
    return f"repo IN ({','.join('?' * len(repos))})"
