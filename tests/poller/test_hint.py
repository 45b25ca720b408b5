"""One list across repos wakes their polls. Whatever it does, nothing is lost."""

import json
import threading
from collections import Counter

import pytest

from order_taker.demo.standin import api
from order_taker.demo.standin.wire import Response
from order_taker.forge import client
from order_taker.github import recent
from order_taker.poller import Poller, hint
from tests.support.app import as_an_app
from tests.support.board import with_a_board
from tests.support.polling import accepted
from tests.support.world import wait_for

HINT, OWN = "GET /issues", "GET /repos/acme/widgets/issues"


def run(w, seconds):
    """Returns with the requests of just these seconds."""
    w.github.requests.clear()
    end = w.now() + seconds
    while w.now() < end:
        w.skip(min(w.poller.step(), max(0, end - w.now())))


def count(w, when):
    return len(w.github.seen(when))


def file(w, repo=None):
    return w.github.open_issue(repo or w.repo, "A question", "Hello.")


@pytest.fixture
def w(make_world):
    """Two quiet repos at the default pace, just after a sweep."""
    w = make_world()
    w.other = w.github.add_repo("acme/gadgets", w.repo.path)
    w.configure(poll_interval_seconds=5, repos=w.config["repos"] | {"acme/gadgets": {"path": str(w.clone)}})
    w.start()
    run(w, 3)
    return w


@pytest.fixture
def distort(monkeypatch):
    """Passes each true page of the hint through a function."""

    def install(change):
        conditional = api._conditional

        def distorted(request, grant, response):
            page = Response.of(change(json.loads(response.body))) if request.path == "/issues" else response
            return conditional(request, grant, page)

        monkeypatch.setattr(api, "_conditional", distorted)

    return install


def test_a_quiet_repo_is_only_swept_and_every_fifth_sweep_reads_the_other_lists(w):
    run(w, 300)
    paths = Counter(request.path.removeprefix("/repos/acme/widgets") for request in w.github.seen("*/widgets*"))
    assert paths == {"/issues": 5, "/issues/comments": 1, "/pulls": 1, "/pulls/comments": 1}
    assert not any(request.charged for request in w.github.requests)


def test_the_hint_wakes_only_the_repo_that_changed(w):
    issue = file(w)
    run(w, 3)
    assert accepted(w, issue) == ["Hello."]
    assert not count(w, "*/gadgets*")
    run(w, 70)
    assert not w.context.health.hint


def test_a_repo_that_the_hint_omits_is_heard_and_goes_back_to_the_usual_pace(w, distort):
    distort(lambda page: [one for one in page if one["repository"]["id"] != w.repo.id])
    issue = file(w)
    run(w, 63)
    assert accepted(w, issue) == ["Hello."]
    assert "Polling acme/widgets separately" in w.context.health.hint

    w.skip(3600)
    run(w, 20)
    run(w, 30)
    assert count(w, OWN) >= 5
    assert not count(w, "*/gadgets/issues")


def test_a_hint_that_lags_loses_nothing_and_is_found_out(w, distort):
    until = w.now() + 30
    distort(lambda page: page if w.now() > until else [])
    issue = file(w)
    run(w, 35)
    assert accepted(w, issue) == ["Hello."]
    assert "acme/widgets" in w.context.health.hint


@pytest.mark.parametrize(
    "lie",
    [
        lambda w, page: [one | {"repository": {"id": w.other.id}} for one in page],
        lambda w, page: [one | {"updated_at": "2001-01-01T00:00:00Z"} for one in page],
        lambda w, page: [{"id": "nonsense"}, None],
        lambda w, page: {"message": "not a list"},
    ],
    ids=["another repo", "an old date", "malformed items", "no list"],
)
def test_a_hint_that_lies_loses_nothing_and_invents_nothing(w, distort, lie):
    distort(lambda page: lie(w, page))
    issue = file(w)
    w.github.comment(issue, "And more.")
    run(w, 63)
    assert accepted(w, issue) == ["Hello.", "And more."]
    assert not w.store.threads(w.other.id)
    assert "separately" in w.context.health.hint


def test_a_repos_own_list_may_lag_behind_the_hint(w, monkeypatch):
    issue = file(w)
    changes = recent.changes
    monkeypatch.setattr(recent, "changes", lambda response: (setattr(issue, "hidden", True), changes(response))[1])
    run(w, 3)
    monkeypatch.setattr(recent, "changes", changes)
    run(w, 10)
    assert not accepted(w, issue)
    w.github.fail(HINT, 304)
    issue.hidden = False
    run(w, 6)
    assert accepted(w, issue) == ["Hello."]


def test_a_change_that_is_pushed_off_the_page_is_heard_at_once(w):
    busy = w.github.add_repo("acme/unwatched", w.repo.path)
    issue = file(w)
    for _ in range(recent.HINT_SIZE):
        file(w, busy)
    run(w, 6)
    assert accepted(w, issue) == ["Hello."]
    run(w, 20)
    assert not w.context.health.hint


@pytest.mark.parametrize(("status", "most"), [(404, 1), (502, 6)])
def test_while_the_hint_fails_each_repo_is_polled_as_usual(w, status, most):
    fault = w.github.fail(HINT, status)
    run(w, 32)
    assert count(w, OWN) >= 6
    assert count(w, HINT) <= most
    assert f"GitHub answered {status}" in w.context.health.hint

    fault.clear()
    w.skip(3600)
    run(w, 10)
    run(w, 30)
    assert (count(w, OWN), w.context.health.hint) == (0, "")


def test_a_slow_hint_is_not_waited_for(w, distort):
    distort(lambda page: w.skip(hint.HINT_SLOW_SECONDS + 1) or page)
    run(w, 60)
    assert count(w, OWN) >= 8
    assert "is slow" in w.context.health.hint


def test_a_hint_that_hangs_keeps_no_repo_waiting_for_its_sweep(w, monkeypatch):
    poller, over = Poller(w.context, w.spawn_worker), threading.Event()
    watch = wait_for(lambda: (poller.step(), poller.watches["acme/widgets"])[1])
    wait_for(lambda: (poller.step(), w.skip(0.1), watch.planned > w.now() + 30)[2])
    exchange = client.Transport._exchange

    def hang(self, method, path, *rest):
        if path == recent.URL:
            over.wait()
        return exchange(self, method, path, *rest)

    monkeypatch.setattr(client.Transport, "_exchange", hang)
    try:
        w.skip(7)
        issue, sweep = file(w), watch.planned
        wait_for(lambda: (poller.step(), accepted(w, issue))[1])
        assert w.now() < sweep
    finally:
        over.set()


def test_a_hint_that_always_changes_stops_at_its_budget(w, distort, monkeypatch):
    monkeypatch.setattr(hint, "BUDGET", 10)
    distort(lambda page: [{"id": 1, "repository": {"id": 0}, "updated_at": "2001-01-01T00:00:00Z", "noise": w.now()}])
    w.start()
    run(w, 30)
    issue = file(w)
    run(w, 6)
    assert (count(w, HINT), accepted(w, issue)) == (0, ["Hello."])
    assert "spent its 10 requests" in w.context.health.hint

    w.skip(3600)
    run(w, 40)
    assert count(w, HINT) == 10


def test_an_app_never_asks(make_world):
    w = make_world()
    as_an_app(w)
    w.configure(poll_interval_seconds=5)
    w.start()
    run(w, 31)
    assert (count(w, HINT), count(w, OWN), w.context.health.hint) == (0, 6, "")


def test_a_long_interval_holds_for_the_hint_too(w):
    w.configure(poll_interval_seconds=20)
    run(w, 5)
    run(w, 120)
    assert (count(w, HINT), count(w, OWN)) == (6, 2)


def test_a_thread_that_moves_with_no_word_on_github_does_not_wait_for_a_sweep(w):
    issue = file(w)
    run(w, 3)
    w.skip(1000)
    run(w, 20)
    run(w, 10)
    assert not count(w, OWN)
    w.store.append(w.key(issue), w.events(issue)[-1:])
    run(w, 1)
    assert count(w, OWN)


def test_a_webhook_wakes_the_board_for_a_minute(make_world):
    w = with_a_board(make_world())
    w.configure(poll_interval_seconds=300)
    w.start()
    w.skip(1000)
    run(w, 5)
    w.poller.board.wake()
    run(w, 1)
    assert count(w, "GET */items") == 1
    run(w, 70)
    assert count(w, "GET */items") >= 15
    run(w, 70)
    assert not count(w, "GET */items")


def test_a_moment_of_refusals_does_not_turn_it_off_for_the_hour(w):
    fault = w.github.fail(HINT, 403)
    run(w, 4)
    fault.clear()
    run(w, 60)
    assert not w.context.health.hint


@pytest.mark.parametrize("seconds", [21, 22, 23, 24, 25])
def test_an_issue_from_just_before_it_recovers_waits_for_no_sweep(w, seconds):
    fault = w.github.fail(HINT, 502)
    run(w, seconds)
    issue = file(w)
    fault.clear()
    w.skip(1.5)
    w.poller._hint.hurry()
    run(w, 6)
    assert (bool(accepted(w, issue)), w.context.health.hint) == (True, "")


def test_with_the_quota_spent_it_does_not_claim_that_repos_are_polled(w):
    w.github.exhaust(600)
    file(w)
    run(w, 10)
    assert "polling waits until" in w.context.health.hint
    run(w, 700)
    assert not w.context.health.hint
