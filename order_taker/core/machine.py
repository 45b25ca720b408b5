"""What holds for every thread: the fold of the machine's own stream."""

from msgspec import Struct
from msgspec.structs import replace

from order_taker.config import Agent, Settings
from order_taker.core import events as e
from order_taker.core.ruby_state import RubyRepo
from order_taker.core.values import Key

MACHINE = Key(0, 0)


class Machine(Struct):
    # The API's address, once one has answered.
    server: str = ""
    # By the name in the config, which outlives a rename on GitHub.
    repos: dict[str, e.RepoWatched] = {}
    pins: dict[str, int] = {}
    paused: bool = False
    backlog: int = 0
    holds: dict[Agent, e.AgentHeld] = {}
    # The last word on each ref that the console was asked to take, the newest last.
    takes: dict[str, e.TakeRequested | e.TakeAnswered] = {}
    ruby: dict[str, RubyRepo] | None = None

    def apply(self, event: e.Event) -> None:
        match event:
            case e.RepoWatched():
                self.repos = {name: repo for name, repo in self.repos.items() if name != event.name}
                self.repos[event.name] = event
            case e.ServerRecorded():
                self.server = event.api_url
            case e.RubyStateRead():
                self.ruby = event.repos
            case e.BacklogCounted():
                self.backlog = event.cards
            case e.Paused() | e.Unpaused():
                self.paused = isinstance(event, e.Paused)
            case e.AgentHeld():
                self.holds = self.holds | {event.agent: event}
            case e.HoldLifted(tentatively=True) if hold := self.holds.get(event.agent):
                self.holds = self.holds | {event.agent: replace(hold, until=0)}
            case e.HoldLifted():
                self.holds = {agent: hold for agent, hold in self.holds.items() if agent != event.agent}
            case e.TakeRequested() | e.TakeAnswered():
                ref = f"{event.repo}#{event.number}"
                self.takes = {other: take for other, take in self.takes.items() if other != ref} | {ref: event}
            case e.AuthorPinned():
                self.pins = self.pins | {event.handle: event.id}

    def repo(self, repo_id: int) -> e.RepoWatched | None:
        return next((repo for repo in reversed(self.repos.values()) if repo.id == repo_id), None)

    def authorized(self, settings: Settings) -> frozenset[int]:
        """Accounts, not logins: anyone can claim a login that was given up."""
        return self._accounts(settings.authorized_authors) - self.review_bots(settings)

    def review_bots(self, settings: Settings) -> frozenset[int]:
        return self._accounts(settings.review_bots)

    def _accounts(self, handles: list[str]) -> frozenset[int]:
        return frozenset(self.pins[handle] for handle in handles if handle in self.pins)
