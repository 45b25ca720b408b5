"""What may be published, as rules."""

import pytest

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.values import (
    HOST,
    PERSON,
    SETUP,
    Closing,
    Deed,
    Inventory,
    Message,
    Names,
    Place,
    Pull,
    PullRequest,
    Resolution,
    ThreadOutcome,
    Verdict,
    may_commit,
)
from tests.support.story import BRANCH, PULL, approved, sha, uncommitted, with_a_pull


def prompts(story):
    story.owed()
    return [event.prompt for event in story.events(e.AgentPrompted)]


@pytest.mark.parametrize(
    ("by", "authors", "commits"),
    [
        (["run"], ["run"], True),
        (["earlier", "run"], ["run"], False),
        ([PERSON], ["run"], False),
        ([PERSON, "run"], ["run"], False),
        ([PERSON, "earlier"], [PERSON], True),
        ([SETUP, "run"], ["run"], False),
        ([PERSON, SETUP], [PERSON], False),
        ([HOST], [PERSON, "run"], False),
    ],
)
def test_the_host_commits_a_file_only_if_all_who_changed_it_meant_that(by, authors, commits):
    assert may_commit(by, authors) == commits


@pytest.mark.parametrize("ends", ["stopped", "timed_out", "failed"])
@pytest.mark.parametrize("left", [{"head": sha(2)}, {"left": ["half.txt"]}, {"unfinished": "merge"}])
def test_a_question_publishes_nothing_of_a_request_that_was_cut_short(ends, left):
    story = with_a_pull().say("More, please.")
    story.turn(ends, **left)
    story.say("What have you changed so far?").turn(reply="This.", unfinished=left.get("unfinished", ""))

    assert story.owed() is None
    assert story.posts[-1].startswith("This.\n\n_Nothing was pushed.")
    assert not prompts(story)


def test_a_later_change_carries_on_what_was_cut_short():
    story = approved()
    stopped = story.turn("stopped", left=["half.txt"])
    later = story.say("Carry on.").turn(left=["rest.txt"])
    tidying = story.turn()

    assert story.events(e.AgentPrompted)[0].detail.startswith("rest.txt\nhalf.txt (from an earlier request")
    assert story.owed().authors == (stopped, later, tidying)


@pytest.mark.parametrize(("whose", "carries_on"), [("stopped", True), (SETUP, False)])
def test_taking_back_a_file_carries_on_only_the_request_that_wrote_it(whose, carries_on):
    story = approved()
    stopped = story.turn("stopped", head=sha(1), left=["half.txt"])
    run = story.say("Drop that file.").start()
    story.outcome(e.InventoryTaken(Inventory(sha(1)), run, reverted=(stopped if whose == "stopped" else whose,)))
    story.outcome(e.RunEnded(run, "succeeded", verdict=Verdict("done", "Dropped.")))

    assert isinstance(story.owed(), a.MakeCandidate) == carries_on


def test_a_scratch_file_that_is_tidied_away_carries_nothing_on():
    story = approved()
    stopped = story.turn("stopped", head=sha(1), left=["half.txt"])
    story.say("Do the tests pass?").turn(left=["test.log"])
    story.turn(others=[uncommitted("half.txt", stopped)])

    assert story.owed() is None
    assert "1111111, which is not pushed" in story.posts[-1]
    assert "`half.txt` (unfinished)" in story.posts[-1]


@pytest.mark.parametrize("first", ["needs_input", "died", "stalled", "usage_limit"])
def test_an_answer_or_a_retry_continues_a_request(first):
    story = approved()
    story.turn(first, head=sha(1))
    story.later(3600).say("Casual.").turn()

    assert isinstance(story.owed(), a.MakeCandidate)


def test_a_stop_during_the_gates_withholds_the_commit_from_the_next_question():
    story = approved()
    story.turn(head=sha(1))
    story.gate(sha(1)).say("/stop").owed()
    story.say("What did you do?").turn()

    assert story.owed() is None


def test_leftovers_beside_commits_are_handed_back_once_and_then_left_out_for_good():
    story = approved()
    story.turn(head=sha(1), left=["scratch.txt"], reply="It greets.", title="Greet")
    story.turn(reply="I tidied up.", title="Tidy")

    assert story.owed().authors == ()
    story.gate(sha(1)).push()
    assert (story.writes[1].title, story.writes[1].text.partition("\n")[0]) == ("Greet", "It greets.")
    assert "`scratch.txt` (left out)" in story.writes[1].text

    story.say("Why?").turn()
    assert story.owed() is None
    story.say("/publish").look(uncommitted=story.events(e.InventoryTaken)[0].inventory.uncommitted)
    assert story.owed() is None
    assert prompts(story) == ["leftovers"]


def test_leftovers_with_no_commits_are_committed_under_the_first_title():
    story = approved()
    first = story.turn(left=["greeting.txt"], title="Greet\n people")
    second = story.turn(title="Other")

    assert (story.owed().authors, story.owed().message) == ((first, second), "Greet people")


def test_a_question_about_leftovers_is_posted_with_the_first_reply():
    story = approved()
    story.turn(head=sha(1), left=["data.csv"], reply="It greets.")
    story.turn("needs_input", reply="Keep the data?")

    assert all(text in story.posts[-1] for text in ("It greets.", "Keep the data?", "Nothing was pushed"))


def test_each_of_two_requests_is_judged_by_its_own_commits():
    story = approved()
    story.start()
    story.say("And a second file.").turn(head=sha(1), left=["scratch.txt"])
    second, tidying = story.turn(left=["second.txt"]), story.turn()

    assert story.owed().authors == (second, tidying)


@pytest.mark.parametrize(
    ("author", "whose"), [(SETUP, "changed by `setup`"), (PERSON, "yours"), (HOST, "from a merge")]
)
def test_what_others_left_uncommitted_is_named_and_not_handed_back(author, whose):
    story = with_a_pull().say("Run the tests.")
    story.turn(others=[uncommitted("deps.lock", author)])

    assert story.owed() is None
    assert f"Nothing was pushed. Not committed: `deps.lock` ({whose})." in story.posts[-1]
    assert not prompts(story)


def test_work_on_another_branch_is_handed_back_only_once_the_origin_has_ours():
    early, late = approved(), with_a_pull().say("Try the other way.")
    for story in (early, late):
        story.turn(elsewhere=("other",))

    assert (prompts(early), prompts(late)) == ([], ["leftovers"])
    late.turn(elsewhere=("other",))
    assert isinstance(late.owed(), a.MakeCandidate)


def test_a_deed_is_told_once():
    deeds = (Deed("saved_branch", "refs/order-taker/rescue/1/saved-1", Names(("other",), 1)),)
    story = with_a_pull()
    for _ in range(2):
        story.say("Why?").turn(deeds=deeds)
        story.owed()

    assert ["saved-1" in post for post in story.posts[-2:]] == [True, False]


@pytest.mark.parametrize(("holds", "publishes"), [((), 1), (("`.github/x` is a protected path",), 2)])
def test_publish_makes_a_candidate_and_only_the_policy_needs_a_second(holds, publishes):
    story = with_a_pull(publish="manual").say("/publish").look(head=sha(2), by_person=True)
    assert PERSON in story.owed().authors
    story.gate(sha(2), onto=sha(1), holds=holds)

    if publishes == 2:
        assert story.owed() is None
        story.say("/publish")
    story.push()
    assert "Pushed 2222222 to #2." in story.posts[-1]


def test_publish_releases_a_held_commit_alone():
    story = approved(publish="manual")
    story.turn(head=sha(1))
    story.gate(sha(1)).owed()
    story.say("More.").turn("stopped", head=sha(2))
    story.owed()

    assert story.say("/publish").owed().candidate.head == sha(1)


def test_a_released_commit_whose_branch_moved_takes_no_stopped_work_with_it():
    story = with_a_pull(publish="manual").say("More.")
    story.turn(head=sha(2))
    story.gate(sha(2), onto=sha(1)).owed()
    story.say("And more.").turn("stopped", head=sha(3))
    story.owed()
    story.say("/publish").owed()

    assert story.outcome(e.BranchMoved()).owed() is None


def test_publish_is_refused_during_a_run_and_when_written_before_its_reply():
    story = approved()
    story.start()
    story.say("/publish")
    late = story.note("/publish")
    story.turn("needs_input", head=sha(1))
    story.owed()
    story.hear(late)

    assert story.owed() is None
    assert "still under way" in story.posts[0]
    assert "since then" in story.posts[-1]


def test_publish_takes_a_fix_by_hand_but_not_the_commit_that_failed():
    story = approved(max_strikes=1)
    story.turn(head=sha(1))
    story.gate(sha(1), blocks=("a secret",)).owed()

    assert story.say("/publish").look(head=sha(1)).owed() is None
    assert "never pushed" in story.posts[-1]
    assert isinstance(story.say("/publish").look(head=sha(2), by_person=True).owed(), a.MakeCandidate)


@pytest.mark.parametrize("ends", ["stopped", "needs_input", "by hand"])
def test_a_sync_carries_out_no_commit_that_was_not_handed_in(ends):
    story = with_a_pull()
    if ends != "by hand":
        story.say("More.").turn(ends, head=sha(2))
        story.owed()

    assert story.say("/sync").look(head=sha(2), by_person=ends == "by hand").owed() is None
    assert "did not merge the base" in story.posts[-1]


def test_a_sync_commits_no_file():
    story = with_a_pull().say("More.")
    run = story.turn("stopped", left=["half.txt"])
    story.owed()
    action = story.say("/sync").look(uncommitted=(uncommitted("half.txt", run),)).owed()

    assert (action.sync, action.authors) == (True, ())


def test_a_sync_during_a_question_leaves_the_request_open():
    story = with_a_pull().say("More.")
    asking = story.turn("needs_input", left=["more.txt"])
    files = (uncommitted("more.txt", asking),)
    story.say("/sync").look(uncommitted=files).gate(sha(2), onto=sha(1)).push()
    story.say("Casual.").turn()
    story.turn()

    assert asking in story.owed().authors


def test_the_hosts_own_turn_carries_on_no_stopped_work():
    story = with_a_pull().say("More.")
    files = (uncommitted("half.txt", story.turn("stopped", left=["half.txt"])),)
    story.owed()
    story.say("/sync").look(uncommitted=files).owed()
    story.outcome(e.Conflicted(("a",))).turn(head=sha(2))

    assert (story.owed().authors, prompts(story)) == ((), ["conflict"])


def test_a_request_that_never_gave_a_verdict_is_unfinished():
    story = approved().ends(text="Prose.").ends(text="More prose.")
    story.say("What have you changed so far?").turn()
    story.outcome(e.InventoryTaken(Inventory(sha(1))))

    assert story.owed() is None


def test_commits_that_a_later_request_carries_on_are_mentioned():
    story = with_a_pull().say("Rewrite it.")
    story.turn("stopped", head=sha(2))
    story.say("Add a changelog line.").turn(head=sha(3))

    assert "an earlier request that did not finish" in story.gate(sha(3), onto=sha(1)).push().posts[-1]


def test_publish_resolves_no_review_thread_on_an_earlier_verdict():
    story = with_a_pull(max_strikes=1).add(e.MessageAccepted(Message("inline:7", "inline", Place(2, 7), "Fix it.")))
    story.ends(verdict=Verdict("done", "Fixed.", threads=(ThreadOutcome(7, "fixed"),))).look(head=sha(2))
    story.gate(sha(2), onto=sha(1), blocks=("a key",)).owed()
    story.say("/publish").look(head=sha(3), by_person=True).gate(sha(3), onto=sha(1)).push()

    assert not [write for write in story.writes if isinstance(write, Resolution)]


def test_a_doubt_goes_to_the_agent_and_then_to_a_person():
    doubt = {"doubts": ("`a` has new conflict markers",), "holds": ("`a` has new conflict markers",)}
    story = approved()
    story.turn(head=sha(1))
    story.gate(sha(1), **doubt).turn(reply="They are meant.")

    assert story.gate(sha(1), **doubt).owed() is None
    assert prompts(story) == ["doubted"]
    assert isinstance(story.say("/publish").owed(), a.Push)


@pytest.mark.parametrize("interruption", ["/stop", "One more thing.", "cleanup"])
def test_a_push_that_was_interrupted_is_looked_for_before_anything_is_said_of_it(interruption):
    story = with_a_pull().say("More.")
    story.turn(head=sha(2))
    assert isinstance(story.gate(sha(2), onto=sha(1)).owed(), a.Push)
    said = len(story.posts)

    assert isinstance(story.say(interruption).owed(), a.FindPush)
    assert len(story.posts) == said
    assert "Pushed 2222222" in story.outcome(e.Pushed(sha(2))).posts[said]


def test_a_push_whose_fate_is_unknown_is_not_said_to_have_failed():
    story = approved()
    story.turn(head=sha(1))
    story.gate(sha(1)).owed()

    [post] = story.outcome(e.StepFailed("push", "No route to host")).posts
    assert "I do not know whether 1111111 reached" in post
    assert "Nothing was pushed" not in post


@pytest.mark.parametrize(("base", "closes"), [("main", False), ("develop", True)])
def test_a_merge_into_another_base_closes_the_issue(base, closes):
    story = with_a_pull().add(e.PullChanged(Pull(2, PULL.url, BRANCH, base)), e.Closed(2, 2000, "merged"))

    assert isinstance(story.owed(), a.CleanUp)
    assert [write for write in story.writes if isinstance(write, Closing)] == [Closing(1)] * closes


def test_a_pull_request_that_is_closed_unmerged_leaves_the_issue_open():
    story = with_a_pull().add(e.PullChanged(Pull(2, PULL.url, BRANCH, "develop")), e.Closed(2, 2000))

    assert isinstance(story.owed(), a.CleanUp)
    assert not [write for write in story.writes if isinstance(write, Closing)]


def test_work_of_which_no_candidate_could_be_made_keeps_its_title_and_description():
    story = approved()
    story.turn(head=sha(1), reply="What was done.", title="A title")
    story.owed()
    story.outcome(e.StepFailed("publish", "The origin does not answer.")).owed()
    story.say("/publish").look(head=sha(1)).gate(sha(1)).push()

    [pull] = [one.write for one in story.events(e.WriteQueued) if isinstance(one.write, PullRequest)]
    assert pull.title == "A title" and pull.text.startswith("What was done.")
