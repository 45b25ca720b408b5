"""What goes inside a sealed payload. Every release must read `Ask` and `Answer`, so that it can say that it differs."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct, inspect
from msgspec.structs import replace

from order_taker.core.text.redaction import REDACTED, SHAPES
from order_taker.fleet import requests
from order_taker.host import api

# Temporal warns above 512 KiB, and refuses above 2 MiB.
PIECE_BYTES = 400_000
MAX_PIECES = 1000
# A shorter value, such as a number of tokens, may well be a part of the JSON around the text.
MIN_SECRET = 12
KEYS = re.compile(f"{SHAPES['a GitHub token']}|{SHAPES['a model API key']}".encode())

Refusal = Literal["", "unsealed", "misdirected", "version", "stale", "replayed"]


class Ask(Struct, frozen=True, tag=True, kw_only=True):
    id: str
    to: str
    protocol: str
    # The start of the worker that it is for, and that one's own clock: so no two machines' clocks need agree.
    boot: str = ""
    sent: float = 0
    # On that clock, when the daemon last learnt that the worker was up.
    heard: float = 0
    # A long request goes as several `more` and one `last`. The rest of a long reply is fetched with `next`.
    kind: Literal["more", "last", "next"] = "last"
    transfer: str = ""
    index: int = 0
    piece: bytes = b""


class Answer(Struct, frozen=True, tag=True, kw_only=True):
    id: str
    worker: str
    version: str
    boot: str
    # Names the directory of its runs and workspaces, and so outlasts a restart.
    disk: str = ""
    clock: float
    refusal: Refusal = ""
    pieces: int = 0
    piece: bytes = b""


class Outcome(Struct, frozen=True):
    reply: msgspec.Raw = msgspec.Raw(b"null")
    # The name of one of `ERRORS`, and its text.
    error: str = ""
    text: str = ""


class Broke(Exception):
    """The worker met an error that nobody expected."""


ERRORS: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (api.NoBase, api.PushInDoubt, api.CommitLost, api.Failed, api.Cancelled, api.Busy, Broke)
}
# A worker takes its own locks, and has no terminal.
KINDS: dict[str, Any] = {
    name: kind
    for module in (api, requests)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, api.Request)
    if kind not in (api.Request, api.Lock, api.Unlock, api.OpenSession)
}


class _Named(Struct):
    type: str


def _reply_type(kind: Any) -> Any:
    return get_args(kind.__orig_bases__[0])[0]


@cache
def protocol() -> str:
    """A digest of every request's and reply's shape. A field that one side passed over might be `sandbox`."""
    shapes = [_shape(inspect.type_info(one)) for _, kind in sorted(KINDS.items()) for one in (kind, _reply_type(kind))]
    return hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]


def _shape(info: Any) -> object:
    match info:
        case inspect.Metadata():
            return _shape(info.type)
        case inspect.StructType() | inspect.NamedTupleType():
            return getattr(info, "tag", None), [(field.encode_name, _shape(field.type)) for field in info.fields]
        case inspect.UnionType():
            return sorted(repr(_shape(one)) for one in info.types)
        case inspect.TupleType():
            return list(map(_shape, info.item_types))
        case inspect.CollectionType():
            return [_shape(info.item_type)]
        case inspect.DictType():
            return _shape(info.key_type), _shape(info.value_type)
        case inspect.LiteralType():
            return sorted(map(repr, info.values))
    return type(info).__name__


def _without(secrets: Iterable[str], content: bytes) -> bytes:
    for secret in sorted((one for one in secrets if len(one) >= MIN_SECRET), key=len, reverse=True):
        content = content.replace(msgspec.json.encode(secret)[1:-1], REDACTED.encode())
    return content


def _without_keys(content: bytes) -> bytes:
    return KEYS.sub(REDACTED.encode(), content)


def encode_request(request: api.Request[Any], secrets: list[str]) -> bytes:
    """Someone may have pasted a token or a model's key into a comment, or attached it."""
    if isinstance(request, api.LaunchTurn | api.SteerTurn):
        files = tuple(replace(file, data=_without_keys(_without(secrets, file.data))) for file in request.files)
        request = replace(request, files=files, prompt=_without_keys(request.prompt.encode()).decode())
    return _without(secrets, msgspec.json.encode(request))


def decode_request(content: bytes) -> api.Request[Any]:
    request: api.Request[Any] = msgspec.json.decode(content, type=KINDS[msgspec.json.decode(content, type=_Named).type])
    return request


def encode_reply(reply: object, secrets: list[str]) -> bytes:
    if isinstance(reply, Exception):
        name = next((name for name, kind in ERRORS.items() if isinstance(reply, kind)), Broke.__name__)
        outcome = Outcome(error=name, text=str(reply).encode(errors="replace").decode())
    else:
        outcome = Outcome(msgspec.Raw(msgspec.json.encode(reply)))
    return _without(secrets, msgspec.json.encode(outcome))


def decode_reply(request: api.Request[api.Reply], content: bytes) -> api.Reply:
    if (outcome := msgspec.json.decode(content, type=Outcome)).error:
        raise ERRORS[outcome.error](outcome.text)
    reply: api.Reply = msgspec.json.decode(outcome.reply, type=_reply_type(type(request)))
    return reply


def pieces(content: bytes) -> list[bytes]:
    if len(content) > MAX_PIECES * PIECE_BYTES:
        raise api.Failed(f"{len(content):,} bytes are too many to pass between machines. Make the change smaller.")
    return [content[start : start + PIECE_BYTES] for start in range(0, len(content), PIECE_BYTES)]
