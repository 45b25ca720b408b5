"""Projects: a board, its fields and its items."""

from collections.abc import Callable
from html import escape
from urllib.parse import urlencode

from ..boards import Board, Card, Field, Option
from ..clock import stamp
from ..model import Pull
from ..routing import Call, Handler, route
from ..wire import Json, Refused, Response, invalid, not_found
from .accounts import LONG_AGO


def on_a_board(method: str, rest: str = "") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for root in ("orgs", "users"):
            route(method, f"/{root}/{{login}}/projectsV2/{{number}}{rest}")(handler)
        return handler

    return register


def _board(call: Call) -> Board:
    named = call.args["login"].lower(), int(call.args["number"]), call.request.path.startswith("/orgs/")
    for board in call.site.boards:
        if (board.owner.login.lower(), board.number, board.owner.organization) == named:
            if not call.site.may_use(board, writing=call.request.method != "GET"):
                raise Refused(403, "Resource not accessible by personal access token")
            return board
    raise not_found()


def _card(call: Call, board: Board) -> Card:
    card = next((card for card in board.cards if card.id == int(call.args["id"])), None)
    if card is None:
        raise not_found()
    return card


def _option(option: Option) -> Json:
    texts = {key: {"raw": text, "html": escape(text)} for key, text in vars(option).items()}
    return {"id": option.id, "name": texts["name"], "description": texts["description"], "color": option.color}


def _field(call: Call, field: Field) -> Json:
    return {
        "id": field.id,
        "node_id": f"PVTSSF_{field.id}",
        "name": field.name,
        "data_type": field.data_type,
        "project_url": call.show.api + call.request.path.removesuffix("/fields"),
        **({"options": [_option(option) for option in field.options]} if field.data_type == "single_select" else {}),
        **LONG_AGO,
    }


def _item(card: Card) -> Json:
    return {
        "id": card.id,
        "node_id": f"PVTI_{card.id}",
        "content_type": card.issue.typename if card.issue else "DraftIssue",
        "created_at": stamp(card.created_at),
        "updated_at": stamp(card.updated_at),
        "archived_at": stamp(card.archived_at),
    }


def _with_content(call: Call, board: Board, card: Card, wanted: list[str]) -> Json:
    content: Json | None = {"id": card.id, "node_id": f"DI_{card.id}", "title": "A draft", "user": None, **LONG_AGO}
    if issue := card.issue:
        content = call.show.pull(issue) if isinstance(issue, Pull) else call.show.issue(issue)
        content = content if issue.repo.accessible else None
    values = [
        {
            "id": one.id,
            "name": one.name,
            "data_type": one.data_type,
            "value": (has := board.value(card, one)) and _option(has),
        }
        for one in board.fields
        if str(one.id) in wanted
    ]
    return _item(card) | {"content": content, "fields": values}


@on_a_board("GET")
def project(call: Call) -> Response:
    board = _board(call)
    return Response.of(
        {
            "id": board.id,
            "node_id": f"PVT_{board.id}",
            "number": board.number,
            "title": "Work",
            "public": False,
            **dict.fromkeys(("owner", "creator"), call.show.user(board.owner)),
            **dict.fromkeys(("description", "short_description", "closed_at", "deleted_at", "deleted_by")),
            **LONG_AGO,
        }
    )


@on_a_board("GET", "/fields")
def fields(call: Call) -> Response:
    return Response.of([_field(call, field) for field in _board(call).fields])


@on_a_board("POST", "/fields")
def add_field(call: Call) -> Response:
    board, name, options = _board(call), call.need("name", str), call.need("single_select_options", list)
    if any(field.name.lower() == name.lower() for field in board.fields):
        raise invalid("ProjectV2Field", "Name has already been taken", "name")
    field = call.site.add_field(board, name, ())
    field.options = [call.site.new_option(**option) for option in options]
    return Response.of(_field(call, field), 201)


@on_a_board("GET", "/items")
def items(call: Call) -> Response:
    """Pages go by cursor, and archived items are left out."""
    board, wanted = _board(call), call.query.get("fields", "").split(",")
    cards = [card for card in (board.cards if board.frozen is None else board.frozen) if not card.archived_at]
    start = int(call.query.get("after", 0))
    end = start + min(int(call.query.get("per_page", 30)), 100)
    response = Response.of([_with_content(call, board, card, wanted) for card in cards[start:end]])
    if end < len(cards):
        query = urlencode(call.query | {"after": str(end)})
        response.headers["Link"] = f'<{call.show.api}{call.request.path}?{query}>; rel="next"'
    return response


@on_a_board("POST", "/items")
def add_item(call: Call) -> Response:
    board, repo = _board(call), call.site.names.get(f"{call.need('owner', str)}/{call.need('repo', str)}".lower())
    issue = repo.issues.get(call.need("number", int)) if repo else None
    if issue is None or issue.typename != call.need("type", str):
        raise not_found()
    if board.card(issue):
        # The description does not say what a second adding does, so this is the harder of the possible answers.
        call.request.faulted = True
        raise invalid("ProjectV2Item", "Content already exists in this project")
    return Response.of(_item(call.site.add_card(board, issue)), 201)


@on_a_board("GET", "/items/{id}")
def item(call: Call) -> Response:
    board = _board(call)
    return Response.of(_with_content(call, board, _card(call, board), call.query.get("fields", "").split(",")))


@on_a_board("PATCH", "/items/{id}")
def update_item(call: Call) -> Response:
    board = _board(call)
    card = _card(call, board)
    known = {(field.id, option.id): (field, option) for field in board.fields for option in field.options}
    changes = [(change["id"], change["value"]) for change in call.need("fields", list)]
    if card.archived_at or not known.keys() >= set(changes):
        raise invalid("ProjectV2Item", "The item is archived, or its board has no such option", "fields", "invalid")
    for change in changes:
        call.site.set_value(board, card, *known[change], call.user)
    return Response.of(_with_content(call, board, card, [str(field) for field, _ in changes]))
