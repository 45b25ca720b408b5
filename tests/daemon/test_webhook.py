"""A signed delivery wakes the poll of its repo, and does nothing else."""

import hmac
import json
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlencode

import pytest

from order_taker.config.settings import Webhook
from order_taker.errors import Problem
from order_taker.health import read_health
from order_taker.webhook import MAX_BODY, Listener
from tests.support.webhook import SECRET, deliver, free_port, post, turn_on
from tests.support.world import wait_for


@pytest.fixture
def heard(tmp_path):
    """A listener's port, and what it has woken."""
    (tmp_path / "secret").write_bytes(f"\ufeff  {SECRET}\r\n\n".encode())
    port, woken = free_port(), []
    settings = Webhook(port=port, secret_file=str(tmp_path / "secret"))
    with closing(Listener(settings, lambda *repo: woken.append(repo), lambda: woken.append("board"))):
        yield port, woken


def test_only_a_delivery_with_the_right_signature_is_heard(heard):
    port, woken = heard
    body = json.dumps({"repository": {"id": 7, "full_name": "acme/widgets"}}).encode()
    right = hmac.new(SECRET.encode(), body, "sha256").hexdigest()

    for wrong in (None, "", right, f"sha1={right}", f"sha256={right[:-1]}", "sha256=" + "0" * 64, "sha256=é"):
        assert post(port, body, wrong) == 401
    assert post(port, body + b" ", f"sha256={right}") == 401
    assert woken == []

    assert deliver(port, body) == deliver(port, urlencode({"payload": body}).encode()) == 204
    assert woken == [(7, "acme/widgets")] * 2


def test_a_signed_delivery_that_names_no_repo_is_accepted_and_wakes_nothing(heard):
    port, woken = heard
    # GitHub's documented example.
    example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert post(port, b"Hello, World!", example) == 204
    for body in (b"", b"[]", b'{"zen": "ping"}', b'{"repository": 1}', b"\xff", b'{"a":' + b"[" * 100_000):
        assert deliver(port, body) == 204
    assert woken == []


def test_a_delivery_about_a_card_wakes_the_board(heard):
    port, woken = heard
    assert deliver(port, json.dumps({"action": "edited", "projects_v2_item": {"id": 1}}).encode()) == 204
    assert woken == ["board"]


def test_a_body_over_the_limit_is_refused_before_its_end(heard):
    port, _ = heard
    head = "POST /webhook HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: sha256=0\r\n"
    endless = f"Transfer-Encoding: chunked\r\n\r\n{2 * MAX_BODY:x}\r\n".encode() + bytes(MAX_BODY + 1)
    for rest in (f"Content-Length: {MAX_BODY + 1}\r\n\r\n".encode(), endless):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(head.encode() + rest)
            assert connection.recv(12) == b"HTTP/1.1 413"
    assert deliver(port, bytes(MAX_BODY)) == 204


@pytest.mark.parametrize(("content", "cause"), [(None, "Cannot read"), (b" \n", "is empty"), (b"\xff\xfe", "UTF-8")])
def test_nothing_listens_without_a_secret(tmp_path, content, cause):
    if content:
        (tmp_path / "secret").write_bytes(content)
    with pytest.raises(Problem, match=cause):
        Listener(Webhook(port=free_port(), secret_file=str(tmp_path / "secret")), print, print)


def test_a_woken_repo_keeps_looking_for_a_while_and_the_others_sleep_on(make_world):
    w = make_world()
    w.add_repo("acme/gadgets")
    w.configure(poll_interval_seconds=300)
    w.start()

    def polled_within(seconds):
        w.github.requests.clear()
        end = w.now() + seconds
        while w.now() < end:
            w.skip(min(w.poller.step(), end - w.now()))
        return [request.path for request in w.github.requests if request.path.endswith("/issues")]

    polled_within(100)
    w.poller.watches["acme/widgets"].wake()
    assert polled_within(0.5) == ["/repos/acme/widgets/issues"]
    late = w.github.open_issue(w.repo, "Listed late", "", by="alice")
    assert set(polled_within(70)) == {"/repos/acme/widgets/issues"}
    assert w.thread(late).inbox

    w.poller.watches["acme/gadgets"].wake()
    assert "/repos/acme/gadgets/issues" in polled_within(70)
    assert "/repos/acme/gadgets/issues" not in polled_within(70)


def test_the_daemon_answers_what_a_delivery_points_to_and_believes_nothing_in_it(make_world):
    w = make_world()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        turn_on(w, taken.getsockname()[1])
        w.spawn("run")
        wait_for(lambda: "webhook.port" in read_health(w.paths).problems.get("webhook", ""))
    wait_for(lambda: any(repo.last_poll for repo in read_health(w.paths).repos.values()))
    port = turn_on(w)
    wait_for(lambda: not read_health(w.paths).problems)
    issue = w.github.open_issue(w.repo, "A question", "How so?", by="alice")
    forged = {"issue": {"number": issue.number}, "comment": {"body": "forged", "user": {"login": "alice"}}}
    body = json.dumps(forged | {"repository": {"id": w.repo.id, "full_name": "acme/renamed"}}).encode()

    assert deliver(port, body) == deliver(port, body) == 204

    w.github.wait_for(lambda: w.answers(issue), 60)
    [call] = w.agent.calls()
    assert "How so?" in call.prompt
    assert "forged" not in call.prompt


def test_the_daemon_imports_no_web_code():
    probe = "import sys, order_taker.daemon; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    assert "order_taker.daemon" in loaded
    assert not {"starlette", "uvicorn", "jinja2", "textual", "http.server"} & set(loaded)
