import pytest

from order_taker.core import events as e
from order_taker.core.digests.notices import notices
from order_taker.core.wording import messages
from tests.support.board import card, with_a_board
from tests.support.openapi import assert_conforms
from tests.support.world import GO, commit, to_alice

pytestmark = pytest.mark.slow

SPEC, PLAN, BRANCH = "docs/specs/greeting.md", "docs/specs/greeting.plan.md", "1-greeting"
PLANNING, WORKING = "write no code", "The plan is committed"


def with_specs(w, *names):
    issue = card(w)
    w.github.link_branch(issue, BRANCH)
    w.github.push(w.repo, BRANCH, dict.fromkeys(names, "Greet people.\n"))
    return issue


def test_a_spec_goes_from_ready_to_done_through_a_reviewed_plan(make_world):
    w = with_a_board(make_world(), review="single")
    issue = with_specs(w, SPEC)
    w.git("fetch", "--quiet")
    w.git("checkout", "--quiet", BRANCH)
    mine = w.git("rev-parse", "HEAD")
    (w.clone / SPEC).write_text("Not saved yet.\n")
    objection = {"severity": "high", "file": PLAN, "line": 1, "reason": "It forgets the tests."}
    w.agent.on(PLANNING, shell=commit(PLAN, "Greet."), reply="One step.")
    w.agent.on("Judge only the plan", verdict={"objections": [objection]}, times=1)
    w.agent.on(objection["reason"], stage="writing", shell=commit(PLAN, "Greet, and test."), reply="Two steps.")
    w.agent.on(WORKING, stage="writing", shell=commit(), reply="It greets.")
    w.start()

    (pull,) = w.github.pulls_for(issue)
    assert pull.head == BRANCH and "It greets." in pull.body
    assert w.github.diff(pull, "--name-only").split() == [SPEC, PLAN, "greeting.txt"]
    assert [run.facet for run in w.events(issue, e.ReviewerStarted)] == ["plan", "plan", "whole"]
    assert [run.stage for run in w.events(issue, e.RunStarted)] == ["work"] * 3
    assert SPEC in w.agent.calls()[0].prompt and "Two steps." in w.answers(issue)[0]
    assert len(w.events(issue, e.Pushed)) == 1
    assert not any("parts" in call.schema["properties"] for call in w.agent.calls())
    assert w.board.history(issue) == ["Ready", "Running", "Done"]

    w.github.merge(pull)
    w.settle()
    assert (w.git("branch", "--show-current"), w.git("rev-parse", "HEAD")) == (BRANCH, mine)
    assert (w.clone / SPEC).read_text() == "Not saved yet.\n"


def test_several_specs_ask_which_and_no_work_starts_without_a_plan(make_world):
    w = with_a_board(make_world(), specs_dir="specs")
    issue = with_specs(w, "specs/hello.md", "specs/goodbye.md", SPEC)
    w.start()
    (question,) = w.answers(issue)
    assert "specs/hello.md" in question and "specs/goodbye.md" in question and SPEC not in question
    assert w.board.status(issue) == "Blocked" and not w.agent.calls()
    assert [notice.kind for notice in notices(w.thread(issue), w.store.entries(w.key(issue)))] == ["needs_you"]

    w.say(issue, "Use hello.md.")
    assert to_alice(messages.NO_PLAN) in w.answers(issue)[-1] and w.board.status(issue) == "Blocked"

    w.agent.on(PLANNING, shell=commit("specs/hello.plan.md"))
    w.agent.on(WORKING, shell=commit())
    w.say(issue, "Try again.")
    assert {"specs/hello.plan.md", "greeting.txt"} <= set(w.pushed(BRANCH))
    assert w.board.status(issue) == "Done" and not w.events(issue, e.ReviewerStarted)


def test_a_linked_branch_with_no_spec_is_triaged_and_adopted(make_world):
    w = with_a_board(make_world())
    issue = with_specs(w, "notes.txt")
    w.agent.on(stage="writing", shell=commit())
    w.start()
    assert [run.stage for run in w.events(issue, e.RunStarted)] == ["triage", "work"]
    assert [pull.head for pull in w.github.pulls_for(issue)] == [BRANCH]
    assert {"notes.txt", "greeting.txt"} <= set(w.pushed(BRANCH))


def test_a_strangers_push_to_a_linked_branch_needs_a_go_given_in_knowledge_of_it(make_world):
    w = with_a_board(make_world())
    issue = with_specs(w, SPEC)
    first = w.github.push(w.repo, BRANCH, {SPEC: "Do something else.\n"}, by="mallory")
    w.start()
    assert "`mallory`" in w.answers(issue)[0] and first[:7] in w.answers(issue)[0]

    second = w.github.push(w.repo, BRANCH, {SPEC: "And more.\n"}, by="mallory")
    w.say(issue, GO)
    assert second[:7] in w.answers(issue)[1] and w.board.status(issue) == "Blocked" and not w.agent.calls()

    w.agent.on(PLANNING, verdict={"status": "needs_input"})
    w.say(issue, GO)
    assert [call.stage for call in w.agent.calls()] == ["writing"]
    assert_conforms(w.github.seen("GET */activity"))
