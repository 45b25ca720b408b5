"""The host that is a worker, as the daemon and the faces ask it."""

import math
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import msgspec

from order_taker import __version__
from order_taker.fleet import wire
from order_taker.fleet.requests import Describe
from order_taker.host import api

# The first request after a worker's start is always stale, and one of several at once for a thread may be.
MAX_TRIES = 8
# After another has answered to a worker's name, nothing is asked of either until only one has answered for this long.
DOUBT_SECONDS = 20


class _Stale(Exception):
    pass


class RemoteHost:
    def __init__(self, name: str, call: Callable[[str, bytes], Future[bytes]], secrets: Callable[[], list[str]]):
        self._name, self._call, self._secrets = name, call, secrets
        # The worker's start, and how far its clock is ahead of ours.
        self._boot: tuple[str, float] = "", 0
        self._earlier_boots: set[str] = set()
        self._disk = ""
        self._doubt: tuple[float, str] = -math.inf, ""
        self._heard: tuple[str, float] = "", 0
        # With the start that each is for.
        self._calls: dict[Future[bytes], str] = {}

    def ask(self, request: api.Request[api.Reply], patience: float | None = None) -> api.Reply:
        """`patience` is for each piece."""
        pieces = wire.pieces(wire.encode_request(request, self._secrets()))
        for _ in range(MAX_TRIES):
            if not isinstance(request, Describe):
                self._heed_doubt()
            try:
                reply = self._transfer(pieces, patience)
            except _Stale:
                continue
            self._heed_doubt()
            return wire.decode_reply(request, reply)
        raise api.Away(f"{self._name} keeps finding requests stale. Check the network, and that machine's load.")

    def vouch(self) -> None:
        """The daemon has just learnt that it is up, and will not move a thread off it at once. So it may push."""
        boot, ahead = self._boot
        self._heard = boot, time.monotonic() + ahead

    def give_up(self, but_for: str | None = None) -> None:
        """End the waits for it, except those for this start of it."""
        for call, boot in self._calls.copy().items():
            if but_for is None or boot not in ("", but_for):
                call.cancel()

    def _transfer(self, pieces: list[bytes], patience: float | None) -> bytes:
        transfer = uuid.uuid4().hex
        for index, piece in enumerate(pieces):
            kind = "last" if index == len(pieces) - 1 else "more"
            first = self._exchange(patience, kind=kind, transfer=transfer, index=index, piece=piece)
        rest = (self._exchange(patience, kind="next", transfer=transfer, index=n) for n in range(1, first.pieces))
        return b"".join(answer.piece for answer in (first, *rest))

    def _exchange(self, patience: float | None, **part: Any) -> wire.Answer:
        name, (boot, ahead), (heard_of, heard) = self._name, self._boot, self._heard
        part |= {"sent": time.monotonic() + ahead, "heard": heard if heard_of == boot else 0}
        ask = wire.Ask(id=uuid.uuid4().hex, to=name, protocol=wire.protocol(), boot=boot, **part)
        self._calls[call := self._call(name, msgspec.msgpack.encode(ask))] = boot
        try:
            answer = msgspec.msgpack.decode(call.result(patience), type=wire.Answer)
        except (CancelledError, TimeoutError):
            raise api.Away(f"{name} has stopped answering. Check that machine, Temporal and the network.") from None
        except msgspec.DecodeError:
            answer = None
        finally:
            call.cancel()
            del self._calls[call]
        if not answer or (answer.id, answer.worker) != (ask.id, name):
            raise api.Away(f"An answer for {name} was not its answer. Check who else can reach Temporal.")
        self._learn(answer, boot)
        if answer.refusal == "stale":
            raise _Stale
        if answer.refusal == "version":
            builds = " They are different builds of it." * (answer.version == __version__)
            raise api.Away(
                f"{name} runs order_taker {answer.version} and this machine {__version__}, which cannot talk.{builds} "
                "Install the same on both, and restart them."
            )
        if answer.refusal:
            raise api.Away(f"{name} refused a request as {answer.refusal}. Check who else can reach Temporal.")
        return answer

    def _learn(self, answer: wire.Answer, asked_of: str) -> None:
        name, before, is_back = self._name, self._boot[0], answer.boot in self._earlier_boots
        if is_back and answer.boot == asked_of:
            return  # Its last word before the restart has come late.
        is_new = self._disk not in ("", answer.disk)
        if is_back or is_new:
            both = f"Two workers are named {name}. Stop one, or give it another name."
            new = f"A new worker answers as {name}. It is used once the old one has been silent for {DOUBT_SECONDS} s."
            self._doubt = time.monotonic() + DOUBT_SECONDS, both if is_back else new
        self._boot, self._disk = (answer.boot, answer.clock - time.monotonic()), answer.disk
        if before and before != answer.boot:
            self._earlier_boots = {*self._earlier_boots, before} - {answer.boot}
            self.give_up(but_for=answer.boot)
        if is_back or is_new:
            self._heed_doubt()

    def _heed_doubt(self) -> None:
        until, cause = self._doubt
        if time.monotonic() < until:
            raise api.Away(cause)
