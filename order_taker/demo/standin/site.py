"""Everything that a route can reach."""

from .access import Access, App
from .boards import Board, Boards
from .clock import Clock
from .downloads import Downloads


class Site(Boards):
    def __init__(self, url: str, clock: Clock) -> None:
        super().__init__(clock)
        self.url = url
        self.access = Access(clock)
        self.downloads = Downloads(url, clock)
        self.app: App | None = None
        self.scopes: list[str] | None = ["repo", "workflow"]
        """None sends no `X-OAuth-Scopes`, as for a fine-grained token."""

    def may_use(self, board: Board, writing: bool) -> bool:
        enough = {"project"} if writing else {"project", "read:project"}
        return (self.scopes is None or bool(enough & set(self.scopes))) and (board.writable or not writing)
