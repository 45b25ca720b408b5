"""A go is something that a person meant, about something that they saw. People talk, and take work back."""

import pytest
from msgspec.structs import replace

from order_taker.core import events as e
from order_taker.core.intake import backlog, withdrawing
from order_taker.core.intake.activity import Account, Subject
from order_taker.core.intake.door import Door
from order_taker.core.intake.hearing import Backstory, hear
from order_taker.core.steps.epics import is_left_to
from order_taker.core.steps.reviews import notice_push
from order_taker.core.values import Closing, FailedCheck, Inventory, Label, Move, Pull, Verdict
from order_taker.core.wording import team
from tests.support.story import (
    ALICE,
    BASE,
    GO,
    ME,
    Story,
    approved,
    gated,
    owes,
    planned,
    running,
    sha,
    with_a_pull,
)

PHRASES = {"approval_phrases": ["lgtm"]}
LABELS = {"labels": {"approved": "go", "waiting": "yours"}}
ADDRESSED = {"answer": "addressed"}
THEIRS = Pull(1, "", "patch", "main", "bob")
MERGED = e.Closed(2, 2000, "merged")
MALLORY = Account("mallory", 66)


def rested(story):
    story.owed()
    return story


def act(story, kind, title="", **more):
    return story.hear(replace(story.note("", kind), title=title, **more))


def their_pull(**keys):
    return Story(**keys).add(e.Enrolled(1, THEIRS), e.HistoryRead())


def review(story):
    """The review that was asked for is made."""
    action = story.owed()
    story.outcome(e.ReviewOpened(sha(7), action.since, action.facets, BASE, action.pull))
    for _ in action.facets:
        story.ends(verdict=Verdict("done", "Fine."))
    return rested(story)


def reviewed(**keys):
    return review(their_pull(**keys).say("/review"))


def merged(**keys):
    story = rested(with_a_pull(**keys).add(MERGED, e.Closed(1, 2000))).outcome(e.CleanedUp(branch_deleted=True))
    return story.later(9000)


def replanning(**keys):
    story = planned(**keys).say("Use Postgres.")
    story.start()
    return story


def begun(story):
    story.start()
    return story


def late(story, give):
    """The go is given, and heard only after the new plan is posted."""
    note = give(story.later(10))
    rested(story.later(10).plan())
    return story.hear(note)


GOES = {
    "a phrase on a waiting plan": (lambda: planned(**PHRASES).say("LGTM"), True),
    "with a thumb up": (lambda: planned(**PHRASES).say("LGTM 👍🏽"), True),
    "with one that is spelled out": (lambda: planned(**PHRASES).say("lgtm :+1:"), True),
    "with a thumb down": (lambda: planned(**PHRASES).say("LGTM 👎"), False),
    "on a teammate's pull request": (lambda: rested(their_pull(**PHRASES).say("Why?").plan()).say("LGTM"), False),
    "after thanks on what is merged": (lambda: rested(merged(**PHRASES).say("Thanks!").plan()).say("LGTM"), False),
    "Ready, with a plan": (lambda: act(planned(), "moved"), True),
    "Ready, while it is redone": (lambda: rested(act(replanning(), "moved").plan()), False),
    "Ready, while the redoing is queued": (lambda: act(planned().say("Use Postgres."), "moved"), False),
    "Ready, heard after the new plan": (lambda: late(replanning(), lambda story: story.note("", "moved")), False),
    "Ready again, after it": (lambda: act(rested(act(replanning(), "moved").plan()), "moved"), True),
    "the label, while it is redone": (lambda: act(replanning(**LABELS), "labeled", "go"), False),
    "the go word, while it is redone": (lambda: replanning().say(GO), False),
    "the go word, heard after the new plan": (lambda: late(replanning(), lambda story: story.note(GO)), False),
    "the go word, while `/plan` redoes it": (lambda: begun(with_a_pull().say("/plan Use Postgres.")).say(GO), False),
    "the go word, with a change that no plan will show": (lambda: planned().say("Use Postgres.").say(GO), True),
    "the go word, before any plan": (lambda: Story().open().say(GO), True),
}


@pytest.mark.parametrize(("story", "is_go"), GOES.values(), ids=GOES)
def test_what_is_a_go(story, is_go):
    assert bool(story().thread.life.go) == is_go


def test_a_go_about_an_old_plan_says_so_costs_no_run_and_its_label_comes_off():
    story = rested(act(replanning(**LABELS).say(GO), "labeled", "go").plan())
    assert (owes(story), sum(team.PLAN_REDONE in post for post in story.posts)) == ("nothing", 2)
    assert Label(1, "go", on=False) in story.writes


@pytest.mark.parametrize(("handed_at", "starts"), [(5, True), (9000, False)])
def test_a_comment_starts_what_was_assigned_before_it(handed_at, starts):
    story = Story(start_on=["assigned"], **ADDRESSED)
    subject = Subject(story.note("Old.", "issue"), 5, assignees=frozenset({"orderbot"}))
    assert story.hear(story.note("Any news?"), Backstory(subject, [subject.opening], handed_at)).thread.live == starts


@pytest.mark.parametrize(
    ("start_on", "body", "assigner", "why"),
    [
        (["opened"], "Old.", None, "opened: it is planned"),
        (["opened"], GO, None, "opened: work starts"),
        (["assigned"], GO, ALICE, "assigned: it is planned"),
        (["assigned"], "Old.", MALLORY, ""),
        (["mention"], "Old.", ALICE, ""),
    ],
)
def test_the_backlog_is_what_would_have_started(start_on, body, assigner, why):
    story = Story(start_on=start_on)
    subject = Subject(story.note(body, "issue"), 5, assignees=frozenset({"orderbot"} if assigner else ()))
    acts = [replace(story.note("", "assigned"), title="orderbot", author=assigner)] if assigner else []
    assert backlog.starters(story.thread, subject, acts, Door(story.settings, frozenset({ALICE.id}), me=ME))[1] == why


# Epics.


def epic(assignees=(), **keys):
    story = approved(**keys)
    story.parts, story.assignees = {number: Story(number, **keys) for number in (11, 12)}, {11: assignees}
    return rested(story.outcome(e.Scouted(parts=(11, 12))))


def started(story):
    return [number for number, part in rested(story).parts.items() if part.thread.approved]


def test_a_part_that_is_assigned_is_theirs_and_the_epic_goes_on_when_their_work_closes_it():
    story = epic(("bob",))
    assert (started(story), "#11, is in the hands of @bob" in story.posts[-1]) == ([], True)
    story.parts[11].add(e.Closed(11, 2000, "fixed"))
    assert (started(story), story.thread.epic.states) == ([12], ["merged", "started"])


def test_an_assigned_part_is_ours_after_a_go_on_it_or_after_it_is_unassigned():
    story = epic(("bob",))
    story.parts[11].say(GO)
    assert rested(story).thread.epic.states == ["started", "waiting"]
    story = epic(("bob",))
    story.assignees = {}
    assert started(story.say(GO)) == [11]


@pytest.mark.parametrize(("asked", "goes_on"), [("", True), ("Explain it, and change nothing yet.", False)])
def test_an_epic_goes_on_after_a_part_that_needed_no_commit(asked, goes_on):
    story = epic()
    part = story.parts[11].add(e.HistoryRead())
    if asked:
        part.turn("needs_input")
        part.say(asked)
    part.turn()
    assert (Closing(11) in rested(part).writes, 12 in started(story)) == (goes_on, goes_on)


def test_parts_that_are_dragged_to_ready_with_their_epic_go_in_order():
    story = epic()
    second = act(story.parts[12].add(e.HistoryRead(), e.CardSeen(12, "ready")).later(0, has_board=True), "moved")
    assert is_left_to(story.thread, second.thread, parent_is_ready=False)
    assert is_left_to(Story().thread, second.thread, parent_is_ready=True)
    assert not is_left_to(Story().thread, second.thread, parent_is_ready=False)
    second.outcome(e.PartDeferred(1))
    assert (owes(second), [one for one in second.writes if isinstance(one, Move)]) == ("nothing", [])
    story.parts[11].add(e.Closed(11, 2000, "fixed"))
    assert (started(story), owes(second)) == ([12], "Scout")


def test_a_part_that_is_theirs_or_was_taken_back_is_not_built():
    story = epic(("bob",))
    assert is_left_to(story.thread, act(story.parts[11].add(e.HistoryRead()), "moved").thread, parent_is_ready=False)
    story = epic()
    withdrawn(act(story.parts[12].add(e.HistoryRead()), "moved"), False)
    story.parts[11].add(e.Closed(11, 2000, "fixed"))
    assert (started(story), "#12, was taken back" in story.posts[-1]) == ([], True)
    act(story.parts[12], "moved")
    assert started(story) == [12]


def test_an_epics_cap_counts_its_parts():
    story = approved(max_cost_per_thread=5).later(0, spent_on_epic=6)
    assert (owes(story), "with its parts, has cost $6.00" in story.posts[-1]) == ("nothing", True)


# Taking it back.


def withdrawn(story, is_authorized):
    return story.add(*withdrawing.withdraw(story.thread, team.CARD_MOVED, "bob", is_authorized))


def planning_with_a_go():
    story = Story().open()
    story.start()
    return story.say(GO)


@pytest.mark.parametrize(
    ("story", "is_authorized", "said", "stops", "go_stands"),
    [
        (approved, False, "Withdrawn", False, False),
        (lambda: act(planned(), "moved"), True, "Withdrawn", False, False),
        (planning_with_a_go, False, "Withdrawn", False, False),
        (planning_with_a_go, True, "Stopping", True, False),
        (running, True, "Stopping", True, True),
        (gated, True, "Stopping", True, True),
        (running, False, "", False, True),
        (lambda: with_a_pull().say("More."), False, "Withdrawn", False, True),
    ],
)
def test_anyone_withdraws_what_has_not_begun_and_the_authorized_stop_the_rest(
    story, is_authorized, said, stops, go_stands
):
    story = story()
    before = story.thread.version
    thread = withdrawn(story, is_authorized).thread
    told = [
        one.event.write.text.partition(",")[0] for one in story.entries[before:] if isinstance(one.event, e.WriteQueued)
    ]
    assert (told, thread.halted, thread.approved) == ([said] * bool(said), stops, go_stands)
    assert not thread.inbox or thread.halted


@pytest.mark.parametrize(("kind", "title"), [("assigned", "orderbot"), ("labeled", "Agent"), ("labeled", "go")])
def test_taking_off_what_started_it_withdraws_it_and_a_comment_carries_on(kind, title):
    story = Story(start_on=["opened", "assigned", {"label": "agent"}], **LABELS)
    bare = Subject(story.note("Old.", "issue"), 5)
    story.hear(replace(story.note("", kind), title=title), Backstory(bare, [bare.opening]))
    assert withdrawing.removals_wanted(story.thread, bare, story.settings, "orderbot") == {(f"un{kind}", title.lower())}
    act(story, f"un{kind}", title, author=MALLORY)
    assert (owes(story), story.posts[-1].startswith("Withdrawn"), story.thread.labels.on) == ("nothing", True, [])
    assert owes(story.say("Have another look.")) == "start plan"


@pytest.mark.parametrize(
    ("was", "author", "moves"), [("running", ALICE, ["blocked"]), ("running", MALLORY, []), ("ready", ALICE, [])]
)
def test_a_card_leaves_running_when_unassigning_stops_its_run(was, author, moves):
    story = act(running().add(e.CardSeen(1, was)), "unassigned", "orderbot", author=author)
    assert [one.column for one in rested(story).writes if isinstance(one, Move)] == moves


def test_a_withdrawn_thread_fixes_no_check_until_it_is_assigned_again():
    story = withdrawn(with_a_pull(), False).add(e.ChecksChanged(sha(1), (FailedCheck("tests"),)))
    assert owes(story) == "nothing"
    assert owes(act(story, "assigned", "orderbot")) == "OpenWorkspace"


@pytest.mark.parametrize(("authorized", "triggers"), [({ALICE.id}, [""]), ({ME.id}, [])])
def test_neither_a_later_label_nor_a_shared_accounts_assignment_is_what_started_it(authorized, triggers):
    story = planned(start_on=["opened", {"label": "agent"}])
    subject = Subject(story.note("", "issue"), 5, labels=frozenset({"agent"}), assignees=frozenset({"orderbot"}))
    door = Door(story.settings, frozenset(authorized), me=ME)
    assert [one.label for one in withdrawing.notice_triggers(story.thread, subject, door, False)] == triggers


# People talk to each other.


def asked(**keys):
    story = with_a_pull(**keys).say("bot: More, @orderbot.", on=2)
    story.turn("needs_input")
    return rested(story)


def said_in_a_review(story, kind, title="", inline=False, author=ALICE, on=2, text="Fine."):
    note = replace(story.note(text, kind, on=on), title=title, author=author, review=5)
    door = Door(story.settings, frozenset({ALICE.id}), frozenset({MALLORY.id}), ME)
    return story.add(*hear(story.thread, note, door, None, [replace(note, kind="inline")] * inline))


RUNS = {
    "talk": (lambda: with_a_pull(**ADDRESSED).say("Nice.", on=2), False),
    "talk, with answer: all": (lambda: with_a_pull().say("Nice.", on=2), True),
    "a mention": (lambda: with_a_pull(**ADDRESSED).say("Why, @orderbot?", on=2), True),
    "a quoted mention": (lambda: with_a_pull(**ADDRESSED).say("> @orderbot\n\nNice.", on=2), False),
    "a word": (lambda: with_a_pull(**ADDRESSED).say(f"More. {GO}"), True),
    "text below a command": (lambda: with_a_pull(**ADDRESSED).say("/status\nWhy?"), True),
    "the prefix": (lambda: with_a_pull(pr_prefix="bot:", **ADDRESSED).say("bot: Why?", on=2), True),
    "a review of ours": (lambda: said_in_a_review(with_a_pull(**ADDRESSED), "review", "Changes requested"), True),
    "a plain approval": (lambda: said_in_a_review(with_a_pull(**ADDRESSED), "review", "Approved"), False),
    "one with inline comments": (lambda: said_in_a_review(with_a_pull(**ADDRESSED), "review", "Approved", True), True),
    "a review that says LGTM": (lambda: said_in_a_review(with_a_pull(**ADDRESSED), "review", text="LGTM 👍"), False),
    "inline thanks": (lambda: said_in_a_review(with_a_pull(**ADDRESSED), "inline", text="Thanks!"), False),
    "a review of one that was taken back": (
        lambda: said_in_a_review(withdrawn(with_a_pull(**ADDRESSED), True), "review", "Changes requested"),
        False,
    ),
    "a reply to an epic that was stopped": (lambda: rested(epic(**ADDRESSED).say("/stop")).say("Why?"), True),
    "a reply to a plan": (lambda: planned(**ADDRESSED).say("Why?"), True),
    "a reply to a question": (lambda: asked(**ADDRESSED).say("Blue.", on=2), True),
    "thanks on what is merged": (lambda: merged(**ADDRESSED).say("Thanks!"), False),
    "reviewed: talk": (lambda: reviewed().say("Thanks."), False),
    "reviewed: an approval": (lambda: said_in_a_review(reviewed(), "review", "Approved", on=1), False),
    "reviewed: an inline Will do": (lambda: said_in_a_review(reviewed(), "inline", on=1), False),
    "reviewed: a lint bot": (lambda: said_in_a_review(reviewed(), "review", author=MALLORY, on=1), False),
    "reviewed: a mention": (lambda: reviewed().say("@orderbot Why?"), True),
    "reviewed: talk after its answer": (lambda: rested(reviewed().say("@orderbot Why?").plan("So.")).say("OK."), False),
    "reviewed: a reply to its question": (
        lambda: rested(reviewed().say("@orderbot Hi").plan("Which?")).say("A."),
        True,
    ),
    "pr_prefix: talk": (lambda: with_a_pull(pr_prefix="bot:").say("Nice.", on=2), False),
    "pr_prefix: the answer to a question": (lambda: asked(pr_prefix="bot:").say("Blue.", on=2), True),
}


@pytest.mark.parametrize(("story", "runs"), RUNS.values(), ids=RUNS)
def test_what_starts_a_run(story, runs):
    assert bool(story().thread.inbox) == runs


def test_the_rest_goes_along_with_the_next_turn():
    story = with_a_pull(**ADDRESSED).say("Blue would be nice.").say("@orderbot See above.")
    story.start()
    assert [(one.text[:4], one.role) for one in story.thread.run.messages] == [("Blue", "aside"), ("@ord", "")]


def test_your_turn_names_who_last_asked():
    story = planned().say("/help")
    assert story.thread.outbox.waiting[0].asker == "alice"
    assert team.naming("Your turn. Go.\n\n_Your turn: reply._", "bob") == "Your turn. Go.\n\n_Your turn, @bob: reply._"


# The board.

COLUMNS = {
    "thanks on what is merged": (lambda: rested(merged().say("Thanks!").plan()), "running", "done"),
    "a new go on it": (
        lambda: merged().say(GO).outcome(e.Scouted()).add(e.RunStarted("r", "work", "claude")),
        "done",
        "running",
    ),
    "someone else's pull request closed it": (lambda: planned().add(e.Closed(1, 2000, "fixed")), "blocked", "done"),
    "a duplicate was dragged to Done": (lambda: planned().add(e.Closed(1, 2000)), "done", "done"),
    "it waits for a slot": (approved, "ready", "ready"),
    "a reply waits for a slot": (lambda: planned().say("Why?"), "blocked", "blocked"),
    "a usage limit holds it": (lambda: running().ends("usage_limit"), "running", "blocked"),
    "its pull request is open": (with_a_pull, "running", "review"),
    "it is merged": (lambda: with_a_pull().add(MERGED), "review", "done"),
    "it was withdrawn, and then merged": (lambda: withdrawn(with_a_pull(), True).add(MERGED), "review", "done"),
    "it was withdrawn": (lambda: withdrawn(approved(), True), None, None),
}


@pytest.mark.parametrize(("story", "was", "column"), COLUMNS.values(), ids=COLUMNS)
def test_where_a_card_stands(story, was, column):
    story = story().add(e.CardSeen(1, was)).later(0, has_board=True, has_review_column=True)
    assert rested(story).thread.board[1].column == column


def test_finished_work_gets_no_waiting_label():
    assert (1, "yours") not in rested(merged(**LABELS).say("Thanks!").plan()).thread.labels.on


# Reviews and evidence.


@pytest.mark.parametrize(
    ("first", "second", "since", "focus"),
    [
        ("/review", "/review deep", "", ""),
        ("/review deep", "/review deep", sha(7), ""),
        ("/review deep", "/review please", sha(7), ""),
        ("/review", "/review the locking", "", "the locking"),
        ("/review deep", "/review Deep: the locking", "", "the locking"),
    ],
)
def test_what_a_second_review_reads(first, second, since, focus):
    action = review(their_pull().say(first)).say(second).owed()
    assert (action.since, action.focus) == (since, focus)


@pytest.mark.parametrize(
    ("is_on", "head", "pull", "owed"),
    [
        (True, sha(8), THEIRS, "OpenReview"),
        (False, sha(8), THEIRS, "nothing"),
        (True, sha(7), THEIRS, "nothing"),
        (True, sha(8), replace(THEIRS, fork=True), "nothing"),
    ],
)
def test_a_persons_push_is_reviewed_again(is_on, head, pull, owed):
    story = reviewed(review_pushes=is_on).add(e.PullChanged(pull))
    subject = Subject(replace(story.note("", "pull"), author=MALLORY), 5, pull=pull, head=head)
    assert owes(story.add(*notice_push(story.thread, subject, story.settings, frozenset({ALICE.id})))) == owed
    assert not notice_push(story.thread, subject, story.settings, frozenset({ALICE.id}))


def with_evidence(**keys):
    story = approved(**keys).add(e.CardSeen(1, None, evidence=True))
    ended = e.RunEnded(story.start(), "succeeded", verdict=Verdict("done", "Done.", evidence="./show"))
    return story.outcome(e.InventoryTaken(Inventory(sha(1)), ended.run, True), ended).gate(sha(1))


@pytest.mark.parametrize(("before", "after", "owed"), [(0, 1, "OpenWorkspace"), (1, 0, "Push"), (1, 1, "Push")])
def test_evidence_that_the_change_breaks_goes_back(before, after, owed):
    story = with_evidence()
    for status in (before, after):
        story.command("failed" if status else "succeeded", status)
    assert owes(story) == owed


def test_the_prompt_and_the_pull_request_name_every_gate():
    story = review(with_evidence(verify="make", review="single", publish="manual").command().command().command())
    passed = "policy passed; `make` passed; evidence recorded; review passed."
    assert passed in story.posts[-1]
    assert passed in next(write.footer for write in story.say("/publish").push().writes if hasattr(write, "footer"))


@pytest.mark.parametrize(
    ("text", "is_go"),
    [("LGTM, thanks!", True), ("@orderbot LGTM", True), ("@orderbot2 LGTM", False), ("Thanks", False)],
)
def test_a_phrase_may_come_with_thanks_or_a_mention(text, is_go):
    assert planned(**PHRASES).say(text).thread.approved == is_go


def test_thanks_on_a_closed_issue_that_was_once_assigned_starts_nothing():
    story = Story(start_on=["assigned"])
    subject = replace(Subject(story.note("Old.", "issue"), 5), assignees=frozenset({"orderbot"}), closed_at=5)
    assert not story.hear(story.note("Thanks!"), Backstory(subject, [subject.opening])).thread.enrolled
