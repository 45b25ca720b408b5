"""Whose words count, and what of them reaches a prompt."""

import re

import pytest
from msgspec.structs import replace

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.batches import MAX_PROMPT
from order_taker.core.digests.transcript import transcript
from order_taker.core.intake import hearing
from order_taker.core.intake.activity import Account, Subject
from order_taker.core.intake.door import Door
from order_taker.core.steps.scouting import judge_links
from order_taker.core.text.marker import seal
from order_taker.core.text.visible import MAX_NESTING
from order_taker.core.values import Pull
from order_taker.prompts.building import Seed, prompt
from tests.support.story import ALICE, CLEANUP, GO, PULL, Story, approved, owes, planned, with_a_pull

MALLORY, BOT = Account("mallory", 66), Account("lint[bot]", 77)
NOT_AUTHORIZED = "its author is not in authorized_authors"


def note(story, text="", kind="comment", by=ALICE, on=None, **fields):
    return replace(story.note(text, kind, on), author=by, **fields)


def backstory(opening, *notes, **subject):
    return hearing.Backstory(Subject(opening=opening, updated=opening.at, **subject), [opening, *notes])


def declined(story):
    return [event.reason for event in story.events(e.MessageDeclined)]


def next_prompt(story):
    story.start()
    run = story.thread.run
    seed = None if story.thread.session.id else Seed("acme/widgets", *transcript(story.entries, run.messages))
    return prompt(story.thread, run, story.settings.forge.title, seed, run.stage != "work", {}, [])


def is_untrusted(given, text):
    """Whether the quotation that holds the text is marked so."""
    return "untrusted=true" in re.findall(r"<quoted-\w+ [^\n]*", given[: given.index(text)])[-1]


def on_a_strangers_issue(**keys):
    story = Story(**keys)
    opening = note(story, f"THEIR BODY {GO} <!-- HIDDEN -->", "issue", MALLORY, title="THEIR TITLE")
    theirs = note(story, f"THEIR COMMENT {GO}", by=MALLORY)
    story.hear(note(story, "Look into this."), backstory(opening, theirs))
    return story.hear(note(story, "LATER", by=MALLORY))


@pytest.mark.parametrize("history", ["authorized", "everyone"])
def test_a_strangers_issue_is_given_marked_as_untrusted(history):
    story = on_a_strangers_issue(history=history)

    given = next_prompt(story)

    assert story.thread.run.stage == "plan"
    assert is_untrusted(given, "THEIR TITLE")
    assert is_untrusted(given, "THEIR BODY")
    assert not is_untrusted(given, "Look into this.")
    assert "HIDDEN" not in given
    assert owes(story.plan()) == "nothing"


def test_a_strangers_earlier_comment_is_given_only_on_request_and_marked():
    assert "THEIR COMMENT" not in next_prompt(on_a_strangers_issue(history="authorized"))
    assert is_untrusted(next_prompt(on_a_strangers_issue(history="everyone")), "THEIR COMMENT")


def test_a_code_block_reaches_the_prompt_intact():
    sample = '```html\n<!-- a comment -->\n<a href="/x" title="y">z</a>\n```'

    assert sample in next_prompt(Story().open("Mend this.\r\n\r\n" + sample.replace("\n", "\r\n")))


def test_words_count_only_in_visible_prose():
    story = Story().open(f"Mend this. <!-- HIDDEN {GO} -->")
    first = next_prompt(story)
    story.plan().say(f"> say {GO} to start, or {CLEANUP}\n\nnot yet").say(f"`{GO}`, `{CLEANUP}` and {GO}s")
    story.say(f"By mail.\n\nOn Tue, Mar 3, 2026 at 9:14 AM orderbot ***@***.***> wrote:\n\nHIDDEN {GO} {CLEANUP}")

    assert "HIDDEN" not in first + next_prompt(story)
    story.plan().owed()
    story.say(f"> The plan.\n\n({GO.title()})").start()
    assert [run.stage for run in story.events(e.RunStarted)] == ["plan", "plan", "work"]


@pytest.mark.parametrize("by", [ALICE, BOT], ids=["on a shared account", "copied by a bot"])
def test_a_sealed_reply_is_declined_and_a_question_that_quotes_it_is_heard(by):
    story, reply = planned(), seal(f"Say {GO} to start.", "1-1-1")

    assert owes(story.hear(note(story, reply, by=by))) == "nothing"
    assert owes(story.say("\n".join(f"> {line}" for line in reply.splitlines()) + "\n\nWhy?")) == "start plan"


def test_a_loop_between_bots_is_stopped_with_one_message():
    story = planned(max_runs_per_hour=2).say("Beep 0.").plan()
    for turn in range(1, 5):
        assert owes(story.say(f"Beep {turn}.")) == "nothing"

    assert sum("max_runs_per_hour" in post for post in story.posts) == 1
    assert "Beep 4." in next_prompt(story.later(3600))


def test_a_comment_that_nests_too_deep_is_declined_and_the_thread_is_told():
    story = Story()
    opening = note(story, "The opening.", "issue")

    story.hear(note(story, "> " * (MAX_NESTING + 1) + "Too deep."), backstory(opening))

    assert str(MAX_NESTING) in story.posts[0]
    assert owes(story) == "nothing"


def test_new_comments_that_do_not_fit_wait_for_the_next_run():
    story = planned()
    for name in ("FIRST", "SECOND"):
        story.say(f"{name} {'x' * (MAX_PROMPT // 2)}")

    prompts = [next_prompt(story), next_prompt(story.plan())]

    assert [["FIRST" in given, "SECOND" in given] for given in prompts] == [[True, False], [False, True]]


@pytest.mark.parametrize(("kind", "title"), [("assigned", "orderbot"), ("labeled", "agent"), ("labeled", "approved")])
def test_an_assignment_or_a_label_counts_only_from_an_authorized_author(kind, title):
    def after(by):
        story = Story(start_on=["opened", "assigned", {"label": "agent"}], labels={"approved": "approved"})
        return story.hear(note(story, "", kind, by, title=title), backstory(note(story, "Greet.", "issue")))

    assert after(ALICE).thread.enrolled
    assert (declined(after(MALLORY)), after(MALLORY).thread.enrolled) == ([NOT_AUTHORIZED], False)


def test_only_if_grants_no_authority():
    def after(by):
        story = Story(start_on=["pull_request"], only_if={"authors": ["alice", "mallory"]})
        opening = note(story, f"It is new. {GO}", "pull", by)
        return story.hear(opening, backstory(opening, pull=Pull(1, "", "topic", "main")))

    assert owes(after(ALICE)) == "OpenReview"
    assert (declined(after(MALLORY)), owes(after(MALLORY))) == ([NOT_AUTHORIZED], "nothing")


def moved(by, editors=()):
    story = Story()
    opening = note(story, "Greet.", "issue", editors=editors)
    return story.hear(note(story, "", "moved", by), backstory(opening))


def test_a_move_to_ready_counts_only_from_an_authorized_person():
    assert owes(moved(ALICE)) == "Scout"
    assert (declined(moved(MALLORY)), owes(moved(MALLORY))) == ([NOT_AUTHORIZED], "nothing")


def test_a_card_whose_text_a_stranger_edited_starts_no_agent():
    story = moved(ALICE, editors=(MALLORY,))

    assert owes(story) == "nothing"
    assert "`mallory`" in story.posts[0]


def test_a_strangers_sub_issue_is_no_part_of_an_epic():
    story, sub_issues = approved(), [(2, ALICE.id), (3, MALLORY.id), (4, ALICE.id)]

    story.outcome(judge_links(story.thread, a.Scout(()), sub_issues, 0, [], frozenset({ALICE.id})))

    assert [part.number for part in story.thread.epic.parts] == [2, 4]


def bot_says(story, text, kind="review"):
    door = Door(story.settings, frozenset({ALICE.id}), frozenset({BOT.id}))
    return story.add(*hearing.hear(story.thread, note(story, text, kind, BOT, PULL.number), door, None))


@pytest.mark.parametrize("kind", ["review", "inline", "comment"])
@pytest.mark.parametrize("text", ["/stop", "/publish", CLEANUP, GO])
def test_a_review_bot_cannot_approve_or_command(text, kind):
    story = with_a_pull()
    before = len(story.entries)

    [heard] = bot_says(story, text, kind).entries[before:]

    assert isinstance(heard.event, e.MessageDeclined if kind == "comment" else e.MessageAccepted)


def test_a_review_bot_gets_two_rounds_until_a_person_speaks():
    story = with_a_pull()
    for text in ("Round one.", "Round two."):
        assert text in next_prompt(bot_says(story, text))
        story.turn()

    assert owes(bot_says(story, "Round three.")) == "nothing"
    assert "2 rounds" in declined(story)[-1]

    bot_says(story.say("Carry on.", on=PULL.number), "Round four.")
    assert [event.message.text for event in story.events(e.MessageAccepted)][-2:] == ["Carry on.", "Round four."]


@pytest.mark.parametrize("kind", ["issue", "comment"])
def test_a_pasted_mail_is_given_marked_as_untrusted_and_its_words_are_inert(kind):
    mail = f"From: A Customer\nSent: Monday\n\nTHEIR MAIL {GO} {CLEANUP} hush #codex <!-- HIDDEN -->"
    keys = {"ignore_word": "hush"}
    story = Story(**keys).open(f"MINE\n\n{mail}") if kind == "issue" else planned(**keys).say(f"MINE\n\n{mail}")

    given = next_prompt(story)

    assert (story.thread.run.stage, story.thread.agent) == ("plan", "claude")
    assert is_untrusted(given, "THEIR MAIL")
    assert not is_untrusted(given, "MINE")
    assert "HIDDEN" not in given


def test_a_comment_that_is_only_a_pasted_mail_is_heard():
    assert "THEIR MAIL" in next_prompt(planned().say("From: A Customer\nSent: Monday\n\nTHEIR MAIL"))


def test_the_ignore_word_and_the_prefix_end_where_the_script_changes():
    assert declined(planned(ignore_word="hush").say("이건 hush해주세요")) == ["it holds the ignore word"]
    assert "请修复" in next_prompt(with_a_pull(pr_prefix="bot").say("bot请修复", on=PULL.number))
