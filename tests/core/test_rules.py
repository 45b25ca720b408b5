"""Given these events, this is owed."""

import pytest

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.values import Comment, FailedCheck, Label, Move, Place, Pull, Reaction
from tests.support.story import (
    BRANCH,
    CLEANUP,
    GO,
    WORKSPACE,
    Story,
    approved,
    archived,
    done,
    owes,
    planned,
    running,
    sha,
    with_a_pull,
)

FORK = Pull(1, "", "patch", "main", "carol", fork=True)
RED = e.ChecksChanged(sha(1), (FailedCheck("tests"),))
MERGED = e.Closed(2, 9000, "merged")


def opened(**keys):
    return approved(**keys).outcome(e.Scouted(), e.WorkspaceOpened(WORKSPACE, made=True))


def stopped(story):
    story.start()
    return story.say("/stop").ends("stopped")


OWED = {
    # The conversation.
    "a thread that never started": (Story, "nothing"),
    "a new issue": (lambda: Story().open(), "start plan"),
    "a plan was posted": (planned, "nothing"),
    "a reply to a plan": (lambda: planned().say("Why?"), "start plan"),
    "a comment during a run": (lambda: running().say("And this."), "await work"),
    "a comment that queued": (lambda: running().say("And this.").ends("failed"), "OpenWorkspace"),
    "the history is not read yet": (lambda: Story().add(e.Enrolled(1), e.AgentPrompted("part")), "nothing"),
    "a command": (lambda: planned().say("/help"), "nothing"),
    # From the go to the work.
    "the go word": (lambda: planned().say(GO), "Scout"),
    "nothing was found": (lambda: approved().outcome(e.Scouted()), "OpenWorkspace"),
    "the workspace is ready": (opened, "start work"),
    "setup comes first": (lambda: opened(setup="make"), "await setup"),
    "setup passed": (lambda: opened(setup="make").command(), "start work"),
    "setup failed": (lambda: opened(setup="make").command("failed", 1), "nothing"),
    "a reply after that": (lambda: opened(setup="make").command("failed", 1).say("Again."), "await setup"),
    "a choice is needed": (lambda: approved().outcome(e.ChoiceNeeded("spec", ("a", "b"))), "nothing"),
    "it was answered": (lambda: approved().outcome(e.ChoiceNeeded("spec", ("a", "b"))).say("a"), "Scout"),
    "a stranger pushed to its branch": (lambda: approved().outcome(e.BranchDoubted("b", sha(1), "x")), "nothing"),
    "moved to Ready with no plan": (
        lambda: Story().open().add(e.MovedToReady("alice")).outcome(e.Scouted()),
        "start triage",
    ),
    "a go on a fork's pull request": (lambda: Story().add(e.Enrolled(1, FORK), e.HistoryRead()).say(GO), "start plan"),
    # Waiting.
    "the daemon is paused": (lambda: Story().open().later(0, paused=True), "nothing"),
    "a usage limit": (lambda: Story().open().ends("usage_limit", resets_at=5000), "nothing"),
    "it has lifted": (lambda: Story().open().ends("usage_limit", resets_at=5000).later(5000), "start plan"),
    "too many runs": (lambda: planned(max_runs_per_hour=1).say("Why?"), "nothing"),
    "an hour later": (lambda: planned(max_runs_per_hour=1).say("Why?").later(3601), "start plan"),
    "the day's cap": (lambda: Story().open().later(0, spent_today=5, max_cost_per_day=5, tomorrow=9e9), "nothing"),
    # Stopping.
    "a stop": (lambda: stopped(approved()), "nothing"),
    "a stop with a comment queued": (lambda: stopped(running().say("And this.")), "nothing"),
    "a reply to a stop": (lambda: stopped(approved()).say("Go on."), "OpenWorkspace"),
    "a stop before the gates": (lambda: done().say("/stop"), "nothing"),
    # Publishing comes after listening.
    "done": (done, "MakeCandidate"),
    "done, with a comment waiting": (lambda: done().say("Wait."), "OpenWorkspace"),
    "a sync": (lambda: with_a_pull().say("/sync"), "TakeInventory"),
    "a review is asked for": (lambda: with_a_pull().say("/review", on=2), "OpenReview"),
    "a comment goes before it": (lambda: with_a_pull().say("/review", on=2).say("Wait."), "OpenWorkspace"),
    "a red check": (lambda: with_a_pull().add(RED), "OpenWorkspace"),
    "a red check, with fix_checks off": (lambda: with_a_pull(fix_checks=False).add(RED), "nothing"),
    "a red check after a stop": (lambda: stopped(with_a_pull().say("More.")).add(RED), "nothing"),
    # Changing one's mind.
    "/undo": (lambda: with_a_pull().say("/undo"), "OpenWorkspace"),
    "/undo of what was pushed": (lambda: with_a_pull().say("/undo").undo(sha(2)), "MakeCandidate"),
    "/undo of what was not": (lambda: done().say("/stop\n/undo").undo(), "nothing"),
    "/undo, with nothing to undo": (lambda: planned().say("/undo"), "nothing"),
    "/undo comes before a comment": (lambda: with_a_pull().say("/undo").say("Why?").undo(sha(2)), "MakeCandidate"),
    "/plan": (lambda: with_a_pull().say("/plan"), "nothing"),
    "/plan, then a red check": (lambda: with_a_pull().say("/plan").add(RED), "nothing"),
    "/base": (lambda: planned().say(f"/base old\n{GO}"), "FindBase"),
    "/base, which is there": (lambda: planned().say(f"/base old\n{GO}").outcome(e.BaseChecked("old", True)), "Scout"),
    "/base, which is not": (lambda: planned().say(f"/base old\n{GO}").outcome(e.BaseChecked("old", False)), "nothing"),
    "/agent": (lambda: planned().say("/agent codex"), "nothing"),
    "/agent, at a usage limit": (lambda: Story().open().ends("usage_limit").say("/agent codex"), "start plan"),
    "/model": (lambda: planned().say("/model small\nWhy?"), "start plan"),
    "/model, named like a flag": (lambda: planned().say("/model --yolo\nWhy?"), "nothing"),
    "/fork": (lambda: planned().say(f"/fork {GO}"), "nothing"),
    "a terminal has it": (lambda: planned().add(e.TerminalOpened("user")).say("Why?"), "AwaitTerminal"),
    # Ending.
    "a merge": (lambda: with_a_pull().add(MERGED), "CleanUp"),
    "teardown comes first": (lambda: with_a_pull(teardown="make").add(MERGED), "await teardown"),
    "it failed": (lambda: with_a_pull(teardown="make").add(MERGED).command("failed", 1), "CleanUp"),
    "the cleanup word during a run": (lambda: running().say(CLEANUP), "await work"),
    "that run has ended": (lambda: running().say(CLEANUP).ends("failed"), "CleanUp"),
    "a closing before the gates": (lambda: done().add(e.Closed(1, 9000)), "CleanUp"),
    "a closing after a stop": (lambda: stopped(approved()).add(e.Closed(1, 9000)), "CleanUp"),
    "a closing from before it was woken": (lambda: planned().add(e.Closed(1, 5)), "nothing"),
    "the cleanup failed": (lambda: planned().say(CLEANUP).outcome(e.StepFailed("cleanup", "")), "nothing"),
    "a reply to that": (lambda: planned().say(CLEANUP).outcome(e.StepFailed("cleanup", "")).say("Again."), "CleanUp"),
    "archived": (archived, "nothing"),
    "a comment revives it": (lambda: archived().say("One more."), "start plan"),
    "a go revives it": (lambda: archived().say(GO), "Scout"),
}


@pytest.mark.parametrize(("story", "owed"), OWED.values(), ids=OWED)
def test_what_is_owed(story, owed):
    assert owes(story()) == owed


def test_a_stop_interrupts_the_run():
    assert any(isinstance(action, a.Interrupt) for action in running().say("/stop").decide())


def test_a_reply_is_sent_before_an_earlier_reaction():
    story = Story().add(e.WriteQueued(Reaction("comment", 1)), e.WriteQueued(Comment(Place(1), "Hello.")))
    story.owed()

    assert [type(write) for write in story.writes] == [Comment, Reaction]


def test_a_refused_write_holds_back_only_its_own_later_parts():
    parts = [Comment(Place(1), "One."), Comment(Place(1), "Two.", continues=True), Comment(Place(1), "Other.")]
    story = Story().add(*map(e.WriteQueued, parts), e.WriteRefused(1, "No."))

    assert story.posts == ["Other."]
    assert story.later(1).posts == ["Other.", "One.", "Two."]


def test_the_waiting_label_follows_whose_turn_it_is():
    story = planned(labels={"waiting": "yours"})
    story.say("Why?").owed()

    assert [write.on for write in story.writes if isinstance(write, Label)] == [True, False]


COLUMNS = {
    "running": (running, "running"),
    "a plan waits": (planned, "blocked"),
    "a pull request is open": (with_a_pull, "done"),
    "it was merged": (lambda: with_a_pull().add(MERGED), "done"),
    "it was closed with none": (archived, "failed"),
}


@pytest.mark.parametrize(("story", "column"), COLUMNS.values(), ids=COLUMNS)
def test_a_card_shows_where_its_thread_stands(story, column):
    story = story().add(e.CardSeen(1, "ready")).later(0, has_board=True)
    story.owed()

    assert story.writes[-1] == Move(1, column)


def test_a_new_round_after_a_merge_gets_a_new_branch():
    story = with_a_pull().add(MERGED).outcome(e.CleanedUp(branch_deleted=True)).later(9000).say(GO).outcome(e.Scouted())

    assert (story.owed().existing, story.owed().pull, story.owed().round) == (None, None, 2)


def test_a_reopened_pull_request_goes_on_in_its_own_branch():
    story = with_a_pull().add(e.Closed(2, 2000)).outcome(e.CleanedUp()).add(e.Reopened(2)).later(9000).say(GO)

    assert story.owed().existing.branch == BRANCH
