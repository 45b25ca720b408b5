"""One Projects board. Its fields and items are read over REST, where an unchanged page is free."""

from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import Struct

from order_taker.config.settings import Board
from order_taker.core.intake.activity import NOBODY, Account
from order_taker.core.ledger import Change
from order_taker.forge.board_layout import Field, Gap, Layout, Option, Text
from order_taker.forge.boards import Item
from order_taker.forge.client import items
from order_taker.forge.errors import ForgeError, NoRoute, Refused
from order_taker.forge.limits import GRAPHQL
from order_taker.forge.values import Page
from order_taker.github import documents, enterprise
from order_taker.github.client import Client
from order_taker.github.pages import read_page
from order_taker.github.reads import PAGE

T = TypeVar("T")


class ListPage(Page, frozen=True):
    listed: list[Any]
    size: int


class Owner(Struct):
    type: str


class Node(Struct):
    node_id: str


@lru_cache(maxsize=8)
def _locate(client: Client, owner: str, number: int) -> tuple[str, str]:
    """A board's path and its node id, neither of which ever changes."""
    login = quote(owner, safe="")
    root = "orgs" if client.get(f"/users/{login}").read(Owner).type == "Organization" else "users"
    path = f"/{root}/{login}/projectsV2/{number}"
    try:
        return path, client.get(path).read(Node).node_id
    except Refused as refusal:
        if refusal.status == 404 and enterprise.is_old(client.enterprise):
            fix = f"Remove board from the config, or upgrade to {enterprise.BOARDS}"
            raise NoRoute(client.forge, f"{client.enterprise} has no REST API for boards. {fix}") from None
        raise


class Project:
    def __init__(self, client: Client, board: Board) -> None:
        self.client, self.board = client, board
        self._path, self._node = _locate(client, board.owner, board.number)
        self._pages: dict[str, ListPage] = {}
        self._size = PAGE
        # GitHub's time of the latest answer.
        self.time = 0

    @property
    def is_held_back(self) -> bool:
        return bool(self.client.limits.wait_for(GRAPHQL))

    def _page(self, url: str, kind: type[T]) -> ListPage:
        self.time = read_page(self.client, self._pages, url, lambda response: ListPage(*items(response, kind))).time
        return self._pages[url]

    def layout(self) -> Layout:
        # A board holds 50 fields at most.
        return Layout(self.board, self._page(f"{self._path}/fields?per_page={PAGE}", Field).listed)

    def items(self, layout: Layout) -> list[Item]:
        """In the board's order."""
        url, walked = f"{self._path}/items?per_page={self._size}&fields={layout.wanted}", []
        while url:
            walked.append(url)
            url = self._page(url, Item).next
        pages = [self._pages[url] for url in walked]
        self._pages = {url: page for url, page in self._pages.items() if url in walked or "/fields?" in url}
        # A full last page would keep its ETag when an item is added behind it, and a cursor cannot be guessed.
        if pages[-1].size == self._size:
            self._size = self._size - 1 if self._size > PAGE // 2 else PAGE
        return list({item.id: item for page in pages for item in page.listed}.values())

    def item(self, item: int, layout: Layout) -> Item | None:
        try:
            response = self.client.get(f"{self._path}/items/{item}?fields={layout.wanted}")
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise
        self.time = response.time
        return response.read(Item)

    def add(self, repo: str, number: int, is_pull: bool, layout: Layout) -> tuple[Item, bool]:
        """Its item, and whether that is new: a person or a workflow may have added it first."""
        owner, name = repo.split("/")
        fields = {"type": "PullRequest" if is_pull else "Issue", "owner": owner, "repo": name, "number": number}
        try:
            added = self.client.write("POST", f"{self._path}/items", fields).read(Item)
        except Refused as refusal:
            for item in self.items(layout) if refusal.status == 422 else ():
                if item.content and (item.content.repo, item.content.number) == (repo.lower(), number):
                    return item, False
            raise
        is_new = added.created_at.timestamp() >= self.time
        return self.item(added.id, layout) or added, is_new

    def choose(self, item: Item, field: Field, option: Option) -> Item:
        fields = {"fields": [{"id": field.id, "value": option.id}]}
        return self.client.write("PATCH", f"{self._path}/items/{item.id}", fields).read(Item)

    def timelines(self, nodes: list[str]) -> dict[str, list[Change]]:
        """Each issue's moves on this board and off it, oldest first. Only GraphQL says who made them."""
        return {
            node["id"]: [
                _change(event)
                for event in node.get("timelineItems", {}).get("nodes", [])
                if event and (event.get("project") or {}).get("id") == self._node
            ]
            for node in self.client.graphql(documents.MOVES, ids=nodes)["nodes"]
            if node
        }

    def standing(self) -> tuple[bool, list[str]]:
        """Whether this account may write to the board, and the built-in workflows that are on."""
        if not (node := self.client.graphql(documents.WORKFLOWS, id=self._node)["node"]):
            raise ForgeError("GitHub's GraphQL API does not show it to this token")
        return node["viewerCanUpdate"], [one["name"] for one in node["workflows"]["nodes"] if one and one["enabled"]]

    def fill(self, gap: Gap) -> None:
        """The options replace the old ones whole, and one that is sent without its id is cleared from its cards."""
        options = [_input(option) for option in (*(gap.field.options if gap.field else ()), *gap.options)]
        if gap.field:
            self.client.graphql(documents.SET_OPTIONS, field=gap.field.node_id, options=options)
        else:
            fields = {"name": gap.name, "data_type": "single_select", "single_select_options": options}
            self.client.write("POST", f"{self._path}/fields", fields)


def _input(option: Option) -> dict[str, str]:
    fields = {"name": option.name.raw, "color": option.color, "description": (option.description or Text("")).raw}
    return fields | ({"id": option.id} if option.id else {})


def _change(event: dict[str, Any]) -> Change:
    actor = event["actor"]
    return Change(
        id=event["id"],
        by=Account(actor["login"], actor.get("databaseId") or 0) if actor else NOBODY,
        at=int(datetime.fromisoformat(event["createdAt"]).timestamp()),
        status=event.get("status", ""),
        first=not event.get("previousStatus", "none"),
        # GitHub's own bot has been reported to move cards with `wasAutomated` false.
        automated=event["wasAutomated"] or bool(actor and actor["__typename"] == "Bot"),
    )
