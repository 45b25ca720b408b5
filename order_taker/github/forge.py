"""GitHub, as a forge."""

from order_taker.config import GitHub
from order_taker.config.settings import Board
from order_taker.core.intake.activity import Account
from order_taker.forge import api
from order_taker.forge.cursor import Cursor
from order_taker.forge.values import Identity
from order_taker.github import payloads
from order_taker.github.attachments import Attachments
from order_taker.github.board import Project
from order_taker.github.checks import Checks
from order_taker.github.checkup import Checkup
from order_taker.github.client import Client
from order_taker.github.credentials import server_url
from order_taker.github.feeds import Feeds
from order_taker.github.measures import Measures
from order_taker.github.reads import account
from order_taker.github.recent import Hint
from order_taker.github.writes import Writer


class Forge:
    title, shared_templates = GitHub.kind.title, ".github"

    def __init__(self, client: Client, is_app: bool) -> None:
        self.client, self.credentials, self.limits = client, client.credentials, client.limits
        self.api_url, self.server = client.api_url, server_url(client.api_url)
        self.hint: api.Hint | None = None if is_app else Hint(client)

    @property
    def answers(self) -> int:
        return self.client.answers

    def account(self, login: str = "") -> Account:
        return account(self.client, login)

    def identify(self, name: str, known_id: int, memo: dict[str, str]) -> Identity:
        path = f"/repos/{name}"
        response = self.client.get(path, memo.get(path, ""))
        if response.status == 304:
            return Identity(None, response.time, memo)
        repo = response.read(payloads.Repository).repository()
        return Identity(repo, response.time, {path: response.headers.get("etag", "")})

    def open(self, name: str) -> Writer:
        return Writer(self.client, name)

    def feeds(self, name: str, cursor: Cursor) -> Feeds:
        return Feeds(self.open(name), cursor)

    def checks(self, name: str) -> Checks:
        return Checks(self.open(name))

    def attachments(self, name: str) -> Attachments:
        return Attachments(self.open(name))

    def project(self, board: Board) -> Project:
        return Project(self.client, board)

    def checkup(self) -> Checkup:
        return Checkup(self.client)

    def measures(self, name: str) -> Measures:
        return Measures(self.open(name))
