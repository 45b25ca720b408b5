"""Gitea, as a forge."""

from urllib.parse import quote

from order_taker.config import Gitea
from order_taker.config.settings import Board
from order_taker.core.intake.activity import Account
from order_taker.forge import api
from order_taker.forge.boards import Project
from order_taker.forge.cursor import Cursor
from order_taker.forge.errors import NoRoute, Refused
from order_taker.forge.values import Identity
from order_taker.gitea.attachments import Attachments
from order_taker.gitea.checks import Checks
from order_taker.gitea.checkup import Checkup
from order_taker.gitea.client import Client, Moved
from order_taker.gitea.feeds import Feeds
from order_taker.gitea.measures import Measures
from order_taker.gitea.payloads import Repository
from order_taker.gitea.recent import Hint
from order_taker.gitea.writes import Writer


class Forge:
    title, shared_templates = Gitea.kind.title, ""

    def __init__(self, client: Client) -> None:
        self.client, self.credentials, self.limits = client, client.credentials, client.limits
        self.api_url, self.server = client.api_url, client.server
        self.hint: api.Hint | None = Hint(client)

    @property
    def answers(self) -> int:
        return self.client.answers

    def account(self, login: str = "") -> Account:
        me = self.client.me
        try:
            return self.client.get(f"/users/{quote(login, safe='')}").read(Account) if login else me
        except Moved:
            # The server's own address has just answered, so it is the account that was renamed.
            raise Refused(self.title, 404, f"{login} has been renamed") from None

    def identify(self, name: str, known_id: int, memo: dict[str, str]) -> Identity:
        try:
            response = self.client.get(f"/repos/{name}")
        except Moved:
            if not known_id:
                raise
            response = self.client.get(f"/repositories/{known_id}")
        return Identity(response.read(Repository).repository(), response.time, memo)

    def open(self, name: str) -> Writer:
        return Writer(self.client, name)

    def feeds(self, name: str, cursor: Cursor) -> Feeds:
        return Feeds(self.open(name), cursor)

    def checks(self, name: str) -> Checks:
        return Checks(self.open(name))

    def attachments(self, name: str) -> Attachments:
        return Attachments(self.open(name))

    def project(self, board: Board) -> Project:
        raise NoRoute(self.title, "Gitea has no API for boards.")

    def checkup(self) -> Checkup:
        return Checkup(self.client)

    def measures(self, name: str) -> Measures:
        return Measures(self.open(name))
