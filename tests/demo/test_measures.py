"""Each row of `demo --on`'s table says no, or that it cannot tell, on a GitHub that behaves otherwise."""

import pytest

from order_taker import config
from order_taker.demo.standin import StandIn, api
from order_taker.forge import measures as waits
from order_taker.forge.limits import Limits
from order_taker.github import measures
from order_taker.github.client import Client
from order_taker.github.credentials import Token
from order_taker.github.reads import Reader, account
from tests.support.newcomer import before_each_request


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE", 0.2)
    monkeypatch.setattr(waits, "PAUSE", 0.01)
    with StandIn("alice") as made:
        yield made


@pytest.fixture
def comment(github, tmp_path):
    repo = github.add_repo("acme/widgets", tmp_path / "origin.git")
    return github.comment(github.open_issue(repo, "An issue"), "A comment")


@pytest.fixture
def reader(github, comment):
    return Reader(Client(github.url, Token(config.GitHub(), {"GH_TOKEN": github.token}), Limits()), "acme/widgets")


def test_a_304_is_free(reader):
    assert measures.free_304(reader) == (True, "5 answers of 304 spent 0 of the quota.")


@pytest.mark.parametrize(("every", "rounds", "holds"), [(1, 3, False), (5, 3, None), (1, 1, True)])
def test_quota_spent_during_the_304s_counts_against_them_only_if_it_always_is(github, reader, every, rounds, holds):
    def spend(request):
        count = len(github.seen(lambda one: one.status == 304))
        if request.headers.get("if-none-match") and count < rounds * measures.REREADS and count % every == 0:
            github.access.quota(github.user).used += 1

    before_each_request(github, spend)

    assert measures.free_304(reader).holds is holds


def test_a_server_with_no_quota_does_not_say_whether_a_304_is_free(reader, monkeypatch):
    monkeypatch.setattr(api, "describe_limits", lambda *_: None)

    assert measures.free_304(reader).holds is None


def test_a_server_that_never_answers_304(github, reader):
    before_each_request(github, lambda request: request.headers.pop("if-none-match", None))

    seen = measures.free_304(reader)

    assert seen.holds is False and "never answered 304" in seen.text


@pytest.mark.parametrize(("within", "holds"), [(60, True), (0, False)])
def test_a_comment_that_is_listed_late_is_timed(github, reader, comment, monkeypatch, within, holds):
    monkeypatch.setattr(waits, "PATIENCE", 60)
    monkeypatch.setattr(measures, "LISTED_WITHIN", within)
    github.hide(comment)
    before_each_request(github, lambda _: len(github.seen()) == 2 and github.reveal(comment))

    seen = measures.listing(reader, comment.id)

    assert seen.holds is holds and "at read 3" in seen.text


def test_a_comment_that_is_never_listed(github, reader, comment):
    github.hide(comment)

    seen = measures.listing(reader, comment.id)

    assert seen.holds is False and "still not listed" in seen.text


def test_an_outage_is_not_taken_for_a_late_comment(github, reader, comment, monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE", 60)
    monkeypatch.setattr(measures, "LISTED_WITHIN", 0)
    github.fail(times=2)

    assert measures.listing(reader, comment.id).holds is None


@pytest.mark.parametrize(
    ("by", "holds", "text"), [("alice", True, "named alice"), ("bob", False, "named bob"), (None, False, "no edit")]
)
def test_the_editor_must_be_the_one_who_edited(github, reader, comment, by, holds, text):
    if by:
        github.edit(comment, "Edited", by=by)

    seen = measures.editor(reader, reader.comments(1)[0], account(reader.client))

    assert seen.holds is holds and text in seen.text


def test_a_token_that_graphql_refuses_names_no_editor(github, reader):
    github.fail("POST /graphql", 403, message="Resource not accessible by personal access token")

    seen = measures.editor(reader, reader.comments(1)[0], account(reader.client))

    assert seen.holds is False and "not accessible" in seen.text


def test_the_hint_works_if_it_shows_the_issue_and_then_stands_still(reader, comment):
    assert measures.hint(reader, comment.issue.number).holds is True


@pytest.mark.parametrize(("status", "holds"), [(404, False), (502, None)])
def test_a_hint_that_is_refused_does_not_work_and_one_that_fails_says_nothing(github, reader, comment, status, holds):
    github.fail("GET /issues", status)
    seen = measures.hint(reader, comment.issue.number)
    assert seen.holds is holds
    assert str(status) in seen.text


def test_a_hint_that_leaves_the_issue_out_does_not_work(reader, comment, monkeypatch):
    monkeypatch.setattr(measures, "HINT_GRACE", 0.05)
    comment.issue.hidden = True
    assert measures.hint(reader, comment.issue.number).holds is False


def test_a_hint_that_never_stands_still_may_only_be_busy(github, reader, comment):
    before_each_request(github, lambda _: github.comment(comment.issue, "More."))
    assert measures.hint(reader, comment.issue.number).holds is None
