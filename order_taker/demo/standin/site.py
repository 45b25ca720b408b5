"""Everything that a route can reach."""

from .access import Access, App
from .clock import Clock
from .downloads import Downloads
from .reviews import Reviews


class Site(Reviews):
    def __init__(self, url: str, clock: Clock) -> None:
        super().__init__(clock)
        self.url = url
        self.access = Access(clock)
        self.downloads = Downloads(url, clock)
        self.app: App | None = None
        self.scopes: list[str] | None = ["repo", "workflow"]
        """None sends no `X-OAuth-Scopes`, as for a fine-grained token."""
