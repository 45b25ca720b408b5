"""What a worker lets in, and which answers the daemon believes. The two are joined with no server between them."""

import asyncio
import os
import threading
import time
from concurrent.futures import Future
from contextlib import nullcontext

import msgspec
import pytest
from msgspec.structs import replace
from temporalio.api.common.v1 import Payload

from order_taker.core.values import AgentFile, Key, Picture
from order_taker.fleet import wire
from order_taker.fleet.engine import Codec
from order_taker.fleet.remote import DOUBT_SECONDS, RemoteHost
from order_taker.fleet.requests import Describe
from order_taker.fleet.sealing import Seal
from order_taker.host import api
from order_taker.worker.door import FRESH_SECONDS, Door

TOKEN = "a-token-of-no-known-shape"
SCOPE = api.Scope(Key(1, 1), "acme/widgets", "", "acme/widgets", None)


class Line:
    """A worker whose every reply is `reply`. Its clock is years from the daemon's."""

    def __init__(self, name="mini"):
        self.skipped, self.reply, self.served, self.sent = 0, "done", [], []
        self.door = self.started(name)
        self.through = self.deliver
        self.host = RemoteHost("mini", self._call, lambda: [TOKEN])

    def started(self, name="mini", disk="disk"):
        return Door(name, disk, lambda: 1e9 + time.monotonic() + self.skipped, self._serve)

    def _serve(self, arrival):
        self.served.append(wire.decode_request(arrival.content))
        return wire.encode_reply(self.reply, [])

    def _call(self, _, request):
        self.sent.append(request)
        answered = Future()
        answered.set_result(self.through(request))
        return answered

    def deliver(self, request):
        return self.door.answer(request, threading.Event())

    def refusal(self, request):
        before = len(self.served)
        answer = msgspec.msgpack.decode(self.deliver(request), type=wire.Answer)
        assert len(self.served) == before
        return answer.refusal

    def changed(self, **fields):
        """The last request, as a new one."""
        ask = msgspec.msgpack.decode(self.sent[-1], type=wire.Ask)
        return msgspec.msgpack.encode(replace(ask, id="new", **fields))


@pytest.fixture
def line():
    made = Line()
    assert (made.host.ask(api.Redact("text")), made.served) == ("done", [api.Redact("text")])
    return made


def test_a_request_that_is_unsealed_altered_or_sealed_with_another_key_is_refused(line):
    ours, theirs = Codec(Seal(b"ours" * 8)), Codec(Seal(b"mine" * 8))
    plain = Payload(metadata={"encoding": b"binary/plain"}, data=line.changed())
    [sealed], [foreign] = (asyncio.run(codec.encode([plain])) for codec in (ours, theirs))
    altered = Payload(metadata=sealed.metadata, data=sealed.data[:-1] + bytes([sealed.data[-1] ^ 1]))
    labelled = Payload(metadata=sealed.metadata, data=plain.data)

    opened, *others = asyncio.run(ours.decode([sealed, plain, foreign, altered, labelled, Payload()]))

    assert opened == plain
    assert [line.refusal(one.data) for one in others] == ["unsealed"] * 5


def test_a_request_for_another_worker_is_refused(line):
    assert line.refusal(line.changed(to="tower")) == "misdirected"


def test_a_request_is_served_once_however_often_or_late_it_is_replayed(line):
    request = line.sent[-1]
    assert line.refusal(request) == "replayed"
    line.skipped += FRESH_SECONDS
    assert line.refusal(request) == "stale"

    line.host.ask(api.Redact("again"))
    line.door = line.started()
    assert line.refusal(line.sent[-1]) == "stale"


def test_a_request_that_waited_too_long_is_refused_and_one_that_is_still_wanted_is_sent_again(line):
    queued = line.changed()
    line.skipped += FRESH_SECONDS

    assert line.refusal(queued) == "stale"
    assert (line.host.ask(api.Redact("later")), len(line.served)) == ("done", 2)


def test_an_answer_cannot_pass_for_a_request_nor_for_another_requests_answer(line):
    earlier = line.deliver(line.changed())
    assert line.refusal(earlier) == "unsealed"

    tower = line.started("tower")
    for forged in (lambda _: earlier, lambda one: one, lambda _: b"", lambda one: tower.answer(one, None)):
        line.through = forged
        with pytest.raises(api.Away, match="was not its answer"):
            line.host.ask(api.Redact("text"))


def test_versions_that_cannot_talk_say_so(line):
    def older(request):
        ask = replace(msgspec.msgpack.decode(request, type=wire.Ask), protocol="another")
        answer = msgspec.msgpack.decode(line.deliver(msgspec.msgpack.encode(ask)), type=wire.Answer)
        return msgspec.msgpack.encode(replace(answer, version="0.9"))

    line.through = older

    with pytest.raises(api.Away, match=r"mini runs order_taker 0\.9 and this machine .*, which cannot talk"):
        line.host.ask(api.Redact("text"))
    assert len(line.served) == 1


def later(monkeypatch, seconds):
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: real() + seconds)


def test_a_restart_goes_unnoticed_and_two_workers_of_one_name_do_not(line, monkeypatch):
    first, line.door = line.door, line.started()
    assert line.host.ask(api.Redact("text")) == "done"

    line.door, line.served = first, []
    for _ in range(3):
        with pytest.raises(api.Away, match="Two workers are named mini"):
            line.host.ask(api.Redact("text"))
    assert line.served == []
    later(monkeypatch, DOUBT_SECONDS)
    assert line.host.ask(api.Redact("text")) == "done"


@pytest.mark.parametrize("is_alone", [True, False])
def test_another_machine_is_given_nothing_until_it_has_had_the_name_to_itself(line, monkeypatch, is_alone):
    first, line.door, line.served = line.door, line.started(disk="another"), []
    for _ in range(2):
        with pytest.raises(api.Away, match="A new worker answers as mini"):
            line.host.ask(api.Redact("text"))
    later(monkeypatch, DOUBT_SECONDS - 5)
    line.door = line.door if is_alone else first
    with pytest.raises(api.Away):
        line.host.ask(Describe())
    later(monkeypatch, 5)

    with nullcontext() if is_alone else pytest.raises(api.Away, match="Two workers are named mini"):
        line.host.ask(api.Redact("text"))
    assert (api.Redact("text") in line.served) == is_alone


def test_long_requests_and_replies_go_in_bounded_pieces_and_hold_no_token(line):
    picture, answers = Picture(".png", os.urandom(3_000_000)), []
    file = AgentFile("log.txt", f"It was {TOKEN}.\nghp_{'a' * 36}".encode())
    line.through = lambda request: answers.append(line.deliver(request)) or answers[-1]
    line.reply = None
    line.host.ask(api.SteerTurn(SCOPE, "run", "claude", (), f"Use {TOKEN}.\nsk-ant-{'b' * 30}", (picture,), (file,)))
    served = line.served[-1]
    assert (served.images, served.prompt, served.files[0].data) == (
        (picture,),
        "Use [redacted].\n[redacted]",
        b"It was [redacted].\n[redacted]",
    )

    line.reply = "é" * 3_000_000
    assert line.host.ask(api.Redact("")) == line.reply
    assert max(map(len, line.sent + answers)) < 512 * 1024


@pytest.mark.parametrize("kind", [api.Failed, api.NoBase, api.PushInDoubt, api.CommitLost, api.Cancelled, api.Busy])
def test_a_failure_keeps_its_kind(line, kind):
    line.reply = kind("Why.")

    with pytest.raises(kind, match="Why") as raised:
        line.host.ask(api.Redact("text"))
    assert raised.type is kind
