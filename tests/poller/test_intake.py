"""Whatever an authorized person says arrives exactly once, and listening for it is free."""

import pytest

from order_taker.core import events as e
from order_taker.demo.standin import Note
from order_taker.poller import routes
from tests.support.polling import TEN_MINUTES, accepted, idle, listen
from tests.support.world import GO, HUSH


def opened(w, body="Hello.", **options):
    issue = w.github.open_issue(w.repo, "A question", body, **options)
    listen(w)
    return issue


def their_pull(w, branch="topic"):
    w.github.push(w.repo, branch, {"names.py": "".join(f"name_{line} = {line}\n" for line in range(1, 9))})
    return w.github.open_pull(w.repo, branch, "Add names", "Some names.")


def test_comments_in_the_same_second_all_arrive_in_order(w):
    issue = opened(w)
    w.github.clock.freeze()
    for text in ("one", "two", "three"):
        w.github.comment(issue, text)
        listen(w)

    assert accepted(w, issue) == ["Hello.", "one", "two", "three"]


@pytest.mark.parametrize("lag", [5, 3 * 3600])
def test_a_comment_that_shows_up_late_arrives_once(w, lag):
    issue = opened(w)
    late = w.github.comment(issue, "late")
    w.github.hide(late)
    for number in range(101):
        w.github.comment(issue, f"noise {number}", by="mallory")
    w.github.comment(issue, "prompt")
    listen(w)
    w.skip(lag)
    w.github.reveal(late)
    w.skip(TEN_MINUTES)
    listen(w)

    assert accepted(w, issue) == ["Hello.", "prompt", "late"]


def test_a_backlog_of_several_pages_arrives_once_after_downtime(w):
    issue = opened(w)
    w.stop()
    said = [f"comment {number}" for number in range(230)]
    for text in said:
        w.skip(3600)
        w.github.comment(issue, text)
    for number in range(110):
        w.github.open_issue(w.repo, f"Spam {number}", by="mallory")
    w.start()
    w.start()

    assert accepted(w, issue) == ["Hello.", *said]
    assert len(w.agent.calls()) == 1


def test_a_deletion_between_two_pages_skips_nothing(w):
    issue = opened(w)
    comments = [w.github.comment(issue, f"comment {number}") for number in range(105)]
    doomed = [comments.pop()]

    def delete_before_the_second_page(request):
        if request.path.endswith("/issues/comments") and request.query.get("page") == "2" and doomed:
            w.github.delete(doomed.pop())

    w.github.fail(lambda request: bool(delete_before_the_second_page(request)))
    listen(w, 1)

    assert not doomed
    assert accepted(w, issue)[1:105] == [comment.body for comment in comments]


def test_a_walk_that_fails_half_way_saves_no_etag(w):
    issue = opened(w)
    said = [w.github.comment(issue, f"comment {number}").body for number in range(105)]
    fault = w.github.fail(lambda request: request.query.get("page") == "2", 502, times=1)
    listen(w, 3)

    assert fault.hits == 1
    assert accepted(w, issue) == ["Hello.", *said]


@pytest.mark.parametrize("skew", [-7200, 7200])
def test_the_local_clock_decides_nothing(make_world, skew):
    w = make_world()
    w.github.clock.shift(skew)
    old = w.github.open_issue(w.repo, "Old", "From before.")
    w.start()
    new = opened(w)

    assert (accepted(w, old), accepted(w, new)) == ([], ["Hello."])


def test_a_review_drafted_before_the_first_poll_arrives_when_it_is_submitted(make_world):
    w = make_world(login="alice")
    pull = their_pull(w)
    draft = w.github.draft_review(pull, "Summary.", [Note("Drafted.")])
    w.skip(2 * 86400)
    w.start()
    assert accepted(w, pull) == []

    w.github.reviews_touch_pull = False
    w.github.submit(draft)
    w.skip(30)
    listen(w)

    assert accepted(w, pull) == ["Summary.", "Drafted."]


def test_a_review_behind_a_full_page_of_reviews_arrives(w):
    pull = their_pull(w)
    w.github.review(pull, "First.")
    for _ in range(99):
        w.github.review(pull, "Noise.", by="mallory")
    listen(w)
    w.skip(120)
    w.github.reviews_touch_pull = False
    w.github.review(pull, "Last.")
    listen(w)

    assert accepted(w, pull) == ["First.", "Last."]


def test_a_review_arrives_though_two_reads_of_its_list_disagree(w):
    pull = their_pull(w)
    listen(w)
    review = w.github.review(pull, "Flickers.")
    reads = []

    def lag_on_the_second_read(request):
        if request.path.endswith("/reviews"):
            reads.append(request)
            (w.github.hide if len(reads) == 2 else w.github.reveal)(review)

    w.github.fail(lambda request: bool(lag_on_the_second_read(request)))
    listen(w)
    w.skip(TEN_MINUTES)
    listen(w)

    assert accepted(w, pull) == ["Flickers."]


def test_a_review_arrives_though_graphql_does_not_know_it_at_first(w):
    pull = their_pull(w)
    review = w.github.review(pull, "Too new.")
    del w.github.items[review.id]
    listen(w, 1)
    w.github.items[review.id] = review
    listen(w)

    assert accepted(w, pull) == ["Too new."]


def test_a_review_of_five_inline_comments_is_one_run_with_each_place(w):
    pull = their_pull(w)
    w.github.review(pull, "", [Note(f"Remark {line}.", "names.py", line) for line in range(1, 6)])
    w.settle()

    [call] = w.agent.calls()
    for line in range(1, 6):
        given = call.prompt.partition(f'file="names.py" line={line} side="RIGHT (the new code)">')[2].partition(
            f"Remark {line}."
        )[0]
        assert f"+name_{line} = {line}\n</" in given


def test_an_answer_without_a_commit_is_a_success(w):
    _, pull = w.build()
    head = pull.head_sha
    w.agent.on("Why a dict here?", reply="It keeps the order.")
    w.say(pull, "Why a dict here?")

    [reply] = w.replies(pull)
    assert reply.startswith("It keeps the order.")
    assert "⚠" not in reply
    assert w.repo.git.tip(pull.head) == head


def test_a_renamed_repo_keeps_its_threads(w):
    issue = w.open()
    w.github.comment(issue, "Before.")
    listen(w)
    w.github.rename_repo(w.repo, "newco/gadgets")
    w.work()
    w.github.comment(issue, "After.")
    w.start()

    assert accepted(w, issue)[1:] == ["Before.", "After."]
    assert len({call.session_id for call in w.agent.calls()}) == 1
    assert len(w.replies(issue)) == 3


def test_deleted_transferred_and_locked_threads_stop_nothing_else(w):
    elsewhere = w.github.add_repo("acme/elsewhere", w.root / "elsewhere.git")
    deleted, transferred, locked = (opened(w) for _ in range(3))
    w.github.delete(deleted)
    moved = w.github.transfer(transferred, elsewhere)
    w.github.lock(locked)
    w.repo.can_push = False
    healthy = w.open()
    w.skip(TEN_MINUTES)
    listen(w, 4)
    w.settle()

    assert len(w.replies(healthy)) == 1
    assert len(w.replies(moved)) <= 1
    assert [event.how for issue in (deleted, transferred) for event in w.events(issue, e.Closed)] == [
        "deleted",
        "transferred",
    ]
    assert not any(w.thread(issue).outbox.waiting for issue in (deleted, transferred, locked))


def test_null_and_malformed_items_stop_nothing_else(w):
    for listing in ("issues", "issues/comments", "pulls", "pulls/comments"):
        for payload in (None, 7, {"id": "x"}):
            w.github.inject(w.repo, listing, payload)
    issue = opened(w, body=None)
    w.github.comment(issue, "From a deleted account.", by=None)
    w.github.comment(issue, None)
    w.github.corrupt(w.github.comment(issue, "Broken."), created_at="yesterday")
    w.github.comment(issue, "Half an emoji: \ud83d.")
    listen(w)

    assert accepted(w, issue) == ["", "Half an emoji: \ufffd."]


def test_one_unreadable_thread_stops_no_other_and_is_not_lost(make_world):
    w = make_world()
    sick, healthy = (w.github.open_issue(w.repo, "Old", "From before.") for _ in range(2))
    w.start()
    fault = w.github.fail(f"GET */issues/{sick.number}", 500)
    w.github.comment(sick, "One.")
    w.github.comment(healthy, "Two.")
    listen(w, 8)
    assert (accepted(w, sick), accepted(w, healthy)) == ([], ["Two."])

    fault.clear()
    w.skip(routes.MAX_BACKOFF)
    listen(w)

    assert (accepted(w, sick), accepted(w, healthy)) == (["One."], ["Two."])


def test_an_edit_is_not_a_new_message_and_the_ignore_word_is_obeyed(w):
    issue = opened(w)
    comment = w.github.comment(issue, "First.")
    w.github.comment(issue, f"{HUSH}: between us, {GO} later.")
    listen(w)
    w.github.edit(comment, GO)
    w.skip(TEN_MINUTES)
    listen(w)

    assert accepted(w, issue) == ["Hello.", "First."]
    assert not w.events(issue, e.WorkApproved)


def test_an_old_go_word_is_history_and_not_a_command(make_world):
    w = make_world()
    issue = w.github.open_issue(w.repo, "Old", f"An old wish. {GO}")
    w.github.comment(issue, f"{GO}, said a month ago.")
    w.skip(30 * 86400)
    w.start()
    w.say(issue, "Where were we?")

    [call] = w.agent.calls()
    assert call.stage == "read-only"
    assert "said a month ago" in call.prompt


def test_an_idle_daemon_spends_no_quota_reconciliation_included(w):
    w.configure(poll_interval_seconds=60)
    issue, pull = w.build()
    w.github.review(pull, "Fine.", [Note("Nice.")], by="mallory")
    w.settle()
    idle(w, 70)
    w.github.requests.clear()

    for _ in range(3):
        w.skip(TEN_MINUTES)
        idle(w, 20)
    w.skip(2 * 86400)
    idle(w, TEN_MINUTES + 60)
    w.start()

    assert len(w.github.seen(f"GET */issues/{issue.number}")) >= 4
    # A restart asks whose token it has.
    assert [request.path for request in w.github.requests if request.charged] == ["/user"]


@pytest.mark.slow
def test_a_hundred_repos_stay_under_600_requests_a_minute_and_an_active_one_is_still_quick(make_world):
    w = make_world()
    quiet = [w.github.add_repo(f"acme/quiet{number}", w.repo.path) for number in range(99)]
    w.configure(repos=w.config["repos"] | {repo.full_name: {"path": str(w.clone)} for repo in quiet})
    w.configure(poll_interval_seconds=5)
    w.settle = lambda: None
    w.start()
    times = idle(w, 70)
    issue = w.github.open_issue(w.repo, "A question", "Hello.")
    while not accepted(w, issue):
        times += idle(w, 1)
    w.github.requests.clear()

    steady = idle(w, 60)

    times += steady
    assert min(later - earlier for earlier, later in zip(times, times[599:], strict=False)) > 60
    assert len(w.github.seen("GET /repos/acme/widgets/issues")) >= 30
    assert not [request for request in w.github.requests if request.charged and "quiet" in request.path]
    assert all(health.last_poll for health in w.context.health.repos.values())


def test_conversations_that_use_up_the_request_rate_starve_no_quiet_repo(make_world):
    w = make_world()
    others = [w.github.add_repo(f"acme/other{number}", w.repo.path) for number in range(9)]
    w.configure(repos=w.config["repos"] | {repo.full_name: {"path": str(w.clone)} for repo in others})
    w.start()
    for repo in others[:5]:
        w.github.open_issue(repo, "A question", "Hello.")
    idle(w, 25)
    issue = w.github.open_issue(w.repo, "A question", "Hello.")

    idle(w, 8)

    assert w.context.forge.limits.debt > 0
    assert accepted(w, issue)
