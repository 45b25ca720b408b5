"""Large work is split into sub-issues, which are done in order."""

import os
import signal
from contextlib import suppress
from functools import partial

import pytest

from order_taker.core import events as e
from order_taker.core.digests.notices import notices
from order_taker.daemon import open_context
from order_taker.poller import Poller
from order_taker.router import Outbox, Router
from order_taker.router.delivery import Delivery
from tests.support.board import with_a_board
from tests.support.world import CLEANUP, GO, HUSH, commit, wait_for

pytestmark = pytest.mark.slow

NAMES = ("schema", "service", "screen")


def script(w, names=NAMES):
    """The parent's agent splits it. Each part's agent commits a file of the part's name."""
    parts = [{"title": f"The {name}", "body": f"Build the {name} layer."} for name in names]
    w.agent.on(stage="read-only", reply="I would split this by layer.")
    w.agent.on(stage="writing", verdict={"parts": parts})
    for name in names:
        w.agent.on(f"Build the {name} layer.", stage="writing", shell=commit(name))


def split(w, names=NAMES):
    script(w, names)
    epic = w.open("Please rewrite the shop.", "A new shop")
    w.say(epic, GO)
    return epic


def merge(w, part):
    w.github.merge(w.github.pulls_for(part)[-1])
    w.settle()


def begun(w, epic):
    return [len(w.github.pulls_for(part)) for part in epic.sub_issues]


class Killed(BaseException):
    pass


@pytest.fixture
def keep_dying(monkeypatch):
    """Runs daemons that each die at their first step: an append to the log, or a write that is not yet recorded."""
    send, sent = Delivery.send, set()

    def send_and_die(delivery):
        delivered = send(delivery)
        if delivery._marker in sent:
            return delivered
        sent.add(delivery._marker)
        raise Killed

    def die_past(store, position):
        if store.position() > position:
            raise Killed

    def live(w):
        w.stop()
        w.context = open_context(w.paths, w.env, w.now)
        w.context.store.on_change = partial(die_past, w.store, w.store.position())
        w.poller, w.outbox = Poller(w.context), Outbox(w.context)
        w.router = Router(w.context, w.outbox, lambda work: work())
        with suppress(Killed):
            w.poll()
            for _ in range(8):
                w.skip(min(5, w.router.step(), w.outbox.step()))
            return False
        return True

    def until_nothing_is_owed(w):
        return next(deaths for deaths in range(300) if not live(w))

    monkeypatch.setattr(Delivery, "send", send_and_die)
    return until_nothing_is_owed


def test_three_parts_are_done_in_order_by_a_daemon_that_dies_at_every_step(make_world, keep_dying):
    w = make_world().start()
    script(w)
    epic = w.github.open_issue(w.repo, "A new shop", "Please rewrite the shop.", by="alice")
    deaths = keep_dying(w)
    w.github.comment(epic, GO, by="alice")

    for done, name in enumerate(NAMES):
        deaths += keep_dying(w)
        assert [part.title for part in epic.sub_issues] == [f"The {name}" for name in NAMES]
        assert begun(w, epic) == [1] * (done + 1) + [0] * (2 - done)
        assert epic.state == "open"
        [pull] = w.github.pulls_for(epic.sub_issues[done])
        progress, pointer = w.replies(epic)[-2:]
        assert (progress.count("- [x]"), progress.count("- [ ]")) == (done, 3 - done)
        assert f"#{pull.number}. Your turn" in pointer
        assert pull.base == "main"
        assert set(NAMES) & set(w.pushed(pull.head)) == set(NAMES[: done + 1])
        prompt = w.agent.calls()[-1].prompt
        assert [other for other in NAMES if f"Build the {other} layer." in prompt] == [name]
        assert "I would split this by layer." in prompt
        w.github.merge(pull)
    deaths += keep_dying(w)

    assert deaths > 80
    assert [issue.state for issue in (epic, *epic.sub_issues)] == ["closed"] * 4
    assert {w.thread(issue).phase for issue in (epic, *epic.sub_issues)} == {"archived"}
    assert len(w.repo.issues) == 1 + 3 + 3
    assert len({call.session_id for call in w.agent.calls()}) == 4
    assert len(w.agent.calls()) == 2 + 3
    assert len(w.replies(epic)) == len(set(w.replies(epic)))
    assert w.replies(epic)[-1].count("- [x]") == 3


def test_a_part_whose_creation_was_cut_off_by_kill_9_is_made_once(make_world):
    w = make_world().start()
    w.stop()
    script(w, NAMES[:2])
    epic = w.github.open_issue(w.repo, "A new shop", f"Please rewrite the shop. {GO}", by="alice")
    unanswered = w.github.fail("POST */issues", None, applied=True)
    daemon = w.spawn("run")
    wait_for(lambda: unanswered.hits)
    os.killpg(daemon.pid, signal.SIGKILL)
    daemon.wait()

    w.start()

    assert [part.title for part in epic.sub_issues] == ["The schema", "The service"]
    assert begun(w, epic) == [1, 0]
    assert len(w.repo.issues) == 1 + 2 + 1


def test_a_part_closed_without_a_merge_pauses_until_it_is_tried_again_or_skipped(w):
    epic = split(w)
    first, second, _ = epic.sub_issues

    w.github.close(w.github.pulls_for(first)[0])
    w.settle()
    assert f"#{first.number} ended without a merge" in w.replies(epic)[-1]
    assert "paused" in (notice := notices(w.thread(epic), w.store.entries(w.key(epic)))[-1]).message
    assert isinstance(w.events(epic)[notice.position - 1], e.PartChanged)
    assert begun(w, epic) == [1, 0, 0]

    w.agent.on(stage="writing", shell=commit("schema", "again"), times=1)
    w.say(first, GO)
    assert not w.thread(epic).needs_you
    merge(w, first)
    assert begun(w, epic) == [2, 1, 0]

    w.github.close(second)
    w.settle()
    w.say(epic, GO)
    assert begun(w, epic) == [2, 1, 1]
    assert f"- [ ] #{second.number} (skipped)" in w.replies(epic)[-2]


def test_a_part_that_was_deleted_while_it_waited_is_not_built(w):
    epic = split(w, NAMES[:2])
    first, second = epic.sub_issues

    w.github.delete(second)
    merge(w, first)

    assert f"#{second.number} ended without a merge" in w.replies(epic)[-1]
    assert len(w.repo.pulls) == 1


@pytest.mark.parametrize("word", ["/stop", CLEANUP])
def test_stopping_the_parent_stops_the_rest_until_its_next_go(w, word):
    epic = split(w, NAMES[:2])

    w.say(epic, word)
    merge(w, epic.sub_issues[0])
    assert begun(w, epic) == [1, 0]
    assert any("no further part starts" in reply for reply in w.replies(epic))

    w.say(epic, GO)
    assert begun(w, epic) == [1, 1]
    # With nothing left to start, a stop holds nothing back.
    w.say(epic, word)
    merge(w, epic.sub_issues[1])
    assert epic.state == "closed"


@pytest.mark.parametrize("paused", [False, True])
def test_stopping_the_parent_ends_the_run_of_its_part(w, paused):
    script(w, NAMES[:2])
    w.agent.on("Build the schema layer.", stage="writing", hold="tool", times=1)
    epic = w.open(f"Please rewrite the shop. {GO}")
    assert w.held()
    if paused:
        w.github.close(epic.sub_issues[1])
        w.settle()

    w.say(epic, "/stop")

    w.until(lambda: w.events(epic.sub_issues[0], e.RunEnded))
    assert [ended.status for ended in w.events(epic.sub_issues[0], e.RunEnded)] == ["stopped"]
    w.agent.on("carry on with it", stage="writing", shell=commit("schema"))
    w.say(epic, GO)
    assert begun(w, epic) == [1, 0]


def test_sub_issues_by_authorized_authors_are_done_in_their_own_order(make_world):
    w = make_world()
    script(w)
    epic = w.github.open_issue(w.repo, "A new shop", "Please rewrite the shop.", by="alice")
    service, schema, screen = (
        w.github.open_issue(w.repo, name, f"Build the {name} layer.", by=author)
        for name, author in (("service", "alice"), ("schema", "bob"), ("screen", "mallory"))
    )
    for part in (schema, screen, service):
        w.github.add_sub_issue(epic, part)
    w.skip(3600)
    w.start()

    w.say(epic, GO)
    assert begun(w, epic) == [1, 0, 0]
    assert f"#{screen.number}" in w.replies(epic)[0]
    merge(w, schema)
    merge(w, service)

    assert begun(w, epic) == [1, 0, 1]
    assert epic.state == "closed"
    assert len(w.agent.calls()) == 2
    assert not any("screen" in call.prompt for call in w.agent.calls())


def test_more_than_twenty_parts_are_refused_and_a_part_is_not_split_again(w):
    w.agent.on(stage="writing", verdict={"parts": [{"title": f"Step {step}", "body": ""} for step in range(21)]})
    issue = w.open(f"Do everything. {GO}")
    assert "at most 20 parts" in w.agent.calls()[-1].prompt
    assert len(w.agent.calls()) == 2
    assert len(w.repo.issues) == 1
    assert w.thread(issue).needs_you

    w.agent.on(stage="writing", verdict={"parts": [{"title": "Half", "body": "Half of it."}]})
    w.say(issue, "Fewer, please.")
    [part] = issue.sub_issues
    assert not part.sub_issues
    assert len(w.repo.issues) == 2
    assert "parts" not in w.agent.calls()[-1].schema["properties"]


def test_a_question_on_the_parent_is_answered_read_only_and_starts_no_part(w):
    epic = split(w, NAMES[:2])

    w.say(epic, "How is it going?")

    assert w.agent.calls()[-1].stage == "read-only"
    assert w.agent.calls()[-1].session_id == w.agent.calls()[0].session_id
    assert begun(w, epic) == [1, 0]
    assert not w.thread(epic).needs_you


def test_a_sub_issue_with_a_session_is_given_the_parents_plan_and_its_cards_demands(make_world):
    w = with_a_board(make_world(), start_on=["opened"]).start()
    w.agent.on(stage="writing", verdict={"status": "needs_input"})
    epic, part = w.open("Keep the old addresses."), w.open("Build the schema layer.")
    w.github.add_sub_issue(epic, part)
    w.github.add_sub_issue(epic, w.github.open_issue(w.github.add_repo("acme/other", w.root / "other.git"), "Far"))
    w.github.choose(w.board, epic, "Evidence", "Required")
    w.settle()

    w.say(epic, GO)
    w.say(epic, "/status")

    _, planned, worked = w.agent.calls()
    assert worked.session_id == planned.session_id and "Keep the old addresses." in worked.prompt
    assert "evidence" in worked.schema["properties"]
    left_out, _, pointer, status = w.answers(epic)[1:]
    assert "other repos (1)" in left_out and f"Your turn, @alice: reply in #{part.number}" in pointer
    assert f"0 of 1 merged, #{part.number} started" in status and status.endswith("Your turn, @alice.")


@pytest.mark.parametrize(("editor", "cause"), [("mallory", "`mallory`"), ("bob", "the ignore word")])
def test_a_sub_issue_whose_text_cannot_be_used_asks_what_is_wanted(make_world, editor, cause):
    w = make_world()
    epic, part = (w.github.open_issue(w.repo, title, "Honest.") for title in ("Whole", "Part"))
    w.github.add_sub_issue(epic, part)
    w.skip(2)
    w.github.edit(part, f"Changed. {HUSH}", by=editor)
    w.skip(3600)
    w.start()

    w.say(epic, GO)
    assert cause in w.replies(part)[0] and not w.agent.calls()

    w.agent.on(stage="writing", verdict={"status": "needs_input"})
    w.say(part, "Build the schema layer.")
    [call] = w.agent.calls()
    assert call.stage == "writing" and ("Changed." in call.prompt) == (editor == "bob")


def test_what_github_refuses_of_an_epic_is_said_and_loses_no_part(w):
    creating = w.github.fail("POST */issues", 410)
    w.github.fail("POST */sub_issues", 403)
    w.github.fail("PATCH */issues/1", 403)
    epic = split(w, NAMES[:1])
    assert "could not open a sub-issue" in w.replies(epic)[-1]

    creating.clear()
    w.say(epic, GO)
    merge(w, w.repo.issues[2])

    assert sum("could not make it a sub-issue" in reply for reply in w.replies(epic)) == 1
    assert "could not close this issue" in w.replies(epic)[-1]
    assert len(w.repo.issues) == 1 + 1 + 1


@pytest.mark.parametrize(("author", "is_built"), [("bob", False), ("mallory", True)])
def test_a_part_that_a_teammate_has_a_pull_request_for_is_theirs(w, author, is_built):
    epic = split(w)
    first, second, _ = epic.sub_issues
    w.github.account(author)
    w.github.push(w.repo, "mine", {"service": "Mine.\n"}, by=author)
    w.github.open_pull(w.repo, "mine", "The service", f"Closes #{second.number}", by=author)
    w.configure(start_on=["assigned"])
    merge(w, first)
    assert (w.thread(second).approved, "in the hands of @bob" in w.replies(epic)[-1]) == (is_built, not is_built)
