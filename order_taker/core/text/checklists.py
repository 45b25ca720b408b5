"""Reads a checklist of issues, which stands for sub-issues on a forge that has none."""

import re

from order_taker.core.text.references import references
from order_taker.core.text.splitting import fenced_lines

UNTICKED = re.compile(r" {0,3}(?:[-*+]|\d{1,9}[.)]) +\[ \] +(\S+)")


def checklist(text: str, server: str, repo: str) -> list[int]:
    """The repo's own numbers that its unticked items begin with, in order."""
    items = (found[1] for line, fence in fenced_lines(text) if not fence and (found := UNTICKED.match(line)))
    named = (one for item in items for one in references(item, server, repo)[:1])
    return list(dict.fromkeys(one.number for one in named if (one.kind, one.repo) == ("thread", repo.lower())))
