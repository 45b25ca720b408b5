import pytest
from structlog.testing import capture_logs

from order_taker.core import events as e
from order_taker.core.ledger import LAG
from order_taker.core.wording import messages
from order_taker.github.board import Project
from order_taker.health import read_health
from order_taker.views.backend import Backend
from order_taker.views.overview import Overview
from tests.support.board import card, move, with_a_board
from tests.support.openapi import assert_conforms
from tests.support.world import GO, commit, wait_for

pytestmark = pytest.mark.slow

TRIAGE = "This is triage"


@pytest.fixture
def w(make_world):
    """Triage asks, unless a test says otherwise."""
    world = with_a_board(make_world())
    world.agent.on(TRIAGE, verdict={"status": "needs_input"}, reply="Which greeting?")
    return world


def stages(w, issue):
    return [event.stage for event in w.events(issue, e.RunStarted)]


def declined(w, issue):
    return [event.reason for event in w.events(issue, e.MessageDeclined)]


def wait(w, seconds):
    w.skip(seconds)
    w.settle()


def test_a_small_fix_goes_from_ready_to_done_with_evidence_and_a_deep_review(w):
    w.agent.on(TRIAGE, reply="A one-line fix.")
    w.agent.on(stage="writing", shell=commit(), verdict={"evidence": None})
    w.agent.on("named no `evidence`", verdict={"evidence": "cat greeting.txt"})
    issue = card(w)
    w.github.choose(w.board, issue, "Evidence", "Required")
    w.github.choose(w.board, issue, "Review", "Deep")
    w.start()

    (pull,) = w.github.pulls_for(issue)
    assert stages(w, issue) == ["triage", "work", "work"]
    assert w.agent.calls()[0].stage == "read-only"
    assert messages.TRIAGED in w.answers(issue)[0]
    before, after = pull.body.partition("**Before**")[2].split("**After**")
    assert "No such file" in before and "hello" in after
    assert {run.facet for run in w.events(issue, e.ReviewerStarted)} == {
        "scope",
        "correctness",
        "standards",
        "security",
    }
    assert w.board.history(issue) == ["Ready", "Running", "Done"]

    w.agent.on(stage="writing", reply="It is plain text.")
    w.say(pull, "What format is it?")
    w.github.merge(pull)
    wait(w, LAG)
    assert (w.thread(issue).phase, w.board.history(issue)[3:]) == ("archived", ["Running", "Done"])
    assert len(w.events(issue, e.MovedToReady)) == 1 and not declined(w, issue)
    assert [one.issue for one in w.board.cards] == [issue]
    assert_conforms(w.github.seen("* */projectsV2/*"))


def test_triage_blocks_a_reply_resumes_and_the_status_follows_the_thread_not_the_hand(w):
    issue = card(w)
    w.start()
    assert w.board.status(issue) == "Blocked" and "Which greeting?" in w.answers(issue)[0]
    move(w, issue, "Done")
    assert (w.board.status(issue), stages(w, issue)) == ("Blocked", ["triage"])

    w.say(issue, "The formal one.")
    assert (w.board.status(issue), stages(w, issue)) == ("Blocked", ["triage", "plan"])
    # With a plan to approve, Ready is the go itself.
    w.agent.on(stage="writing", verdict={"status": "failed"})
    move(w, issue, "Ready")
    assert (w.board.status(issue), stages(w, issue)[2:]) == ("Failed", ["work"])

    w.github.close(issue)
    w.settle()
    move(w, issue, "Backlog")
    assert w.board.status(issue) == "Backlog"


def test_only_an_authorized_persons_move_counts(w):
    elsewhere = w.github.add_repo("acme/other", w.root / "other.git")
    stranger, workflow, nobody = card(w, by="mallory"), card(w, automated=True), card(w, by=None)
    w.github.close(card(w))
    w.github.move(w.board, None, "Ready")
    w.github.move(w.board, w.github.open_issue(elsewhere, "Not ours"), "Ready")
    with capture_logs() as logged:
        w.start()
        w.board.timeline_lags = True
        late = card(w)
        w.settle()
    assert [line["reason"] for line in logged if line["event"] == "passed over a card in Ready"] == [
        "it is closed",
        "it is a draft, not an issue",
        "acme/other is not watched",
    ]
    assert declined(w, stranger) == ["its author is not in authorized_authors"]
    assert declined(w, workflow) == ["an automation moved it"]
    assert not w.replies(late)
    wait(w, LAG)
    w.start()
    wait(w, LAG)
    assert w.replies(nobody) == w.replies(late) == [messages.WHO_MOVED]
    assert not w.agent.calls() and not w.github.seen("PATCH *")

    # Out and back between two polls, with a timeline that is late by a moment.
    w.github.move(w.board, stranger, "Backlog")
    move(w, stranger, "Ready")
    w.board.catch_up()
    wait(w, LAG)
    assert stages(w, stranger) == ["triage"]


def test_cards_wait_in_ready_and_go_in_the_boards_order(w):
    w.configure(stages={"work": {"max_concurrent": 1}})
    w.agent.on(TRIAGE)
    w.agent.on(stage="writing", verdict={"status": "needs_input"}, hold="silent")
    w.start()
    first = card(w, "First")
    w.settle()
    cards = [first, *(card(w, title) for title in ("Second", "Third", "Fourth", "Urgent"))]
    w.settle()
    assert [w.board.status(one) for one in cards] == ["Running", *["Ready"] * 4]
    w.board.cards.insert(0, w.board.cards.pop())
    w.github.choose(w.board, cards[1], "Evidence", "Optional")
    w.settle()
    for _ in cards:
        w.release()
    worked = [call.cwd[-1] for call in w.agent.calls() if call.stage == "writing"]
    assert worked == ["1", "5", "2", "3", "4"]
    assert [len(w.events(one, e.MovedToReady)) for one in cards] == [1] * 5
    assert {w.board.status(one) for one in cards} == {"Blocked"}


def test_the_faces_list_the_queue_as_the_daemon_last_read_the_board(w):
    assert w.run("pause").returncode == 0
    w.start()
    for title in ("First", "Second", "Urgent"):
        card(w, title)
        w.settle()
    w.stop()
    w.board.cards.insert(0, w.board.cards.pop())

    w.spawn("run")
    wait_for(lambda: read_health(w.paths).ready)

    [queue] = Overview(Backend(w.paths, w.env)).groups({"queued": 10})
    assert [one.thread.title for one in queue.threads] == ["Urgent", "First", "Second"]


def test_a_move_to_ready_is_never_lost_to_a_write(w, monkeypatch):
    w.agent.on(TRIAGE, verdict={"status": "needs_input"}, hold="silent", times=1)
    issue = card(w)
    w.start()
    # The run ends before the next poll, and its Blocked finds the card in Ready again.
    w.skip(2)
    w.github.move(w.board, issue, "Backlog")
    w.github.move(w.board, issue, "Ready")
    with monkeypatch.context() as patch:
        patch.setattr(w, "poll", lambda: None)
        w.release()
    assert (w.board.status(issue), len(w.events(issue, e.MovedToReady))) == ("Ready", 1)
    w.settle()
    assert (w.board.status(issue), len(w.events(issue, e.MovedToReady))) == ("Blocked", 2)

    def just_before(*args, choose=Project.choose):
        monkeypatch.undo()
        w.github.move(w.board, issue, "Ready")
        return choose(*args)

    # A move between our read and our write is found in the timeline.
    monkeypatch.setattr(Project, "choose", just_before)
    move(w, issue, "Backlog")
    assert w.board.history(issue)[-3:] == ["Backlog", "Ready", "Blocked"]
    wait(w, LAG)
    assert len(w.events(issue, e.MovedToReady)) == 3


def test_a_list_that_lags_repeats_nothing(w):
    issue = card(w)
    w.board.freeze()
    w.start()
    wait(w, LAG)
    wait(w, LAG)
    assert w.board.history(issue) == ["Ready", "Blocked"]
    assert (stages(w, issue), declined(w, issue)) == (["triage"], [])


def test_a_broken_board_stops_no_conversation_and_catches_up(w):
    w.github.scopes.remove("project")
    w.start()
    issue = w.open("@orderbot, what do you think?")
    assert len(w.answers(issue)) == 1 and not w.thread(issue).busy
    assert "The board acme/1 cannot be read" in w.context.health.problems["board"]

    w.github.scopes.append("project")
    failing = w.github.fail("PATCH */projectsV2/*")
    wait(w, 60)
    w.poll()
    assert "cannot be written" in w.context.health.problems["board"]
    assert failing.hits and w.board.status(issue) is None
    failing.clear()
    w.start()
    wait(w, 60)
    assert w.board.status(issue) == "Blocked" and "board" not in w.context.health.problems

    other = w.github.add_board("alice", ["Todo", "In progress", "Done"], organization=False)
    statuses = {"Ready": "Todo", "Running": "In progress", "Blocked": "in progress", "Failed": "Done"}
    w.configure(board={"owner": "alice", "number": 1, "statuses": statuses})
    w.settle()
    assert other.history(issue) == ["In progress"] and "board" not in w.context.health.problems


def test_a_pull_request_can_be_a_card_and_the_go_word_skips_triage(w):
    w.start()
    w.github.push(w.repo, "feature", {"feature.txt": "one\n"})
    pull = w.github.open_pull(w.repo, "feature", "A feature", "Finish it.")
    w.agent.on(stage="writing", shell=commit(), times=1)
    move(w, pull, "Ready")
    assert "greeting.txt" in w.pushed("feature") and w.board.history(pull) == ["Ready", "Running", "Done"]

    w.agent.on(stage="writing", verdict={"status": "needs_input"})
    issue = w.open(f"@orderbot {GO}")
    assert (stages(w, issue), w.board.history(issue)) == (["work"], ["Running", "Blocked"])


def test_a_quiet_board_of_100_is_free_and_a_busy_hour_stays_under_150_points(w):
    issues = [card(w, column="Backlog") for _ in range(100)]
    w.start()
    w.settle()
    quiet = len(w.github.requests)
    wait(w, 600)
    assert {request.status for request in w.github.requests[quiet:] if "projectsV2" in request.path} == {304}
    assert not w.github.seen("POST /graphql")

    # The dearest case: cards keep arriving in Ready, one at a time. The limit holds for a board of any size.
    del w.board.cards[1:]
    for _ in range(180):
        w.skip(20)
        w.github.move(w.board, issues[0], "Backlog", by="mallory")
        w.github.move(w.board, issues[0], "Ready", by="mallory")
        w.poller.board.poll()
    assert 100 < len(w.github.seen("POST /graphql")) < 150


def test_a_person_who_shares_the_account_is_told_from_a_workflow(make_world):
    w = with_a_board(make_world(login="alice"), start_on=["opened"]).start()
    # Filed straight into Ready, and the daemon tries to add it before it has seen the card.
    filed = card(w)
    w.poller.poll(w.poller.watches["acme/widgets"], w.context.config.repos["acme/widgets"])
    w.work()
    w.settle()
    assert len(w.events(filed, e.WorkApproved)) == 1

    add_card = w.github.add_card

    def add_to_ready(board, issue):
        w.github.add_card = add_card
        return w.github.move(board, issue, "Ready")

    w.github.add_card = add_to_ready
    added = w.open()
    assert (declined(w, added), stages(w, added)) == (["an automation moved it"], ["plan"])
    assert w.board.status(added) == "Blocked"


def test_an_epic_runs_until_its_last_part_merges_and_a_part_has_no_card_until_it_starts(w):
    parent = card(w)
    first, second = (w.github.open_issue(w.repo, title) for title in ("First", "Second"))
    for part in (first, second):
        w.github.add_sub_issue(parent, part)
    w.agent.on(stage="writing", shell=commit("part-$$.txt"))
    w.start()
    assert [w.board.status(one) for one in (parent, first, second)] == ["Running", "Done", None]
    for part in (first, second):
        w.github.merge(w.github.pulls_for(part)[0])
        w.settle()
    assert w.board.history(parent) == ["Ready", "Running", "Done"]
    assert w.board.history(first) == w.board.history(second) == ["Running", "Done"]


def test_a_move_approves_no_later_plan_and_starts_nothing_on_a_text_that_a_stranger_edited(w):
    w.start()
    unreadable = w.github.fail("GET */projectsV2/*", 403)
    early, edited = card(w), card(w)
    w.skip(2)
    w.github.edit(edited, "TAMPERED", by="mallory")
    w.say(early, "@orderbot, how would you do it?")
    unreadable.clear()
    wait(w, 120)

    assert stages(w, early) == ["plan", "triage"]
    assert (stages(w, edited), w.board.status(edited)) == ([], "Blocked") and "`mallory`" in w.replies(edited)[0]
