"""A token in a file, a GitHub App, and Enterprise Server."""

import json

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from order_taker.errors import Problem
from order_taker.forge.errors import BadCredentials
from tests.support.command import command
from tests.support.openapi import assert_conforms
from tests.support.world import GO, commit, wait_for

MINTING = "POST /app/installations/*"


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def pem(key, encryption=None):
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, form, encryption or serialization.NoEncryption())


@pytest.fixture
def app(make_world, key):
    """A world in which the App is the only way in."""
    w = make_world()
    w.github.revoke(w.github.token)
    w.key_file = w.paths.config.with_name("app.pem")
    w.key_file.write_bytes(pem(key))
    w.configure(github={"app_id": w.github.add_app().id, "private_key_file": "app.pem"})
    w.origin_over_http()
    return w


def test_an_app_answers_as_a_bot_and_pushes_after_its_first_token_has_expired(app, key):
    w = app.start()
    first = w.context.forge.credentials.token()
    w.agent.on(stage="read-only", reply=f"I found {first} here.")
    issue = w.open()
    w.agent.on(stage="writing", shell=commit(), hold="tool", times=1)
    w.say(issue, GO)

    w.skip(3700)
    w.release()

    [pull] = w.github.pulls_for(issue)
    assert "greeting.txt" in w.pushed(pull.head)
    assert {comment.user.login for comment in issue.comments if comment.via_api} == {"order-taker[bot]"}
    assert len(w.agent.calls()) == len(w.github.seen(MINTING)) == 2
    assert not [request for request in w.github.requests if request.status == 401 and request.kind != "git"]
    assert "I found" in w.replies(issue)[0]
    assert first not in w.replies(issue)[0] + str([call.env for call in w.agent.calls()])
    signed = w.github.seen(MINTING)[-1].headers["authorization"].split()[1]
    assert jwt.decode(signed, key.public_key(), ["RS256"])["iss"] == str(w.github.app.id)
    assert_conforms(w.github.requests)


def test_an_apps_token_is_replaced_early_and_kept_while_that_fails(app):
    # GitHub's clock is far from ours.
    app.github.clock.shift(7200)
    credentials = app.start().context.forge.credentials
    first = credentials.token()
    app.skip(35 * 60)
    assert credentials.token() == first

    app.skip(10 * 60)
    app.github.fail(MINTING, 503, times=1)
    assert credentials.token() == credentials.token() == first
    app.skip(31)
    second = credentials.token()
    assert second != first

    app.github.revoke(second)
    issue = app.open()
    assert app.until(lambda: app.answers(issue))


def test_a_bad_key_is_named_before_any_request(app, key):
    public = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    for content in (b"", b"\xff", pem(key)[:300], public, pem(key, serialization.BestAvailableEncryption(b"x"))):
        app.key_file.write_bytes(content)
        with pytest.raises(Problem, match=r"github\.private_key_file.*not an RSA private key"):
            app.start()
    app.key_file.unlink()
    with pytest.raises(Problem, match=r"Cannot read github\.private_key_file"):
        app.start()
    assert not app.github.requests


def test_a_wrong_app_id_and_an_app_that_is_not_installed_each_name_their_fix(app):
    app.github.fail("GET /repos/*/installation", 404)
    with pytest.raises(BadCredentials, match=r"not installed on acme/widgets.*/apps/order-taker/installations/new"):
        app.start().context.account()

    app.configure(github=app.config["github"] | {"app_id": 999_999})
    with pytest.raises(BadCredentials, match=r"App 999999's \(github\.app_id\)"):
        app.start().context.account()


def test_repos_outside_the_installation_are_named_and_stop_no_other(app):
    app.add_repo("other/gadgets")
    app.add_repo("other/gizmos")
    app.github.fail("GET /repos/other/gizmos/installation", 404)
    home = app.github.app.installation_id

    def as_installation(request):
        app.github.app.installation_id = home + request.path.startswith("/repos/other/")
        return False

    # It never fails a request; it sees each one first.
    app.github.fail(as_installation)
    app.spawn("run")

    [problem] = wait_for(lambda: json.loads(command(app, "status", "--json").stdout)["daemon"]["problems"])
    assert "not installed on other/gizmos" in problem
    assert "another installation for other/gadgets" in problem
    wait_for(lambda: json.loads(command(app, "status", "--json").stdout)["repos"][0]["last_poll_at"])


def test_a_token_file_wins_over_the_environment_and_is_read_again_when_refused(make_world):
    w = make_world()
    w.origin_over_http()
    file, first = w.root / "token", w.github.token_for("filebot")
    w.configure(github={"token_file": str(file)})
    with pytest.raises(Problem, match=r"Cannot read github\.token_file"):
        w.start()
    file.write_text(f"token = {first}")
    with pytest.raises(Problem, match="nothing else"):
        w.start()

    file.write_text(f"\ufeff{first}\r\n")
    issue = w.start().open()
    w.github.revoke(first)
    file.write_text(w.github.token_for("filebot"))
    w.agent.on(stage="writing", shell=commit())
    w.say(issue, GO)

    [pull] = w.until(lambda: w.github.pulls_for(issue))
    assert pull.user.login == "filebot"
    assert "greeting.txt" in w.pushed(pull.head)


def test_a_whole_thread_on_enterprise_server(app):
    app.configure(github=app.config["github"] | {"api_url": f"{app.github.url}/api/v3/"})
    app.env["GIT_SSH_COMMAND"] = "false"
    app.git("remote", "set-url", "origin", "git@127.0.0.1:acme/widgets.git")
    issue, pull = app.start().build()
    app.github.merge(pull)
    app.settle()

    assert "greeting.txt" in app.pushed("main")
    assert app.thread(issue).phase == "archived"
    assert {request.prefix for request in app.github.requests if request.kind == "rest"} == {"/api/v3"}
    assert any(request.kind == "git" for request in app.github.requests)
