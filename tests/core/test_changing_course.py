"""The commands that change a thread's course, and the comments that hold several."""

import pytest
from msgspec.structs import replace

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake import saying
from order_taker.core.intake.activity import Subject
from order_taker.core.intake.hearing import Backstory
from order_taker.core.outlook import Presence
from order_taker.core.steps import terminal
from order_taker.core.steps.forks import may_copy_session
from order_taker.core.text.commands import split_commands
from order_taker.core.values import Inventory, Names, NewIssue, Place, Revision, Usage, Verdict
from order_taker.core.wording.messages import HELP
from order_taker.errors import Problem
from tests.support.story import (
    GO,
    WORKSPACE,
    Story,
    archived,
    done,
    gated,
    owes,
    planned,
    running,
    sha,
    with_a_pull,
)


def replies_to(story, text):
    before = len(story.posts)
    return story.say(text).posts[before:]


def given(story):
    story.start()
    return [message.text for message in story.thread.run.messages if message.kind != "host"]


@pytest.mark.parametrize(
    ("text", "lines", "rest"),
    [
        ("/Agent Codex\n\n/model  big \nGo on.", ("/agent Codex", "/model big"), "Go on."),
        ("Go on.\n/agent codex", (), "Go on.\n/agent codex"),
        ("/plan rethink it\nAll of it.", ("/plan",), "rethink it\nAll of it."),
        ("/fork try Rust\n/agent codex", ("/fork", "/agent codex"), "try Rust"),
        ("/model big\n/usr/bin is full\n/undo", ("/model big",), "/usr/bin is full\n/undo"),
        ("/model big\n    /undo", ("/model big",), "    /undo"),
        ("> /undo", (), "> /undo"),
        ("/fork /agent codex", ("/fork", "/agent codex"), ""),
        ("/models is a folder", (), "/models is a folder"),
        ("/planet", (), "/planet"),
    ],
)
def test_commands_stand_at_the_top(text, lines, rest):
    assert split_commands(text) == (lines, rest)


def test_several_commands_get_one_reply_and_the_text_below_keeps_its_words():
    story = Story().open(f"/model big\n/agent codex\n/base old\nBackport it. {GO}").outcome(e.BaseChecked("old", True))
    assert story.posts == ["The agent is now Codex.\n\nCodex uses `big` here.\n\nThe base is now `old`."]
    assert given(story) == [f"Backport it. {GO}"]
    assert (story.thread.run.stage, story.thread.run.agent, story.thread.run.model) == ("work", "codex", "big")


def test_the_go_word_as_an_argument_is_no_go():
    assert not planned().say(f"/model {GO}\nWhy?").thread.approved


BAD = ["/model", "/model --yolo", "/model -m", "/model two words", "/model $(id)", "/agent", "/agent gemini", "/base"]
BAD += [f"/base {name}" for name in ("--upload-pack=x", "-b", "+main", "a..b", "a b", "a*", "a:b", "a.lock", "HEAD")]


@pytest.mark.parametrize("line", [*BAD, "/undo 2", "/bsae old", "/udno"])
def test_a_bad_argument_changes_nothing_and_the_text_waits(line):
    story = planned()
    [reply] = replies_to(story, f"{line}\nBuild it. {GO}")
    assert "waits for the corrected command" in reply
    assert (owes(story), story.thread.approved, story.thread.choices) == ("nothing", False, planned().thread.choices)


@pytest.mark.parametrize("correction", ["/agent codex", f"/agent codex\n/model big\nBuild it. {GO}"])
def test_the_corrected_command_lets_the_rest_go_on_once(correction):
    story = planned().say(f"/agent codx\n/model big\nBuild it. {GO}").say("/status").say(correction)
    assert given(story) == [f"Build it. {GO}"]
    assert (story.thread.run.stage, story.thread.run.agent, story.thread.run.model) == ("work", "codex", "big")


def test_another_command_is_no_correction():
    story = planned().say(f"/base -x\n{GO}").say("/model -x\nAlso this.").say("/model big")
    assert (owes(story), story.thread.approved) == ("nothing", False)


def test_a_comment_in_place_of_the_correction_takes_the_text_along_without_its_go():
    story = planned().say(f"/base -x\nBuild it. {GO}").say("Which branches are there?")
    assert given(story) == [f"Build it. {GO}", "Which branches are there?"]
    assert story.thread.run.stage == "plan"


def test_a_go_that_came_before_a_base_was_found_missing_waits_for_the_correction():
    story = planned(labels={"approved": "go"}).say("/base relase")
    story.hear(replace(story.note("", "labeled"), title="go")).outcome(e.BaseChecked("relase", False))
    assert owes(story) == "nothing"
    assert owes(story.say("/base release").outcome(e.BaseChecked("release", True))) == "Scout"


@pytest.mark.parametrize("second_thought", ["/plan", "/stop"])
@pytest.mark.parametrize("is_found", [True, False])
def test_a_go_that_waits_below_a_command_can_be_taken_back(second_thought, is_found):
    story = planned().say(f"/base old\nDo it. {GO}")
    if not is_found:
        story.outcome(e.BaseChecked("old", False))
    story.say(second_thought).say("/base old").outcome(e.BaseChecked("old", True))
    assert not story.events(e.WorkApproved)


def test_a_later_comment_does_not_overtake_text_that_waits():
    story = planned().say("/base old\nFirst.").say("Second.").outcome(e.BaseChecked("old", True))
    assert given(story) == ["First.", "Second."]


def test_the_fork_that_a_late_base_points_to_takes_its_text():
    story = with_a_pull().say(f"/base old\nBackport it. {GO}")
    fork = forked(story, "/fork\n/base old").outcome(e.BaseChecked("old", True))
    assert (given(fork), story.thread.commands.refused) == ([f"Backport it. {GO}"], None)


def test_the_later_of_two_bases_wins():
    story = planned().say("/base one").say("/base two").outcome(e.BaseChecked("one", True), e.BaseChecked("two", True))
    assert story.thread.choices.base == "two"


def test_a_base_after_work_has_begun_points_to_fork():
    assert "`/fork`" in replies_to(with_a_pull(), "/base old")[0]


def test_an_issue_that_a_later_comment_starts_still_has_its_choices():
    story = Story()
    opening = story.note(f"/agent codex\n/undo\n{GO}", "issue")
    story.hear(story.note("Have a look."), Backstory(Subject(opening, opening.at), [opening])).start()
    assert (story.thread.run.agent, story.thread.run.stage, story.posts) == (
        "codex",
        "plan",
        ["The agent is now Codex."],
    )


def test_a_refusal_from_this_machine_is_an_error():
    story = planned()
    with pytest.raises(Problem, match="not a model's name"):
        saying.hear(story.thread, story.settings, "/agent codex\n/model -x\nWhy?", "user", Place(1), story.now)


def test_too_many_commands_are_refused_whole():
    assert replies_to(planned(), "/help\n" * 5000) == ["A comment holds 10 commands at most, so I obeyed none."]


def test_help_fits_a_phone():
    lines = HELP.replace("`", "").split("\n")
    assert max(map(len, lines[:-1])) <= 34
    assert len(lines) <= 14


# /agent and /model


def test_a_change_of_agent_starts_a_new_session_and_ends_the_choice_of_model():
    story = planned().say("/model big").say("/agent codex\nWhy?")
    story.start()
    assert (story.thread.run.agent, story.thread.run.model, story.thread.session.id) == ("codex", "", "")


def test_a_change_of_agent_during_a_run_waits_for_its_reply_and_steers_nothing():
    story = running().say("/agent codex\nAnd this.")
    assert not any(isinstance(action, a.Steer) for action in story.decide())
    story.turn("needs_input")
    assert "<sub>Claude" in story.posts[-1]
    assert (given(story), story.thread.run.agent, story.thread.session.id) == (["And this."], "codex", "")


def test_an_agent_that_is_not_installed_is_neither_taken_nor_offered():
    story = Story().later(0, machines={"local": Presence("up", agents=("claude",))}).open().ends("usage_limit")
    assert "/agent" not in story.posts[-1]
    assert "not installed" in replies_to(story, "/agent codex")[0]
    assert "`/agent codex`" in Story().open().ends("usage_limit").posts[-1]


def test_a_late_tag_runs_as_usual_and_the_reply_points_to_the_command():
    story = planned().say("What would #codex say?").plan()
    assert "`/agent codex`" in story.posts[-1]
    assert "/agent" not in story.say("And you, #claude?").plan().posts[-1]


# /plan


def test_plan_stops_the_work_and_the_next_turn_is_read_only_until_a_go():
    story = running().say("/plan Wrong schema.").ends("stopped")
    assert (given(story), story.thread.run.stage, story.thread.workspace) == (["Wrong schema."], "plan", WORKSPACE)
    story.plan().owed()
    story.say(GO).start()
    assert (story.thread.run.stage, story.thread.session.id) == ("work", "session")


def test_plan_publishes_nothing_that_was_in_the_gates():
    story = gated().say("/plan")
    assert owes(story) == "nothing"
    assert "back in planning" in replies_to(story, "/publish")[0]


# /undo


def test_an_undo_goes_through_the_gates_with_no_agent_and_the_session_is_told():
    story = with_a_pull()
    story.settings = Story(verify="make", review="deep").settings
    runs = len(story.events(e.RunStarted))
    story.say("/undo").undo(sha(2)).gate(sha(2), sha(1)).command().push()
    assert "Pushed 2222222 to #2. I took back the last turn's changes in `greeting.txt`" in story.posts[-1]
    assert (len(story.events(e.RunStarted)), story.events(e.ReviewerStarted)) == (runs, [])
    story.say("Why?").start()
    assert [message.title for message in story.thread.run.messages] == ["undone", ""]


def test_an_undo_that_fails_verify_is_not_sent_to_the_agent():
    story = with_a_pull()
    story.settings = Story(verify="make").settings
    story.say("/undo").undo(sha(2)).gate(sha(2), sha(1)).command("failed", 1)
    assert owes(story) == "nothing"
    assert "Verification failed" in story.posts[-1]


def test_again_it_goes_one_turn_further_back_past_turns_that_changed_nothing():
    story = with_a_pull()
    first = story.events(e.RunStarted)[0].run
    second = story.say("More.").turn("needs_input", left=["half.txt"])
    story.say("Why?").turn("needs_input")
    story.say("/undo\n/undo").undo().undo(sha(2))
    assert [event.runs for event in story.events(e.Undone)] == [(second,), (first,)]
    story.gate(sha(2), sha(1)).push()
    assert replies_to(story, "/undo") == ["No working turn here has a change left to take back."]


def test_the_hosts_retries_are_undone_with_their_turn():
    story = gated(verify="make").command("failed", 1)
    story.turn(head=sha(2))
    story.gate(sha(2)).command("failed", 1).say("/undo").undo()
    assert story.events(e.Undone)[0].runs == tuple(event.run for event in story.events(e.RunStarted))


def test_text_below_an_undo_waits_for_it_and_for_good_if_it_conflicts():
    story = with_a_pull().say("/undo\n/undo\nUse Postgres.")
    story.outcome(e.WorkspaceOpened(WORKSPACE), e.UndoFailed(conflicts=Names(("a.py",), 1)))
    assert (owes(story), story.thread.commands.refused.lines) == ("nothing", ())
    assert "others have since changed the same lines, in `a.py`" in story.posts[-1]
    assert given(story.say("/undo").undo(sha(2)).gate(sha(2), sha(1)).push()) == ["Use Postgres."]


def test_an_undo_during_work_is_refused_and_after_a_stop_starts_no_run():
    assert "put `/stop` above" in replies_to(running(), "/undo")[0]
    story = done().say("/stop Wrong.")
    story.owed()
    assert owes(story.say("/undo").undo()) == "nothing"
    assert given(story.say("Again.")) == ["Wrong.", "Again."]


def test_a_held_candidate_that_is_undone_cannot_be_released():
    story = gated(publish="manual")
    story.owed()
    story.say("/undo").undo().say("/publish").look()
    assert (owes(story), story.events(e.PushBegun)) == ("nothing", [])


# The pull request's text


def revisions(story):
    story.owed()
    return [write.wanted for write in story.writes if isinstance(write, Revision)]


def retitled(story, head=""):
    ended = e.RunEnded(
        story.say("Again.").start(), "succeeded", verdict=Verdict("done", "Done.", "New", description="All.")
    )
    return story.outcome(e.InventoryTaken(Inventory(head), ended.run, bool(head), changed=bool(head)), ended)


def test_a_title_needs_no_commit_and_a_description_waits_for_its_push():
    assert [(one.title, one.summary) for one in revisions(retitled(with_a_pull()))] == [("New", "All.")]
    story = retitled(with_a_pull(publish="manual"), sha(2)).gate(sha(2), sha(1))
    assert not revisions(story)
    [text] = revisions(story.say("/publish").push())
    assert (text.summary, text.account, text.checks[:19]) == ("All.", "_Pushed 2222222 to #2._", "**Checked** 2222222")


def test_an_undo_takes_the_title_and_description_back_too():
    story = retitled(with_a_pull(), sha(2)).gate(sha(2), sha(1)).push()
    story.say("/undo").undo(sha(3)).gate(sha(3), sha(2)).push()
    assert (revisions(story)[-1].title, revisions(story)[-1].summary) == ("Work on #1", "Done.")
    story.say("/undo").undo(sha(4)).gate(sha(4), sha(3)).push()
    assert "taken back" in revisions(story)[-1].summary
    story.say("Another way.").turn(head=sha(5), reply="Waves.")
    assert revisions(story.gate(sha(5), sha(4)).push())[-1].summary == "Waves."


# /fork


def forked(story, text):
    story.say(text).owed()
    return story.family[max(story.family)]


def test_a_fork_takes_the_text_and_the_commands_below_and_its_body_only_links():
    story = planned()
    fork = forked(story, f"/model big\n/fork Try Rust. {GO}\n/agent codex")
    assert [write.text for write in story.writes if isinstance(write, NewIssue)] == ["A fork of #1."]
    assert (story.posts[-1], story.thread.approved, story.thread.agent) == ("Forked to #20.", False, "claude")
    assert fork.posts == [
        f"@alice forked this from #1:\n\n> Try Rust. {GO}\n\nThe agent is now Codex. It uses its usual model."
    ]
    assert (given(fork), fork.thread.run.stage, fork.thread.run.agent) == ([f"Try Rust. {GO}"], "work", "codex")


def test_a_fork_with_no_text_waits_and_two_forks_in_a_comment_are_refused():
    assert owes(forked(planned(), "/fork")) == "nothing"
    assert "one `/fork`" in replies_to(planned(), "/fork one\n/fork two")[0]


def test_a_fork_does_not_revive_its_origin():
    story = archived()
    assert (owes(forked(story, f"/fork {GO}")), story.thread.live) == ("Scout", False)


@pytest.mark.parametrize(
    ("origin", "text", "since", "copies"),
    [
        (planned, "/fork Why?", lambda story: story, True),
        (planned, "/fork Why?\n/agent codex", lambda story: story, False),
        (planned, "/fork Why?", lambda story: story.say("More.").plan(), False),
        (planned, "/fork Why?", lambda story: story.add(e.TerminalOpened("user")), False),
        (lambda: planned().say("Unanswered."), "/fork Why?", lambda story: story, False),
        (lambda: planned(sandbox=True), "/fork Why?", lambda story: story, False),
    ],
)
def test_a_session_is_copied_only_as_it_was_at_the_fork(origin, text, since, copies):
    story = origin()
    fork = forked(story, text)
    fork.start()
    assert may_copy_session(fork.thread, since(story).thread, story.settings) == copies


def test_status_compares_the_forks_and_a_merge_is_told_once():
    story = with_a_pull()
    fork = forked(story, f"/fork {GO}\n/agent codex")
    fork.add(e.SessionForked(Usage(9000, 900))).ends("failed", usage=Usage(100, 10), totals=Usage(9100, 910))
    told = replies_to(story, "/status")[0]
    assert "- **#1:** Claude · policy passed · 1 file · $0.00 · #2 open" in told
    assert "- **#20:** Codex · working · 110 tokens · no pull request" in told
    story.add(e.Closed(2, 9000, "merged"))
    assert sum("#1, another try at this, was merged in #2" in post for post in fork.later(9).posts) == 1
    assert (fork.thread.live, len(forked(fork, "/fork").posts)) == (True, 1)


# Two silences


def in_a_terminal():
    return planned().add(e.TerminalOpened("user"))


def test_a_terminal_is_named_in_status_and_once_after_a_minute():
    story = in_a_terminal().say("Why?")
    assert "Your turn: exit the terminal" in replies_to(story, "/status")[0]
    said = len(story.later(30).posts)
    assert ["open in a terminal" in post for post in story.later(30).later(600).posts[said:]] == [True]


def test_an_undo_that_waits_for_a_terminal_says_so_and_outlives_the_stop():
    story = with_a_pull().add(e.TerminalOpened("user"))
    assert "open in a terminal" in replies_to(story, "/undo")[0]
    story.say("/stop").add(*terminal.closed(story.thread))
    assert owes(story.undo(sha(2))) == "MakeCandidate"


@pytest.mark.parametrize(("waited", "owed", "turn"), [(61, "start plan", "My turn"), (0, "nothing", "Your turn")])
def test_a_stop_takes_it_back_and_says_so_when_the_terminal_is_gone(waited, owed, turn):
    story = in_a_terminal().say("Why?").later(waited)
    assert (replies_to(story, "/stop"), story.thread.terminal.recalled_by) == ([], "alice")
    story.add(*terminal.closed(story.thread))
    assert (owes(story), turn in story.posts[-1]) == (owed, True)


@pytest.mark.parametrize(("text", "answers"), [(GO, 1), ("Not needed.", 0)])
def test_a_go_that_came_with_the_closing_is_answered(text, answers):
    story = archived()
    said = len(story.posts)
    assert ["reopen it" in post for post in story.say(text, at=2000).posts[said:]] == [True] * answers
    assert (owes(story), story.thread.live) == ("nothing", False)
