"""One state directory serves one GitHub."""

import sqlite3
from contextlib import closing

import pytest

from order_taker.config import GitHub
from order_taker.daemon import Daemon, open_context
from order_taker.demo.standin import StandIn
from order_taker.errors import Problem
from order_taker.forge.errors import OutOfReach
from order_taker.forges import require_server
from order_taker.github.credentials import api_url, server_url
from order_taker.poller.identity import pin_authors
from tests.support.command import command

REFUSAL = "belongs to .*set github.api_url to .*XDG_STATE_HOME"


def spelled(url):
    return api_url(GitHub(api_url=url), {})


@pytest.fixture
def other():
    """A server on which a stranger has the id that is alice's on a world's."""
    with StandIn() as server:
        server.account("mallory")
        yield server


def point_at(w, server):
    w.env |= {"GITHUB_API_URL": server.url, "GH_TOKEN": server.token}


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("https://api.github.com", "HTTPS://API.GitHub.com.:443//"),
        ("https://ghe.example/api/v3", "https://GHE.example:443//API/v3/"),
        ("https://ghe.example/api/v3", "http://ghe.example:80/api/v3"),
        ("https://ghe.example/api/v3", "https://api.ghe.example"),
        ("http://[::1]:8080/api/v3", "http://[::1]:8080"),
    ],
)
def test_a_respelling_is_the_same_server(one, another, tmp_path):
    require_server(spelled(one), spelled(another), tmp_path)
    assert server_url(spelled(one)).partition(":")[2] == server_url(spelled(another)).partition(":")[2]


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("https://api.github.com", "https://ghe.example/api/v3"),
        ("https://api.a.ghe.com", "https://api.b.ghe.com"),
        ("https://ghe.example/api/v3", "https://ghe.example:8443/api/v3"),
        ("https://ghe.example/api/v3", "https://api.ghe.example/api/v3"),
        ("https://gateway.example/a/api/v3", "https://gateway.example/b/api/v3"),
    ],
)
def test_another_host_port_or_path_is_another_server(one, another, tmp_path):
    with pytest.raises(Problem, match=REFUSAL):
        require_server(spelled(one), spelled(another), tmp_path)


@pytest.mark.parametrize("url", ["https://host:port", "https://host:99999", "https://[::1", "https://me@host"])
def test_an_address_that_is_none_is_named(url):
    with pytest.raises(Problem, match="to a URL like"):
        spelled(url)


def test_a_stranger_with_an_authors_id_on_another_server_is_never_heard(w, other):
    assert other.account("mallory").id == w.store.machine().pins["alice"]
    point_at(w, other)
    with pytest.raises(Problem, match=REFUSAL):
        w.start()
    assert other.requests == []

    point_at(w, w.github)
    w.env["GITHUB_API_URL"] = f"{w.github.url.upper()}/api/v3/"
    assert w.start().replies(w.open())


@pytest.mark.slow
def test_every_command_that_would_ask_github_refuses_another_server(w, other):
    w.build()
    w.stop()
    point_at(w, other)
    before = w.store.position()
    for words in (["take", "widgets#1"], ["publish", "widgets#1"], ["cleanup", "widgets#1"]):
        done = command(w, *words)
        assert (done.status, f"belongs to {w.github.url}" in done.stderr) == (1, True), done
    done = w.run("run")
    assert (done.returncode, f"belongs to {w.github.url}" in done.stderr) == (1, True)
    assert (other.requests, w.store.position()) == ([], before)
    assert command(w, "status").status == 0
    assert "XDG_STATE_HOME" in command(w, "doctor").stdout


def test_a_running_daemon_keeps_its_server_when_the_config_names_another(w, other):
    daemon, good = Daemon(w.context), w.context.config
    w.configure(github={"api_url": other.url})
    w.context.config = good
    daemon._reload()
    assert "belongs to" in w.context.health.problems["config"]
    assert (w.context.config, w.context.forge.api_url, other.requests) == (good, w.github.url, [])


def test_a_store_with_no_server_takes_the_first_that_answers(w, other):
    w.stop()
    with closing(sqlite3.connect(w.paths.store)) as db, db:
        assert db.execute("DELETE FROM events WHERE tag = 'server_recorded'").rowcount == 1
    down = other.fail("*", 503)
    point_at(w, other)
    assert w.start().store.machine().server == ""
    early = open_context(w.paths, dict(w.env))

    point_at(w, w.github)
    assert w.start().store.machine().server == w.github.url
    down.clear()
    with closing(early.store), pytest.raises(OutOfReach, match=REFUSAL):
        pin_authors(early)
