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
    "change", [{}, {"body": "SMUGGLED"}, {"title": "SMUGGLED"}, {"attached": "![](https://git.example/SMUGGLED)"}]
)
def test_an_issue_that_a_label_starts_is_given_as_it_was_first_read(change):
    story, opening = opened("THE TEXT", True, start_on=[{"label": "agent"}])

    story.hear(note(story, kind="labeled", title="agent"), backstory(replace(opening, untouched=False, **change)))

    given = next_prompt(story)
    assert "THE TEXT" in given and "SMUGGLED" not in given and not is_untrusted(given, "THE TEXT")
    assert ["as it first stood" in post for post in story.posts] == [True] * bool(change)


@pytest.mark.parametrize(("first", "was_untouched"), [("THE TEXT", False), ("hush, not yet", True)])
def test_one_that_was_never_read_untouched_and_wanted_is_marked(first, was_untouched):
    keys = {"start_on": [{"label": "agent"}], "ignore_word": "hush", "labels": {"approved": "ok"}}
    story, opening = opened(first, was_untouched, **keys)

    now = replace(opening, untouched=False, body="THE TEXT\n\n- [ ] #2")
    story.hear(note(story, kind="labeled", title="agent"), backstory(now))

    assert is_untrusted(next_prompt(story), "THE TEXT")
    assert story.posts[0].endswith("post that again in a comment. The go must come in a comment, or by the label `ok`.")


def test_an_ignore_word_that_is_edited_in_is_obeyed():
    story, opening = opened("THE TEXT", True, start_on=[{"label": "agent"}], ignore_word="hush")

    story.hear(note(story, kind="labeled", title="agent"), backstory(replace(opening, untouched=False, body="hush")))

    assert declined(story)[-1] == "its issue holds the ignore word"


def test_an_edited_comment_is_left_out_of_a_threads_history_and_named():
    story, opening = opened("THE TEXT", True, start_on=[{"label": "agent"}])
    kept, edited = note(story, "AS WRITTEN", untouched=True), note(story, "EDITED", untouched=False)
    earlier = kept, replace(edited, url="https://git.example/edited"), note(story, by=MALLORY, untouched=False)

    given = next_prompt(story.hear(note(story, kind="labeled", title="agent"), backstory(opening, *earlier)))

    assert "AS WRITTEN" in given and "EDITED" not in given
    assert story.posts[0].endswith("Post again whatever still matters of https://git.example/edited")


def test_a_new_title_is_recorded_and_not_passed_on():
    story, opening = opened("THE TEXT", True)
    retitled = replace(opening, title="Another", untouched=False)

    story.add(*edits.hear(story.thread, retitled, Door(story.settings, frozenset({ALICE.id})), story.entries))

    assert declined(story) == ["its new title is not given, since Gitea does not say who wrote it"]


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


def test_the_turn_to_post_again_is_its_authors():
    story = planned(**GITEA)

    assert "Your turn, @alice: post it again" in story.hear(note(story, "More.", untouched=False)).posts[-1]
