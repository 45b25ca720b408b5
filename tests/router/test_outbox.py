"""A reply is posted once, whatever happens on the way."""

import json
import threading

import pytest

from order_taker.core import events as e
from order_taker.core.steps.conversation import say
from order_taker.core.values import Key, Place
from order_taker.router import Outbox
from tests.support.world import GO, commit, wait_for

pytestmark = pytest.mark.slow

POST = "POST */comments"


class Crash(BaseException):
    pass


@pytest.fixture
def issue(w):
    """An enrolled thread that owes nothing."""
    issue = w.open()
    w.github.requests.clear()
    return issue


def queue(w, issue, text):
    w.store.append(w.key(issue), say(Place(issue.number), text))


def later_replies(w, issue):
    return w.replies(issue)[1:]


def test_a_reply_survives_errors_and_dropped_responses_and_is_posted_once(w, issue):
    failures = [(status, applied) for status in (500, 502, None) for applied in (False, True)]
    for status, applied in failures:
        fault = w.github.fail(POST, status, times=1, applied=applied)
        queue(w, issue, f"After {status} {applied}")
        w.settle()
        assert fault.hits == 1

    assert later_replies(w, issue) == [f"After {status} {applied}" for status, applied in failures]
    assert not w.github.seen("DELETE *")


@pytest.mark.parametrize("sent", [False, True])
def test_a_crash_in_mid_post_neither_loses_nor_doubles(w, issue, sent):
    write = w.context.forge.client.write

    def crash(*request):
        if sent:
            write(*request)
        raise Crash

    w.context.forge.client.write = crash
    queue(w, issue, "Once.")
    with pytest.raises(Crash):
        w.work()
    w.start()

    assert later_replies(w, issue) == ["Once."]
    assert len(w.github.seen(POST)) == 1


def test_a_copy_made_while_github_lagged_is_deleted(w, issue):
    w.github.fail(POST, None, times=1, applied=True)
    with w.github.lagging():
        queue(w, issue, "Once.")
        w.work()
        assert later_replies(w, issue) == ["Once.", "Once."]
    w.settle()

    assert later_replies(w, issue) == ["Once."]


def test_a_strangers_copy_of_the_marker_does_not_pass_for_the_reply(w, issue):
    def copy(request):
        if request.method == "POST" and len(issue.comments) == 1:
            return bool(w.github.comment(issue, request.json["body"], by="mallory"))
        return False

    w.github.fail(copy, 500)
    queue(w, issue, "Ours.")
    w.settle()

    assert [comment.user.login for comment in issue.comments] == ["orderbot", "mallory", "orderbot"]


def test_a_pull_request_whose_response_was_dropped_is_opened_once(w):
    w.github.fail("POST */pulls", None, times=1, applied=True)
    w.agent.on(stage="writing", shell=commit())
    issue = w.open(GO)

    [pull] = w.repo.pulls
    assert [reply for reply in w.replies(issue) if f"#{pull.number}" in reply] == w.replies(issue)[-1:]
    assert not w.replies(pull)


def test_a_long_answer_arrives_in_order_with_its_fences_whole(w):
    lines = [f"line_{number:05} = '{'é' * 40}'" for number in range(3000)]
    w.agent.on(reply="Before.\n\n```python\n" + "\n".join(lines) + "\n```\n\nAfter.")
    w.github.fail(lambda request: request.method == "POST" and b"line_01500" in request.body, 422, times=2)
    issue = w.open()

    parts = w.replies(issue)
    assert len(parts) >= 3
    assert [line for part in parts for line in part.splitlines() if line.startswith("line_")] == lines
    assert all(part.count("```") == 2 for part in parts if "line_" in part)
    assert parts[0].startswith("Before.")
    assert "After." in parts[-1]


@pytest.mark.parametrize(
    "limit",
    [
        lambda github: github.fail(POST, 403, times=1, retry_after=300),
        lambda github: github.fail(POST, 429, times=1, retry_after=300),
        lambda github: github.exhaust(300),
    ],
    ids=["403", "429", "spent"],
)
def test_a_rate_limit_holds_every_request_but_no_run(w, issue, limit):
    w.github.comment(issue, "And another thing.")
    w.poll()
    limit(w.github)
    queue(w, issue, "Held.")
    w.work()
    assert len(w.events(issue, e.RunEnded)) == 2
    w.github.requests.clear()

    w.skip(200)
    w.settle()
    assert not w.github.requests
    w.skip(101)
    w.settle()

    assert len(later_replies(w, issue)) == 2
    assert later_replies(w, issue)[0] == "Held."


def test_a_long_outage_is_waited_out(w, issue):
    w.github.fail("*", 503, seconds=6 * 3600)
    queue(w, issue, "Still here.")
    for _ in range(7):
        w.settle()
        w.skip(3600)
    w.settle()

    assert later_replies(w, issue) == ["Still here."]


def test_a_write_refused_five_times_is_abandoned_shown_and_blocks_nothing(w, issue):
    fault = w.github.fail(lambda request: b"Unwanted" in request.body, 422, message="Not here")
    queue(w, issue, "Unwanted words.")
    queue(w, issue, "Behind it.")
    w.settle()
    w.skip(3600)
    w.settle()

    assert fault.hits == 5
    assert later_replies(w, issue) == ["Behind it."]
    [abandoned] = json.loads(w.run("status", "--json").stdout)["repos"][0]["threads"][0]["abandoned_writes"]
    assert abandoned["text"] == "Unwanted words."
    assert "Not here" in abandoned["reason"]
    assert "Unwanted words." in w.run("log", f"widgets#{issue.number}").stdout


def test_a_pull_request_that_keeps_failing_is_named_and_mutes_nothing(w, issue):
    fault = w.github.fail("POST */pulls", 502)
    w.agent.on(stage="writing", shell=commit())
    w.say(issue, GO)
    w.say(issue, "/status")

    delay, status = later_replies(w, issue)
    assert "has so far failed to open its pull request" in delay
    assert "**Delayed:** a pull request" in status
    assert "a pull request" in w.context.health.repos["acme/widgets"].summary

    fault.clear()
    w.skip(30)
    w.settle()
    assert len(w.repo.pulls) == 1
    assert not w.context.health.repos["acme/widgets"].summary


def test_comments_that_all_fail_for_a_while_still_arrive_in_order(w, issue):
    w.github.fail(POST, 502, seconds=200)
    for number in range(3):
        queue(w, issue, f"Number {number}.")
        w.work()
    w.until(lambda: len(later_replies(w, issue)) == 3)

    assert later_replies(w, issue) == [f"Number {number}." for number in range(3)]


@pytest.mark.parametrize("status", [403, 404, 451])
def test_nothing_is_abandoned_while_the_whole_repo_is_out_of_reach(w, issue, status):
    fault = w.github.fail("* /repos/*", status)
    queue(w, issue, "Kept.")
    for _ in range(3):
        w.work()
    assert fault.hits > 10

    fault.clear()
    w.skip(30)
    w.work()
    assert later_replies(w, issue) == ["Kept."]


def test_work_that_is_approved_as_access_is_lost_waits_and_does_not_fail(w, issue):
    w.agent.on(stage="writing", shell=commit())
    w.github.comment(issue, GO)
    w.poll()
    fault = w.github.fail("*", 403)
    w.work()
    fault.clear()
    w.skip(30)
    w.settle()

    assert len(w.repo.pulls) == 1
    assert not w.events(issue, e.StepFailed)


@pytest.mark.parametrize("failure", [{"status": 502}, {"status": 422}, {"status": 429, "retry_after": 20}], ids=str)
def test_a_clock_that_is_set_back_during_a_back_off_stalls_no_write(w, issue, failure):
    fault = w.github.fail(POST, times=1, **failure)
    queue(w, issue, "On time.")
    w.router.step()
    w.skip(5)
    w.outbox.step()
    assert fault.hits == 1
    w.skip(-3600)
    w.work()

    assert later_replies(w, issue) == ["On time."]


def test_a_write_that_hangs_holds_up_no_other_thread(w, issue):
    other, over, write = w.open(), threading.Event(), w.context.forge.client.write
    w.context.forge.client.write = lambda *request: ("Hangs." in str(request) and over.wait(), write(*request))[1]
    outbox = Outbox(w.context, w.spawn_worker)
    for thread, text in ((issue, "Hangs."), (other, "Passes.")):
        queue(w, thread, text)
        outbox.offer(w.key(thread))
    try:
        wait_for(lambda: (outbox.step(), w.skip(0.2), later_replies(w, other))[2])
        assert not later_replies(w, issue)
    finally:
        over.set()


def test_many_writes_that_fail_in_one_repo_starve_no_other(w, issue):
    other, _ = w.add_repo("acme/gadgets")
    w.settle()
    healthy = w.github.open_issue(other, "A question", "Hello.")
    w.settle()
    w.github.fail("POST /repos/acme/widgets/*", 502)
    for number in range(100, 145):
        w.store.append(Key(w.repo.id, number), say(Place(issue.number), "Fails."))
        w.outbox.offer(Key(w.repo.id, number))

    def send_for(seconds):
        end = w.now() + seconds
        while w.now() < end:
            w.skip(min(w.outbox.step(), 0.5))

    for count, seconds in enumerate((2, 60), 1):
        send_for(seconds)
        queue(w, healthy, "Passes.")
        w.outbox.offer(w.key(healthy))
        send_for(3)
        assert len(later_replies(w, healthy)) == count


@pytest.mark.parametrize("was_opened", [False, True])
def test_a_stop_withdraws_a_pull_request_that_keeps_failing_unless_github_has_it(w, issue, was_opened):
    faults = [w.github.fail("POST */pulls", 502, applied=was_opened), w.github.fail("GET */pulls", 502)]
    w.agent.on(stage="writing", shell=commit())
    w.say(issue, GO)
    w.say(issue, "/stop")
    for fault in faults:
        fault.clear()
    w.skip(300)
    w.settle()

    assert len(w.repo.pulls) == was_opened == bool(w.thread(issue).pull)
    assert ("I opened no pull request" in w.replies(issue)[-1]) != was_opened
    assert not w.context.health.repos["acme/widgets"].summary
    if not was_opened:
        w.say(issue, "/publish")
        assert len(w.repo.pulls) == 1


def test_a_failing_write_of_a_repo_that_was_replaced_is_named_no_longer(w, issue):
    w.github.fail(POST, 502)
    queue(w, issue, "Fails.")
    w.work()
    assert w.context.health.repos["acme/widgets"].summary
    del w.github.repos[w.repo.id]
    w.github.add_repo("acme/widgets", w.repo.path)
    w.skip(700)
    w.settle()

    assert not w.context.health.repos["acme/widgets"].summary
