"""REST and GraphQL each have a quota of their own."""

import pytest

from order_taker.demo.standin import Note
from order_taker.forge.limits import GRAPHQL, REST, Limits
from tests.support.board import card, with_a_board
from tests.support.polling import accepted, idle
from tests.support.world import GO, commit

SPENT = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "599"}


@pytest.mark.parametrize(
    ("resource", "headers", "limited", "waits"),
    [
        (GRAPHQL, SPENT | {"x-ratelimit-resource": "graphql"}, False, (0, 600)),
        (GRAPHQL, SPENT, True, (0, 600)),
        (REST, SPENT | {"x-ratelimit-resource": "core"}, True, (600, 0)),
        (REST, SPENT | {"x-ratelimit-resource": "search"}, True, (0, 0)),
        (GRAPHQL, {"retry-after": "30"}, True, (30, 30)),
        (GRAPHQL, SPENT | {"retry-after": "30"}, True, (30, 600)),
        (GRAPHQL, {}, True, (60, 60)),
    ],
)
def test_a_quota_holds_its_own_requests_and_a_secondary_limit_holds_all(resource, headers, limited, waits):
    limits = Limits(lambda: 0)
    limits.observe(resource, headers, 0, limited)
    assert (limits.closed_for, limits.wait_for(GRAPHQL)) == waits


@pytest.mark.slow
def test_with_graphql_spent_only_what_needs_it_waits(w):
    edited, plain, approved = w.open(), w.open(), w.open()
    w.agent.on(stage="writing", shell=commit())
    w.github.exhaust(3000, resource="graphql")
    w.github.requests.clear()
    comment = w.github.comment(edited, "Frist.")
    w.skip(2)
    w.github.edit(comment, "First.")
    w.say(approved, GO)
    w.say(plain, "And another thing.")

    assert (len(w.answers(edited)), len(w.answers(plain)), w.github.pulls_for(approved)) == (1, 2, [])
    assert len(w.github.seen("POST /graphql")) == 1
    health = w.context.health.repos["acme/widgets"]
    assert (health.problem, set(health.troubles.values())) == ("", {"GitHub's GraphQL quota is spent"})

    w.skip(3000)
    w.settle()
    assert accepted(w, edited)[-1] == "First."
    assert w.github.pulls_for(approved)


@pytest.mark.slow
def test_a_card_waits_in_ready_until_graphql_can_say_who_moved_it(make_world):
    w = with_a_board(make_world()).start()
    w.github.exhaust(3000, resource="graphql")
    issue = card(w)
    for _ in range(3):
        w.settle()
        w.skip(300)
    assert "who moved a card. GitHub's GraphQL quota is spent" in w.context.health.problems["board"]
    assert (w.board.status(issue), w.agent.calls()) == ("Ready", [])

    w.skip(2200)
    w.settle()
    assert w.thread(issue).enrolled
    assert "board" not in w.context.health.problems


@pytest.mark.slow
def test_a_review_thread_is_answered_at_once_and_resolved_when_graphql_is_back(w):
    _, pull = w.build()
    w.agent.on(shell=commit("fix.txt"), outcome="fixed", hold="tool", times=1)
    firsts = w.github.review(pull, notes=[Note("Mend this."), Note("And this.")]).comments
    w.settle()
    w.github.exhaust(3000, resource="graphql")
    w.release()
    w.say(pull, "Why so?")
    assert [one.reply_to for one in pull.inline if one.via_api] == firsts
    assert (w.agent.calls()[-1].prompt.count("Why so?"), [first.resolved for first in firsts]) == (1, [False] * 2)
    assert not w.thread(pull).outbox.abandoned

    w.skip(3000)
    w.settle()
    assert [first.resolved for first in firsts] == [True] * 2


def test_with_rest_spent_nothing_is_polled_until_it_resets(w):
    w.github.exhaust(3000)
    w.github.requests.clear()
    idle(w, 2900)
    assert len(w.github.requests) == 1
    assert w.context.forge.limits.wait_for(GRAPHQL) == 0
