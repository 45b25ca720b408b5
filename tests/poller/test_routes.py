"""One route that fails or hangs holds up no other, costs little, and is named."""

import threading

import pytest

from order_taker.core import events as e
from order_taker.forge import client
from order_taker.forge.errors import Outage
from order_taker.poller import Poller
from tests.support.polling import accepted, idle, listen
from tests.support.world import wait_for

ROOT = "GET /repos/acme/widgets"


def trouble(w):
    return w.context.health.repos["acme/widgets"].summary


def file(w, text="Hello.", repo=None):
    return w.github.open_issue(repo or w.repo, "A question", text)


@pytest.mark.parametrize("status", [502, 403, None])
@pytest.mark.parametrize(
    ("path", "name"),
    [("/pulls/comments", "inline comments"), ("/pulls", "pull requests"), ("/issues", "list of issues")],
)
def test_a_list_that_keeps_failing_is_named_and_the_others_are_heard(w, path, name, status):
    issue = file(w)
    listen(w)
    fault = w.github.fail(ROOT + path, status)
    listen(w, 3)
    w.github.comment(issue, "Still there?")
    listen(w)
    assert accepted(w, issue) == ["Hello.", "Still there?"]
    assert name in trouble(w)

    fault.clear()
    w.skip(300)
    listen(w)
    assert not trouble(w)


def test_what_a_failing_list_held_back_is_heard_when_it_answers_again(w):
    issue = file(w)
    listen(w)
    fault = w.github.fail(f"{ROOT}/issues/comments", 502)
    w.github.comment(issue, "Held back.")
    other = file(w)
    listen(w, 3)
    w.skip(3600)
    listen(w)
    assert (accepted(w, issue), accepted(w, other)) == (["Hello."], ["Hello."])

    fault.clear()
    w.skip(30)
    listen(w)
    assert accepted(w, issue) == ["Hello.", "Held back."]


def test_a_repo_whose_own_route_fails_is_still_heard(w):
    w.github.fail(ROOT, 502)
    issue = file(w)
    listen(w)

    assert accepted(w, issue) == ["Hello."]
    assert "the repo itself" in trouble(w)


@pytest.fixture
def unreadable(make_world):
    """An issue from before the first poll, whose comments cannot be listed."""
    w = make_world()
    w.configure(poll_interval_seconds=5)
    old = file(w, "From before.")
    w.start()
    return w, old, w.github.fail(f"{ROOT}/issues/{old.number}/comments", 502)


def test_a_thread_that_cannot_be_read_costs_little_and_is_heard_in_order_after_a_restart(unreadable):
    w, old, fault = unreadable
    w.github.comment(old, "One.")
    idle(w, 60)
    w.github.comment(old, "Two.")
    listen(w)
    w.github.requests.clear()
    idle(w, 120)
    assert 0 < sum(request.charged for request in w.github.requests) * 30 < 400
    assert f"#{old.number}. GitHub answered 502" in trouble(w)

    fault.clear()
    w.start()
    assert accepted(w, old) == ["One.", "Two."]


def test_a_comment_that_is_deleted_or_edited_while_it_waits_is_taken_as_it_is_now(unreadable):
    w, old, fault = unreadable
    gone, changed = w.github.comment(old, "Never mind."), w.github.comment(old, "Frist.")
    listen(w)
    w.github.delete(gone)
    w.github.edit(changed, "First.")
    fault.clear()
    w.skip(30)
    listen(w, 7)

    assert accepted(w, old) == ["First."]


def test_losing_access_for_a_while_declines_no_comment(unreadable):
    w, old, fault = unreadable
    w.github.comment(old, "One.")
    listen(w)
    fault.clear()
    w.github.fail("GET /repos/*", 403, seconds=120, message="Your IP address is not permitted")
    idle(w, 60)
    assert "not permitted" in trouble(w)
    idle(w, 100)

    assert accepted(w, old) == ["One."]


def test_after_a_timeout_a_list_is_asked_for_in_smaller_pages(w):
    issue = file(w)
    listen(w)
    w.github.fail(lambda request: request.path.endswith("/comments") and int(request.query["per_page"]) > 10, 504)
    said = [w.github.comment(issue, f"Number {number}.").body for number in range(25)]
    listen(w, 4)

    assert accepted(w, issue) == ["Hello.", *said]


def test_a_read_that_hangs_holds_up_no_other_repo(w, monkeypatch):
    other, _ = w.add_repo("acme/gadgets")
    w.settle()
    exchange, hanging, over = client.Transport._exchange, threading.Event(), threading.Event()

    def hang(self, method, path, *rest):
        if "widgets" in path:
            hanging.set()
            over.wait()
        return exchange(self, method, path, *rest)

    monkeypatch.setattr(client.Transport, "_exchange", hang)
    poller = Poller(w.context, w.spawn_worker)
    try:
        wait_for(lambda: (poller.step(), hanging.is_set())[1])
        issue = file(w, repo=other)
        wait_for(lambda: (poller.step(), accepted(w, issue))[1])
    finally:
        over.set()


def test_a_clock_that_is_set_back_stalls_no_poll(w):
    fault = w.github.fail("GET */issues", 502)
    idle(w, 5)
    fault.clear()
    w.skip(-3600)
    w.github.clock.shift(3600)
    issue = file(w)
    idle(w, 10)

    assert accepted(w, issue) == ["Hello."]


def test_the_first_issue_of_a_repo_that_took_a_watched_name_is_answered_in_a_thread_of_its_own(w):
    old = w.open("In the old repo.")
    del w.github.repos[w.repo.id]
    w.repo = w.github.add_repo("acme/widgets", w.repo.path)
    new = w.github.open_issue(w.repo, "A question", "In the new repo.")
    w.skip(20)
    w.settle()

    assert new.number == old.number
    assert (accepted(w, old), accepted(w, new)) == (["In the old repo."], ["In the new repo."])
    assert len(w.replies(new)) == 1
    assert not w.events(old, e.MessageDeclined)


def test_after_the_whole_network_has_hung_comments_are_heard_within_a_minute(w, monkeypatch):
    issue = file(w)
    listen(w)

    def hang(*_):
        w.skip(client.TIMEOUT_SECONDS)
        raise Outage("GitHub did not answer")

    with monkeypatch.context() as patch:
        patch.setattr(client.Transport, "_exchange", hang)
        idle(w, 1800)
    w.github.comment(issue, "Back.")
    idle(w, 60)

    assert accepted(w, issue) == ["Hello.", "Back."]
