"""Backlogs, withdrawals and people's own work, as GitHub shows them."""

import json

import pytest

from order_taker.core import events as e
from order_taker.core.ledger import LAG
from tests.support.board import card, move, with_a_board
from tests.support.command import command
from tests.support.polling import idle
from tests.support.world import GO, commit

pytestmark = pytest.mark.slow


@pytest.fixture
def w(make_world):
    return with_a_board(make_world())


def take_back(w, issue, how, by):
    w.skip(2)
    match how:
        case "move":
            w.github.move(w.board, issue, "Backlog", by=by)
        case "delete":
            w.github.remove_card(w.board, issue, by=by)
        case "archive":
            w.board.card(issue).archived_at = int(w.now())
        case "unassign":
            w.github.unassign(issue, "orderbot", by=by)
        case "unlabel":
            w.github.unlabel(issue, "agent", by=by)
    w.settle()


def handed_over(w):
    w.configure(start_on=["assigned", {"label": "agent"}])
    w.start()
    issue = card(w)
    w.github.assign(issue, "orderbot")
    w.github.label(issue, "agent")
    w.settle()
    return issue


@pytest.mark.parametrize("how", ["move", "delete", "archive", "unassign", "unlabel"])
def test_work_that_has_not_begun_is_withdrawn(w, how):
    assert command(w, "pause").status == 0
    issue = handed_over(w)
    take_back(w, issue, how, "mallory")
    assert command(w, "unpause").status == 0
    w.skip(LAG)
    w.start()
    assert (sum(reply.startswith("Withdrawn") for reply in w.replies(issue)), w.agent.calls()) == (1, [])
    assert w.board.status(issue) == {"move": "Backlog", "delete": None}.get(how, "Ready")


@pytest.mark.parametrize(
    ("how", "by", "stops"),
    [
        *((how, "bob", True) for how in ("move", "delete", "unassign", "unlabel")),
        *((how, "mallory", False) for how in ("move", "unassign")),
        ("archive", "bob", False),
    ],
)
def test_work_under_way_is_stopped_by_the_authorized(w, how, by, stops):
    w.agent.on(stage="writing", shell=commit(), hold="tool")
    issue = handed_over(w)
    assert w.board.status(issue) == "Running"
    take_back(w, issue, how, by)
    w.skip(LAG)
    w.settle()
    assert [event.by for event in w.events(issue, e.StopRequested)] == [by] * stops
    assert any("does not say who" in reply for reply in w.replies(issue)) == (how == "archive")
    assert w.board.status(issue) == ({"move": "Backlog", "delete": None}.get(how, "Blocked") if stops else "Running")


def test_an_old_column_waits_for_backlog_and_a_new_move_does_not(w):
    w.agent.on("This is triage", verdict={"status": "needs_input"})
    old = [card(w, f"Old {number}", by="mallory") for number in range(5)]
    w.github.move(w.board, w.github.open_issue(w.github.add_repo("acme/other", w.root / "o.git"), "Not ours"), "Ready")
    w.start()
    w.github.choose(w.board, old[1], "Evidence", "Optional")
    w.github.move(w.board, old[0], "Backlog")
    move(w, old[0], "Ready")
    w.skip(LAG)
    w.start()
    assert [w.thread(one).live for one in old] == [True, *[False] * 4]
    assert "4 cards stood in Ready" in json.loads(command(w, "status", "--json").stdout)["daemon"]["problems"][0]
    assert "Run `order_taker backlog`" in " ".join(command(w, "doctor").stdout.split())
    assert "acme/other#1" in w.context.health.notices[0]

    refused = w.run("backlog")
    assert (refused.returncode, refused.stdout.count("in Ready"), w.thread(old[1]).live) == (1, 4, False)
    assert w.run("backlog", "widgets", "--yes").stdout.count("Started") == 4
    w.settle()
    assert [len(w.events(one, e.RunStarted)) for one in old] == [1] * 5
    assert (w.store.machine().backlog, "Nothing was waiting" in w.run("backlog").stdout) == (0, True)


def test_a_question_on_a_card_of_the_backlog_starts_no_work(w):
    old = [card(w) for _ in range(4)]
    w.start()
    w.say(old[0], "@orderbot What would this take?")
    for _ in range(2):
        w.skip(LAG)
        w.settle()
    assert [call.stage for call in w.agent.calls()] == ["read-only"]


def test_a_card_that_is_archived_during_triage_is_not_built(w):
    w.agent.on("This is triage", hold="tool")
    w.start()
    issue = card(w)
    w.settle()
    take_back(w, issue, "archive", "bob")
    w.release()
    assert [call.stage for call in w.agent.calls()] == ["read-only"]


def test_what_was_assigned_before_the_first_poll_starts_by_a_comment_or_by_backlog(make_world):
    w = make_world()
    w.configure(start_on=["assigned"])
    commented, listed, other = (w.github.open_issue(w.repo, "Old", "It is wrong.") for _ in range(3))
    for issue in (commented, listed):
        w.github.comment(issue, f"An old {GO}.")
        w.github.assign(issue, "orderbot")
    w.skip(60)
    w.start()
    w.say(commented, "Any news?")
    assert w.run("backlog", "--yes").stdout.count("Started") == 1
    w.settle()
    assert [[run.stage for run in w.events(one, e.RunStarted)] for one in (commented, listed, other)] == [
        ["plan"],
        ["plan"],
        [],
    ]


def test_an_epic_dragged_to_ready_with_its_parts_goes_in_order_around_a_persons_part(w):
    w.start()
    w.agent.on(stage="writing", shell=commit())
    last, theirs, parent = (card(w, title) for title in ("Last", "Theirs", "Epic"))
    for part in (theirs, last):
        w.github.add_sub_issue(parent, part)
    w.github.assign(theirs, "bob")
    tip = w.github.push(w.repo, "bobs", {"bob.txt": "his"}, by="bob")
    w.github.link_branch(theirs, "bobs")
    w.settle()
    assert (w.agent.calls(), w.repo.git.tip("bobs"), w.board.status(last)) == ([], tip, "Ready")

    w.github.merge(w.github.open_pull(w.repo, "bobs", "Mine", f"Closes #{theirs.number}", by="bob"))
    w.settle()
    assert (w.board.status(theirs), len(w.github.pulls_for(last)), len(w.agent.calls())) == ("Done", 1, 1)


def test_a_review_column_holds_an_open_pull_request(w):
    w.configure(board=w.config["board"] | {"statuses": {"Review": "In review"}})
    assert "In review" in w.run("board", "setup", "--yes").stdout
    w.start()
    w.agent.on(stage="writing", shell=commit())
    issue = card(w)
    w.settle()
    assert w.board.status(issue) == "In review"
    w.github.merge(w.github.pulls_for(issue)[0])
    w.settle()
    assert w.board.status(issue) == "Done"


def test_a_persons_push_to_a_reviewed_pull_request_is_reviewed_once(make_world):
    w = make_world()
    w.configure(review_pushes=True)
    w.start()
    w.github.push(w.repo, "feature", {"a.txt": "a"})
    pull = w.github.open_pull(w.repo, "feature", "Mine")
    w.say(pull, "/review the locking")
    w.github.push(w.repo, "feature", {"b.txt": "b"})
    w.skip(60)
    w.settle()
    w.start()
    first, second = w.agent.calls()
    assert ("the locking" in first.prompt, "Only the change since" in second.prompt) == (True, True)


def test_busy_repos_do_not_starve_the_board(w):
    for number in range(15):
        w.add_repo(f"acme/busy-{number}")
    w.configure(poll_interval_seconds=5)
    w.start()
    for watch in w.poller.watches.values():
        watch.wake()
    before = len(w.github.seen("GET */items*"))
    idle(w, 50)
    assert len(w.github.seen("GET */items*")) - before >= 7


def test_a_board_that_is_read_very_often_starves_no_repo(w):
    w.configure(poll_interval_seconds=0.05)
    w.start()
    idle(w, 20)
    issue = w.github.open_issue(w.repo, "A question", "Hello, @orderbot.")
    idle(w, 10)
    assert w.thread(issue).enrolled
