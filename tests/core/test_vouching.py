"""Whose words count on a forge that names no editors."""

import pytest
from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.intake import edits
from order_taker.core.intake.door import Door
from order_taker.core.intake.unlogged import own_marker
from order_taker.core.steps.scouting import listed_parts
from order_taker.core.text.marker import seal
from order_taker.core.values import Message, Place
from tests.core.test_who_is_heard import MALLORY, backstory, declined, is_untrusted, next_prompt, note
from tests.support.story import ALICE, CLEANUP, GO, ME, Story, owes, planned

GITEA = {"gitea": {"url": "https://git.example"}}
ORDERS = f"/agent codex\n/base evil\n\nTHE TEXT {GO}"


def opened(text, untouched, **keys):
    story = Story(**GITEA, **keys)
    opening = note(story, text, "issue", untouched=untouched)
    return story.hear(opening, backstory(opening)), opening


@pytest.mark.parametrize("text", [GO, "/stop", "/publish", CLEANUP, "A question."])
def test_an_edited_comment_does_nothing_but_ask_for_a_new_one(text):
    story = planned(**GITEA)
    before = story.thread.version

    story.hear(note(story, text, untouched=False))

    assert [type(entry.event) for entry in story.entries[before:]] == [e.MessageDeclined, e.WriteQueued]
    assert "Gitea does not say who" in story.posts[-1] and "post it again as a new comment" in story.posts[-1]


@pytest.mark.parametrize(("text", "by"), [("hush, a note", ALICE), (GO, MALLORY)])
def test_none_is_asked_for_where_the_comment_would_have_been_left_alone(text, by):
    story = planned(**GITEA, ignore_word="hush")
    before = story.thread.version

    story.hear(note(story, text, by=by, untouched=False))

    assert [type(entry.event) for entry in story.entries[before:]] == [e.MessageDeclined]


def test_an_untouched_issue_gives_its_orders():
    story, _ = opened(f"THE TEXT {GO}", untouched=True)

    assert story.thread.approved and not story.posts


def test_a_touched_issue_is_only_planned_and_is_marked():
    story, _ = opened(ORDERS, untouched=False)

    assert not (story.thread.approved or story.events(e.CommandGiven | e.AgentChosen | e.BaseRequested))
    assert story.posts[0].endswith("The go must come in a comment.")
    assert is_untrusted(next_prompt(story), "THE TEXT")


def test_a_go_in_a_comment_counts_on_a_touched_issue():
    story = opened(ORDERS, untouched=False)[0].plan()

    assert story.hear(note(story, GO, untouched=True)).thread.approved


@pytest.mark.parametrize(
    ("was_untouched", "change", "is_trusted"),
    [
        (True, {}, True),
        (False, {}, False),
        (True, {"body": "THE TEXT, and more"}, False),
        (True, {"title": "Another"}, False),
        (True, {"attached": "![](https://git.example/attachments/1)"}, False),
    ],
)
def test_an_issue_that_a_label_starts_is_trusted_only_as_it_was_first_read(was_untouched, change, is_trusted):
    story, opening = opened("THE TEXT", was_untouched, start_on=[{"label": "agent"}])

    story.hear(note(story, kind="labeled", title="agent"), backstory(replace(opening, untouched=False, **change)))

    assert (not is_untrusted(next_prompt(story), "THE TEXT"), not story.posts) == (is_trusted, is_trusted)


def test_an_edited_comment_is_left_out_of_a_threads_history():
    story, opening = opened("THE TEXT", True, start_on=[{"label": "agent"}])
    earlier = note(story, "AS WRITTEN", untouched=True), note(story, "EDITED", untouched=False)

    given = next_prompt(story.hear(note(story, kind="labeled", title="agent"), backstory(opening, *earlier)))

    assert "AS WRITTEN" in given and "EDITED" not in given


def test_a_later_edit_is_recorded_and_not_passed_on():
    story = planned(**GITEA)
    comment = note(story, "Use tabs.", untouched=True)
    story.hear(comment).plan()
    edited = replace(comment, body="Use spaces.", untouched=False)

    story.add(*edits.hear(story.thread, edited, Door(story.settings, frozenset({ALICE.id})), story.entries))

    assert declined(story) == ["its edit is not given, since Gitea does not say who made it"]
    assert (story.thread.conversation.unheard, owes(story)) == ([], "nothing")


def test_a_marker_that_may_have_been_edited_in_is_not_ours():
    ours = note(Story(), seal("An answer.", "1-5-1000"), by=ME, untouched=True)

    assert own_marker(ours, ME) and not own_marker(replace(ours, untouched=False), ME)


@pytest.mark.parametrize(
    ("said", "parts"),
    [
        (["- [ ] #3\n* [ ] #2 the second\n1. [ ] https://git.example/acme/widgets/issues/4"], [3, 2, 4]),
        (["- [x] #3\n- #4\n- [ ] see #5\n- [ ] other/repo#6\n- [ ] #1\n> - [ ] #7\n```\n- [ ] #8\n```"], []),
        (["- [ ] #2\r\n- [ ] #2\r\n", "Go on."], [2]),
        (["- [ ] #2", "Rather:\n- [ ] #3"], [3]),
    ],
)
def test_the_latest_checklist_names_an_epics_parts(said, parts):
    messages = [Message(f"comment:{index}", "comment", Place(1), text, "alice") for index, text in enumerate(said)]
    others = [replace(messages[0], text="- [ ] #9", trusted=False), Message("run", "reply", Place(0), "- [ ] #9")]

    assert listed_parts(planned().thread, [*messages, *others], "https://git.example", "acme/widgets") == parts
