"""The rules that a user of the Ruby tool relies on."""

import json
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from order_taker import config
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake import hearing, ruby
from order_taker.core.intake.activity import Account, Subject
from order_taker.core.intake.door import Door, door_of
from order_taker.core.machine import Machine
from order_taker.core.ruby_state import RubyThread
from tests.support.story import ALICE, CLEANUP, GO, PULL, Story, owes, planned, with_a_pull

ME, MALLORY = Account("OrderBot", 9), Account("mallory", 66)
APP = {"github": {"app_id": 1, "private_key_file": "key"}}


def door(after_ruby=False, **keys):
    given = {"authorized_authors": ["alice", "orderbot"], "go_word": GO, "repos": {"a/b": {"path": "/clone"}}} | keys
    loaded = config.parse(json.dumps(given).encode(), Path("/"))
    machine = Machine(pins={"alice": ALICE.id, "orderbot": ME.id}, ruby={} if after_ruby else None)
    return door_of(loaded.repos["a/b"], loaded.file, machine, ME)


@pytest.mark.parametrize(
    ("keys", "heard"),
    [
        ({}, True),
        ({"own_account": "bot"}, False),
        (APP, False),
        ({"after_ruby": True}, False),
        ({"after_ruby": True, "own_account": "person"}, True),
        ({"after_ruby": True, "authorized_authors": ["orderbot"]}, True),
    ],
)
def test_whether_the_account_that_replies_is_heard(keys, heard):
    story = planned()

    story.add(*hearing.hear(story.thread, replace(story.note(GO), author=ME), door(**keys), None))

    assert story.thread.approved == heard
    assert [one.reason for one in story.events(e.MessageDeclined)] == [hearing.OWN_ACCOUNT] * (not heard)


def test_a_bots_old_replies_are_no_part_of_a_history_and_it_is_no_review_bot():
    story = Story()
    opening, reply = story.note("Add a greeting.", "issue"), replace(story.note("Shall I delete it all?"), author=ME)
    backstory = hearing.Backstory(Subject(opening, opening.at), [opening, reply])

    story.add(*hearing.hear(story.thread, story.note("Well?"), door(after_ruby=True), backstory))

    assert [message.text for message in story.events(e.HistoryRead)[0].messages] == ["Add a greeting."]
    assert not door(own_account="bot", review_bots=["orderbot"]).bots


def review(story, *said):
    notes = [story.note(text, kind, PULL.number) if isinstance(text, str) else text for kind, text in said]
    for note in notes:
        rest = [one for one in notes if one is not note]
        story.add(*hearing.hear(story.thread, note, Door(story.settings, frozenset({ALICE.id})), None, rest))
    return story


@pytest.mark.parametrize(
    "said",
    [
        [("review", f"Not this way. {CLEANUP}")],
        [("inline", CLEANUP)],
        [("review", CLEANUP), ("inline", "This is wrong.")],
        [("inline", "This is wrong."), ("inline", CLEANUP), ("review", "See the comments.")],
        [("inline", CLEANUP), ("review", CLEANUP)],
    ],
)
def test_the_cleanup_word_in_a_review_ends_the_thread_and_starts_no_run(said):
    story = review(with_a_pull(), *said)

    assert isinstance(story.owed(), a.CleanUp)
    assert owes(story.outcome(e.CleanedUp())) == "nothing"
    assert story.thread.phase == "archived"


def test_a_cleanup_word_that_is_code_or_that_a_stranger_put_there_ends_nothing():
    story = with_a_pull()
    edited = replace(story.note(CLEANUP, "inline", PULL.number), editors=(MALLORY,))

    review(story, ("inline", f"Rename `{CLEANUP}`."), ("inline", edited), ("review", "Nearly there."))

    assert [message.text for message in story.thread.inbox] == [f"Rename `{CLEANUP}`.", "Nearly there."]


def imported(**fields):
    pending = [{"type": "comment", "author": "alice", "body": "One more thing."}]
    old = {"phase": "work", "branch": "order-taker/issue-1", "worktree": "/old", "pending_events": pending} | fields
    story = Story()
    story.add(*ruby.take_over(1, msgspec.convert(old, RubyThread), story.settings, "main", "/old"))
    return story.add(e.HistoryRead())


@pytest.mark.parametrize("phase", ["work", "archived"])
@pytest.mark.parametrize("owed", [True, "merged", {"merged": True}])
def test_a_cleanup_that_the_ruby_tool_owed_is_done_and_nothing_runs(owed, phase):
    story = imported(pending_wind_down=owed, phase=phase)

    assert (isinstance(story.owed(), a.CleanUp), story.thread.workspace.path) == (True, "/old")
    assert owes(story.outcome(e.CleanedUp())) == "nothing"


@pytest.mark.parametrize("owed", [None, False])
def test_with_no_cleanup_owed_an_imported_thread_carries_on(owed):
    story = imported(pending_wind_down=owed)

    assert story.start()
    assert story.thread.run.stage == "work"
