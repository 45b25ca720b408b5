"""Each thing that is read of a repo fails and backs off by itself, and `status` names it meanwhile."""

from collections import Counter
from collections.abc import Callable

from order_taker.context import Context
from order_taker.forge.errors import ForgeError, OutOfReach, Refused
from order_taker.pacing import Retry

MAX_BACKOFF, MAX_BACKOFF_REFUSED = 30, 300
# With many failing, each waits this much longer for every one of them, so that together they spend little quota.
BACKOFF_PER_ROUTE = 10
# One that nothing has asked for in this long after its wait is no longer wanted.
FORGET_SECONDS = 120


class Routes:
    """A route's name is for people: it goes after "trying to read"."""

    def __init__(self, context: Context, repo: str) -> None:
        self._context, self._repo = context, repo
        self._failing: dict[str, Retry] = {}
        # How often in a row each issue or pull request has seemed not to be there.
        self.refusals: Counter[int] = Counter()

    @property
    def are_well(self) -> bool:
        return not self._failing

    def is_failing(self, route: str) -> bool:
        return route in self._failing

    def is_due(self, route: str) -> bool:
        return route not in self._failing or self._failing[route].not_before <= self._context.steady()

    def attempt(self, route: str, read: Callable[[], object]) -> bool:
        """False if it failed, or is backing off. What is wrong with the whole repo is raised."""
        if not self.is_due(route):
            return False
        began = self._context.steady()
        try:
            read()
        except OutOfReach:
            raise
        except ForgeError as error:
            now, retry = self._context.steady(), self._failing.setdefault(route, Retry())
            ceiling = MAX_BACKOFF_REFUSED if isinstance(error, Refused) else MAX_BACKOFF
            ceiling = max(ceiling, BACKOFF_PER_ROUTE * len(self._failing))
            retry.fail(now, ceiling, now - began, self._context.forge.answers)
            self._context.report_trouble(self._repo, f"read {route}", str(error))
            return False
        self._forget(route)
        return True

    def forget_unwanted(self) -> None:
        """Call after a poll, which has tried again whatever it still wants."""
        for route, retry in list(self._failing.items()):
            if self._context.steady() > retry.not_before + FORGET_SECONDS:
                self._forget(route)

    def _forget(self, route: str) -> None:
        if self._failing.pop(route, None):
            self._context.report_trouble(self._repo, f"read {route}", "")
