"""A restored log repeats nothing and loses nothing, though GitHub fails while it catches up."""

from pathlib import Path

import pytest

from order_taker.core.text.marker import seal
from order_taker.core.wording import messages
from tests.support.backups import back_up, go_on, restore, said_anew
from tests.support.command import command
from tests.support.polling import listen
from tests.support.world import GO, commit, to_alice, wait_for

pytestmark = pytest.mark.slow
ROOT = "GET /repos/acme/widgets"
LISTS = ["/issues", "/issues/comments", "/pulls", "/pulls/comments"]


def ask_for_more(w, where):
    w.agent.on("One more file", shell=commit("more.txt"))
    w.say(where, "One more file.")
    go_on(w)


def assert_carried_on(w, pull):
    assert w.repo.pulls == [pull]
    assert {"greeting.txt", "more.txt"} <= set(w.pushed(pull.head))
    assert len(w.agent.calls()) == 2


@pytest.mark.parametrize("times", [1, 4])
@pytest.mark.parametrize("route", [f"{ROOT}/issues/1", f"{ROOT}/issues/1/comments", "POST /graphql"])
def test_a_pull_request_waits_with_a_thread_that_cannot_be_read(w, route, times):
    back_up(w)
    issue, pull = w.build()
    w.stop()
    w.skip(5)
    w.github.comment(issue, "/status")
    w.agent.on("One more file", shell=commit("more.txt"))
    w.github.comment(pull, "One more file.")
    # The opening must be read by number, as when it is not on the list's first page.
    listed = w.github.fail(f"{ROOT}/issues", 502, times=int(route.endswith("/1")))
    fault = w.github.fail(route, 502, times=times)
    restore(w)
    listed.clear()
    go_on(w, rounds=times + 2)

    assert fault.hits or route.endswith("/comments")
    assert_carried_on(w, pull)


def test_one_502_on_an_issue_that_a_comment_started_leads_to_no_second_pull_request(make_world):
    w = make_world()
    issue = w.github.open_issue(w.repo, "A greeting", "From before the first poll.")
    w.skip(5)
    back_up(w.start())
    w.agent.on(stage="writing", shell=commit(), times=1)
    w.say(issue, GO)
    [pull] = w.repo.pulls
    fault = w.github.fail(f"{ROOT}/issues/{issue.number}", 502, times=1)
    restore(w)
    go_on(w)
    ask_for_more(w, issue)

    assert fault.hits
    assert_carried_on(w, pull)


def test_a_thread_that_the_approved_label_started_joins_its_pull_request(make_world):
    w = make_world()
    w.configure(labels={"approved": "approved"})
    issue = w.github.open_issue(w.repo, "A greeting", "From before the first poll.")
    w.skip(5)
    back_up(w.start())
    w.agent.on(stage="writing", shell=commit(), times=1)
    w.github.label(issue, "approved")
    w.settle()
    [pull] = w.repo.pulls
    restore(w)
    ask_for_more(w, issue)

    assert_carried_on(w, pull)


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("backed_up", ["before the issue", "with the go waiting"])
def test_a_list_that_fails_for_good_neither_repeats_work_nor_mutes_the_thread(w, path, backed_up):
    back_up(w)
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.github.open_issue(w.repo, "A greeting", f"Please add one. {GO}")
    if backed_up == "with the go waiting":
        listen(w)
        back_up(w)
    w.settle()
    [pull], said = w.repo.pulls, len(w.replies(issue))
    w.github.fail(ROOT + path, 502)
    restore(w)
    go_on(w)
    assert (len(w.agent.calls()), said_anew(w, issue, said)) == (1, [])

    w.agent.on("One more file", shell=commit("more.txt"))
    assert command(w, "say", "widgets#1", "One more file.").status == 0
    go_on(w)
    assert_carried_on(w, pull)


@pytest.mark.parametrize("routes", ["*", "/issues*", "*/comments"])
def test_nothing_is_repeated_however_long_the_replies_cannot_be_read(w, routes):
    issue = w.github.open_issue(w.repo, "A question", "Why?")
    listen(w)
    back_up(w)
    w.settle()
    fault = w.github.fail(ROOT + routes, 502)
    restore(w)
    go_on(w)
    fault.clear()
    w.skip(300)
    w.say(issue, "And how?")

    assert ["And how?" in call.prompt for call in w.agent.calls()] == [False, True]
    assert len(said_anew(w, issue, 0)) == 2


def test_an_inline_comment_is_not_answered_again_while_its_reply_cannot_be_read(w):
    issue, pull = w.build()
    w.github.inline(pull, "Why this line?", "greeting.txt", 1)
    listen(w)
    back_up(w)
    w.settle()
    calls, fault = len(w.agent.calls()), w.github.fail(f"{ROOT}/pulls/*/reviews", 502)
    restore(w)
    other = w.open("Something else.")
    fault.clear()
    go_on(w)

    assert len(w.replies(other)) == 1
    assert len(w.agent.calls()) == calls + 1
    assert not w.thread(issue).busy


def test_a_repo_that_cannot_be_polled_keeps_no_slot_for_a_run_that_is_over_and_can_be_stopped(w):
    other, _ = w.add_repo("acme/gadgets")
    w.configure(max_concurrent_runs=1)
    w.settle()
    w.agent.on("Take long", hold="tool")
    w.open("Take long.")
    back_up(w)
    w.release()
    w.github.fail(ROOT + "*", 502)
    restore(w)
    issue = w.github.open_issue(other, "A question", "Why?")
    go_on(w)

    assert len(w.answers(issue)) == 1


def test_a_run_in_a_repo_that_cannot_be_polled_keeps_its_slot_until_it_is_stopped(w):
    other, _ = w.add_repo("acme/gadgets")
    w.configure(max_concurrent_runs=1)
    w.agent.on("Take long", hold="tool")
    w.github.open_issue(w.repo, "A question", "Take long.")
    listen(w)
    w.stop()
    daemon = w.spawn("run")
    wait_for(w.held)
    daemon.terminate()
    daemon.wait()
    w.github.fail(ROOT + "*", 502)
    issue = w.github.open_issue(other, "A question", "Why?")
    w.start()
    assert w.thread(issue).inbox and len(w.agent.calls()) == 1

    assert command(w, "stop", "widgets#1").status == 0
    w.until(lambda: len(w.agent.calls()) == 2)
    assert not w.held()


def late_answer(w, issue):
    """An answer that the log lacks, and that no list shows until `deliver` is called."""
    text = messages.paragraphs("An answer.", messages.signature("claude", 1, None, "acme/widgets#1"))
    answer = w.github.comment(issue, seal(text, f"{issue.number}-900-5000"), by="orderbot")
    issue.comments.remove(answer)
    w.skip(5)
    return lambda: issue.comments.insert(0, answer)


@pytest.mark.parametrize("restarts", [False, True])
def test_only_comments_from_before_an_unlogged_answer_are_taken_as_answered(w, restarts):
    issue = w.open()
    w.github.comment(issue, "Older.")
    listen(w)
    deliver = late_answer(w, issue)
    w.github.comment(issue, "Newer.")
    listen(w)
    deliver()
    w.start() if restarts else w.settle()

    [_, call] = w.agent.calls()
    assert "Newer." in call.prompt and "Older." not in call.prompt
    [notice] = [reply for reply in w.replies(issue) if "my log lacks" in reply]
    assert "Older." in notice and "Newer." not in notice


def test_a_run_for_a_comment_after_an_unlogged_answer_is_not_dropped(w):
    issue = w.open()
    deliver = late_answer(w, issue)
    w.agent.on("Newer.", hold="tool", reply="To the newer.")
    w.say(issue, "Newer.")
    back_up(w)
    w.release()
    w.github.delete(next(comment for comment in issue.comments if "To the newer." in comment.body))
    deliver()
    restore(w)

    assert sum("To the newer." in reply for reply in w.replies(issue)) == 1


def test_a_command_from_after_the_last_answer_is_obeyed(w):
    _, pull = w.build()
    back_up(w)
    w.say(pull, "Why?")
    said = len(w.replies(pull))
    w.stop()
    w.skip(5)
    w.github.comment(pull, "/sync")
    restore(w)

    [reply] = said_anew(w, pull, said)
    assert to_alice(messages.UP_TO_DATE) in reply


def test_a_request_that_was_stopped_is_not_run_again(w):
    _, pull = w.build()
    back_up(w)
    w.agent.on("Delete it", hold="tool", times=1)
    w.say(pull, "Delete it all.")
    w.say(pull, "/stop")
    w.until(lambda: to_alice(messages.STOPPED) in "".join(w.replies(pull)))
    before = len(w.replies(pull))

    restore(w)
    go_on(w)

    assert len(w.agent.calls()) == 2
    [notice] = w.replies(pull)[before:]
    assert "`Delete it all.`" in notice


def test_a_run_that_began_after_the_backup_is_ended_and_its_comment_is_answered_once(w):
    issue, pull = w.build()
    back_up(w)
    w.stop()
    w.agent.on("One more", shell="echo half > half.txt", hold="tool", times=1)
    first = w.spawn("run")
    w.github.comment(pull, "One more file.")
    wait_for(w.held)
    first.kill()
    first.wait()
    restore(w)
    w.stop()

    w.spawn("run")
    wait_for(lambda: w.answers(pull))

    assert not w.held()
    assert (Path(w.thread(issue).workspace.path) / "half.txt").exists()
    assert ["One more file." in call.prompt for call in w.agent.calls()] == [False, True, True]
