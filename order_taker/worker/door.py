"""Lets in a request that is meant for this worker, now, and once. It also joins and cuts the long ones."""

import threading
import uuid
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import structlog

from order_taker import __version__
from order_taker.fleet import wire

# A request that has been under way for longer is refused. A daemon that still wants it sends it again.
FRESH_SECONDS = 30
# The pieces of a transfer that nobody goes on with are dropped after this.
KEPT_SECONDS = 120
log = structlog.get_logger()


class Stale(Exception):
    pass


class Arrival(NamedTuple):
    content: bytes
    # As in `wire.Ask`.
    sent: float
    heard: float
    abandoned: threading.Event


class Door:
    def __init__(self, name: str, disk: str, clock: Callable[[], float], serve: Callable[[Arrival], bytes]) -> None:
        """The clock must count the time for which the machine slept, and never go back."""
        self._name, self._disk, self._clock, self._serve = name, disk, clock, serve
        # Nothing that was sealed for an earlier start is let in, so what was seen then need not be kept.
        self._boot = uuid.uuid4().hex
        self._seen: dict[str, float] = {}
        self._transfers: dict[str, tuple[float, list[bytes]]] = {}
        self._lock = threading.Lock()

    def answer(self, opened: bytes, abandoned: threading.Event) -> bytes:
        try:
            ask = msgspec.msgpack.decode(opened, type=wire.Ask)
        except msgspec.DecodeError:
            return self._refuse("", "unsealed")
        if refusal := self._refusal(ask):
            return self._refuse(ask.id, refusal)
        try:
            return self._take(ask, abandoned)
        except Stale:
            return self._refuse(ask.id, "stale")

    def _refusal(self, ask: wire.Ask) -> wire.Refusal:
        if ask.to != self._name:
            return "misdirected"
        if ask.protocol != wire.protocol():
            return "version"
        if ask.boot != self._boot:
            return "stale"
        with self._lock:
            now = self._clock()
            self._seen = {one: sent for one, sent in self._seen.items() if sent >= now - FRESH_SECONDS}
            self._transfers = {one: kept for one, kept in self._transfers.items() if kept[0] > now - KEPT_SECONDS}
            if ask.id in self._seen:
                return "replayed"
            self._seen[ask.id] = ask.sent
        return "" if now - FRESH_SECONDS <= ask.sent <= now else "stale"

    def _take(self, ask: wire.Ask, abandoned: threading.Event) -> bytes:
        with self._lock:
            _, pieces = self._transfers.pop(ask.transfer, (0, []))
        if ask.kind == "next":
            if ask.index >= len(pieces):
                raise Stale
            return self._give(ask, pieces, ask.index)
        if ask.index != len(pieces) or ask.index >= wire.MAX_PIECES:
            raise Stale
        if ask.kind == "more":
            self._keep(ask, [*pieces, ask.piece])
            return self._answer(ask.id)
        reply = self._serve(Arrival(b"".join([*pieces, ask.piece]), ask.sent, ask.heard, abandoned))
        return self._give(ask, wire.pieces(reply), 0)

    def _give(self, ask: wire.Ask, pieces: list[bytes], index: int) -> bytes:
        if index + 1 < len(pieces):
            self._keep(ask, pieces)
        return self._answer(ask.id, pieces=len(pieces), piece=pieces[index])

    def _keep(self, ask: wire.Ask, pieces: list[bytes]) -> None:
        with self._lock:
            self._transfers[ask.transfer] = self._clock(), pieces

    def _refuse(self, asked: str, refusal: wire.Refusal) -> bytes:
        # Every first request is stale, and the daemon itself says when the versions differ.
        if refusal not in ("stale", "version"):
            log.warning("refused a request", reason=refusal)
        return self._answer(asked, refusal)

    def _answer(self, asked: str, refusal: wire.Refusal = "", pieces: int = 0, piece: bytes = b"") -> bytes:
        answer = wire.Answer(
            id=asked,
            worker=self._name,
            version=__version__,
            boot=self._boot,
            disk=self._disk,
            clock=self._clock(),
            refusal=refusal,
            pieces=pieces,
            piece=piece,
        )
        return msgspec.msgpack.encode(answer)
