"""Which machine a thread goes to, what it does while that is away, and how it moves."""

import math
from collections import Counter

import pytest
from msgspec.structs import replace

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.machine import Machine
from order_taker.core.outlook import Presence
from order_taker.core.states import Cleanup
from order_taker.core.steps.placement import FENCE, PUSH_LEASE, place
from order_taker.core.steps.pools import Pool, has_room
from order_taker.core.steps.steering import why_comments_wait
from order_taker.fleet.watching import WAIT
from tests.support.story import BRANCH, GO, PULL, WORKSPACE, Story, owes, planned, sha
from tests.support.walk import Walk

KEYS = {"run_on": ["mini", "tower"], "temporal": {"address": "hub:7233", "key_file": "key"}}
UP = Presence("up", 0, 2, ("claude", "codex"), frozenset({"acme/widgets"}))


def fleet(text="Please plan.", mini=UP, tower=UP, **keys):
    return Story(**KEYS | keys).later(0, machines={"mini": mini, "tower": tower, "local": UP}).open(text)


def becomes(story, state, machine="mini"):
    return story.later(0, machines=story.outlook["machines"] | {machine: replace(UP, state=state, since=story.now)})


def working():
    story = fleet(GO)
    story.start()
    return story


def pushing():
    story = fleet(GO)
    story.turn(head=sha(1))
    assert owes(story.gate(sha(1))) == "Push"
    return story


def with_a_pull():
    return pushing().push()


def leave(story, **found):
    [action] = [one for one in story.decide() if isinstance(one, a.Leave)]
    return story.outcome(e.MachineLeft(action.departure.move, **found))


def held(machine, until=math.inf, reason="usage_limit"):
    return {machine: {"claude": e.AgentHeld("claude", reason, 0, until, machine=machine)}}


@pytest.mark.parametrize(
    ("slots", "load", "chosen"),
    [
        ({"mini": 2, "tower": 2}, {}, "mini"),
        ({"mini": 2, "tower": 3}, {}, "tower"),
        ({"mini": 2, "tower": 3}, {"tower": 2}, "mini"),
        ({"mini": 1, "tower": 1}, {"mini": 3, "tower": 2}, "tower"),
    ],
)
def test_the_most_free_slots_win_and_then_the_first_listed(slots, load, chosen):
    assert place(a.ChooseMachine(slots), Counter(load)) == [e.Placed(chosen)]


PASSED_OVER = {
    "away": lambda: fleet(mini=replace(UP, state="away")),
    "no clone": lambda: fleet(mini=replace(UP, repos=frozenset())),
    "no such agent": lambda: fleet(mini=replace(UP, agents=("codex",))),
    "a usage limit": lambda: fleet().later(0, all_holds=held("mini")),
    "a lost login, past its retry": lambda: (one := fleet()).later(
        0, all_holds=held("mini", one.now - 60, "logged_out")
    ),
}


@pytest.mark.parametrize("story", PASSED_OVER.values(), ids=PASSED_OVER)
def test_a_machine_that_could_not_start_it_is_passed_over(story):
    story = story()

    assert (owes(story), story.events(e.Placed)) == ("start plan", [e.Placed("tower")])


def test_nothing_is_placed_until_every_listed_machine_has_been_asked():
    story = fleet(mini=Presence()).later(600)

    assert (owes(story), story.posts, story.events(e.Placed)) == ("nothing", [], [])


def test_a_thread_stays_where_it_is_whatever_is_listed_later():
    story = planned()
    assert not story.events(e.Placed)
    story.settings = fleet().settings

    assert (owes(story.say("More.")), story.thread.machine, story.events(e.Placed)) == ("start plan", "local", [])


def test_a_thread_that_ends_before_it_had_a_machine_waits_for_none():
    away = replace(UP, state="away")
    story = fleet(mini=away, tower=away).say("cleanup")

    assert (owes(story), story.thread.machine) == ("CleanUp", "local")


def test_with_no_machine_up_a_new_thread_names_those_listed_after_a_minute():
    away = replace(UP, state="away")
    story = fleet(mini=away, tower=away)
    assert not story.later(59).posts

    [told] = story.later(1).later(600).posts
    assert "`mini`, `tower`" in told and story.thread.activity == "waiting for a machine"
    assert (owes(becomes(story, "up", "tower")), story.thread.machine) == ("start plan", "tower")


def test_each_absence_is_told_once_after_a_minute_and_uses_up_no_retry():
    story = working()
    for count in (1, 2):
        assert (owes(becomes(story, "away").later(59)), len(story.posts)) == ("nothing", count - 1)
        assert len(story.later(1).posts) == len(story.later(1).posts) == count
        assert "waits for `mini`" in story.posts[-1] and "`/move tower`" in story.posts[-1]
        assert story.thread.activity == "waiting for mini"
        assert (owes(becomes(story, "up")), story.thread.activity) == ("await work", "running (work)")

    assert story.thread.conversation.nudges == []


@pytest.mark.parametrize("away_for", [0, 600])
def test_a_stop_that_cannot_reach_its_run_is_answered_at_once_and_carried_out_later(away_for):
    story = becomes(working(), "away").later(away_for)
    said = len(story.posts)

    [told] = story.say("/stop").posts[said:]
    assert "`mini` is away" in told and "carry on" not in told
    assert len(story.later(600).posts) == said + 1
    assert a.Interrupt(story.thread.run.id) in becomes(story, "up").decide()
    assert "Stopped" in story.ends("stopped").posts[-1]


def at_the_gates():
    story = fleet(GO)
    story.turn(head=sha(1))
    return story


@pytest.mark.parametrize(
    ("story", "answer"),
    [(working, "I stop it"), (at_the_gates, "Stopped"), (pushing, "its push had begun"), (fleet, "Stopped")],
)
def test_a_stop_is_answered_once_whatever_waits_for_the_machine(story, answer):
    story = story()
    story.owed()
    said = len(becomes(story, "away").posts)

    assert answer in "".join(story.say("/stop").posts[said:])
    assert len(story.later(600).posts) == said + 1


@pytest.mark.parametrize(("found", "told"), [(e.Pushed(sha(1)), sha(1)[:7]), (e.PushMissed(), "Nothing was pushed")])
def test_a_push_that_a_stop_could_not_reach_is_reported_on_its_machines_return(found, told):
    story = becomes(pushing(), "away").say("/stop")
    said = len(story.posts)

    assert owes(becomes(story, "up")) == "FindPush"
    assert told in "".join(story.outcome(found).posts[said:])


def test_the_cleanup_after_a_closing_waits_in_silence():
    story = fleet().plan()
    said = len(story.posts)

    assert len(becomes(story, "away").add(e.Closed(1, 9000)).later(600).posts) == said
    assert owes(becomes(story, "up")) == "CleanUp"


def tearing_down():
    story = fleet(GO, teardown="make down")
    story.turn(head=sha(1))
    story.gate(sha(1))
    story.push().add(e.Closed(PULL.number, 9000)).start()
    assert story.thread.run.stage == "teardown"
    return story


def test_so_does_its_teardown():
    story = tearing_down()
    said = len(story.posts)

    assert len(becomes(story, "away").later(600).posts) == said


@pytest.mark.parametrize("state", ["up", "away"])
def test_a_teardown_that_a_move_cuts_short_is_still_owed_and_its_failure_is_told(state):
    story = becomes(tearing_down(), state).say("/move tower")
    (story.command("stopped", None) if state == "up" else story).owed()

    assert [one.owes_teardown for one in story.thread.work.placement.left] == [True]
    assert "`teardown` command failed on `mini`" in leave(becomes(story, "up"), teardown="No such target.").posts[-1]


def test_undo_names_the_move_that_it_cannot_reach_past():
    story = with_a_pull().say("/move tower")
    story.owed()

    assert "from before the move" in story.say("/undo").posts[-1]


def test_status_does_not_promise_that_comments_reach_a_machine_that_is_away():
    story = becomes(working(), "away")

    assert why_comments_wait(story.thread, story._outlook()) == "its machine is away"


def test_a_usage_limit_holds_its_own_machine_alone():
    story = fleet().ends("usage_limit")
    assert owes(story) == "nothing" and "usage limit on `mini`" in story.posts[-1]

    machine = Machine()
    machine.apply(story.outlook["all_holds"]["mini"]["claude"])
    machine.apply(e.HoldLifted("claude"))
    assert (machine.holds, list(machine.all_holds["mini"])) == ({}, ["claude"])
    assert owes(fleet().later(0, holds=held("local")["local"], all_holds=held("local"))) == "start plan"
    story.say("/move tower").owed()
    assert owes(leave(story)) == "start plan"


def test_each_machine_has_slots_of_its_own():
    running = Counter({Pool("work", machine="mini"): 2})

    assert not has_room(running, Pool("plan", machine="mini"), 2)
    assert has_room(running, Pool("plan", machine="tower"), 2) and has_room(running, Pool("work"), 2)


@pytest.mark.parametrize(
    ("comment", "told"),
    [
        ("/move", "No machine was named, so nothing changed. Write `/move tower`."),
        ("/move local", "`run_on` does not list `local`"),
        ("/move `Mini`.", "This is already on `mini`."),
    ],
)
def test_a_move_to_nowhere_new_changes_nothing(comment, told):
    story = fleet().plan().say(comment)

    assert told in story.posts[-1] and not story.events(e.MoveRequested)


@pytest.mark.parametrize(
    ("tower", "told"),
    [
        ({"state": "away"}, "is away"),
        ({"repos": frozenset()}, "has no clone"),
        ({"agents": ("codex",)}, "has no Claude"),
    ],
)
def test_nothing_is_given_up_for_a_machine_that_could_not_go_on(tower, told):
    story = fleet(tower=replace(UP, **tower)).plan().say("/move tower")

    assert f"`tower` {told}" in story.posts[-1] and not story.events(e.MoveRequested)


def test_the_agent_is_judged_by_the_threads_own_machine():
    story = fleet(mini=replace(UP, agents=("claude",)), tower=replace(UP, agents=("codex",))).plan()
    assert "not installed" in story.say("/agent codex").posts[-1]

    story.say("/move tower\n/agent codex").owed()
    leave(story).owed()
    assert (story.thread.machine, story.thread.agent) == ("tower", "codex")

    assert becomes(fleet().plan(), "unknown").say("/agent codex").events(e.AgentRequested)


def test_a_sync_below_a_move_is_carried_out_on_the_new_machine():
    story = with_a_pull().say("/move tower\n/sync")
    story.owed()
    assert owes(leave(story)) == "OpenWorkspace"

    action = story.outcome(e.WorkspaceOpened(WORKSPACE, made=True)).look().owed()

    assert isinstance(action, a.MakeCandidate) and action.sync


def test_a_new_issue_can_name_its_machine():
    story = fleet("/move tower\nPlease plan.")

    assert (owes(story), story.thread.machine, story.thread.is_leaving) == ("start plan", "tower", False)


def test_a_session_that_is_open_in_a_terminal_is_not_moved():
    story = fleet().plan().add(e.TerminalOpened("user")).say("/move tower")

    assert "open in a terminal" in story.posts[-1] and not story.thread.moving


def test_a_machine_that_answers_ends_its_run_before_the_move():
    story = working().say("/move tower")
    assert a.Interrupt(story.thread.run.id) in story.decide()
    assert (owes(story), story.thread.machine) == ("await work", "mini")

    story.ends("stopped").owed()
    leave(story).start()

    assert (story.thread.machine, story.thread.session.id) == ("tower", "")
    assert [one.title if one.kind == "host" else one.kind for one in story.thread.run.messages] == ["issue", "moved"]
    assert [told.partition(".")[0] for told in story.posts] == ["Moved to `tower`"]


def test_a_move_off_a_machine_that_is_away_goes_on_at_once_and_that_one_saves_its_work_later():
    story = working()
    run = story.thread.run.id
    action = becomes(story, "away").say("/move tower").owed()
    assert (type(action), action.existing, action.round) == (a.OpenWorkspace, None, 1)

    [left] = [one.departure for one in becomes(story, "up").decide() if isinstance(one, a.Leave)]
    assert (left.machine, left.workspace, left.runs) == ("mini", WORKSPACE, (run,))
    assert "saved in the clone on `mini` as `refs/saved`" in leave(story, rescued=("refs/saved",)).posts[-1]


def test_a_moved_thread_makes_its_workspace_of_the_pushed_branch_and_starts_no_run():
    story = with_a_pull().say("/move tower")
    story.owed()
    action = leave(story).owed()
    assert (action.existing, action.pull, action.linked_branch) == (None, PULL, BRANCH)

    assert owes(story.outcome(e.WorkspaceOpened(WORKSPACE, made=True))) == "nothing"
    assert story.posts[-1].endswith("Your turn.")


def test_a_push_that_is_under_way_ends_before_the_move():
    story = pushing().say("/move tower")
    assert (story.thread.machine, story.posts[-1][:20]) == ("mini", "A push is under way.")

    story.push()

    assert story.thread.machine == "tower" and not story.events(e.AgentPrompted)


def test_a_move_waits_until_a_lost_machine_can_no_longer_push():
    story = becomes(pushing(), "away").say("/move tower")
    story.later(FENCE - 11).owed()
    assert story.thread.machine == "mini"

    action = story.later(1).owed()

    assert (story.thread.machine, action.linked_branch) == ("tower", BRANCH)
    assert "I do not know whether the push of 1111111 arrived." in story.posts[-1]
    assert 2 * WAIT < PUSH_LEASE < FENCE


def test_a_thread_that_moves_back_waits_until_its_old_workspace_is_gone():
    story = becomes(working(), "away").say("/move tower")
    story.owed()
    becomes(story, "unknown").say("/move mini").owed()
    becomes(story, "up").owed()
    assert not any(isinstance(one, a.OpenWorkspace) for one in story.decide())

    leave(story, cause="The disk is broken.")
    assert story.thread.halted and "could not clean up on `mini`" in story.posts[-1]
    story.say("Mended.")
    assert not any(isinstance(one, a.OpenWorkspace) for one in story.decide())
    while story.thread.is_leaving:
        leave(story)
    assert owes(story) == "OpenWorkspace"


def test_a_closed_thread_stops_waiting_for_a_machine_that_is_no_longer_listed():
    story = becomes(working(), "away").say("/move tower")
    story.owed()
    story.say("cleanup").outcome(e.CleanedUp()).later(600).owed()
    assert not story.thread.at_rest

    story.settings = fleet(run_on=["tower"]).settings

    assert "still there, in `/workspace`" in story.posts[-1] and story.thread.at_rest


class Wandering(Walk):
    def __init__(self, seed):
        super().__init__(seed)
        self.settings = replace(self.settings, run_on=["mini", "tower", "local"])
        self.outlook["machines"] = {"mini": UP, "tower": UP, "local": UP}

    @property
    def orders(self):
        return [*super().orders, *[self.carry, self.flicker] * 3]

    def carry(self):
        below = self.random.choice(["", "", "\n/sync", "\n/agent codex\nGo on."])
        self.say(f"/move {self.random.choice(self.settings.run_on)}{below}")

    def flicker(self):
        becomes(self, self.random.choice(["up", "up", "away"]), self.random.choice(["mini", "tower"]))

    def perform(self, action, failures):
        machine = action.departure.machine if isinstance(action, a.Leave) else self.thread.machine
        if isinstance(action, a.AwaitRun | a.Push | a.OpenWorkspace | a.Leave):
            assert self.outlook["machines"].get(machine, UP).state == "up"
        super().perform(action, failures)

    def result(self, action, bad):
        return [e.MachineLeft(action.departure.move)] if isinstance(action, a.Leave) else super().result(action, bad)


@pytest.mark.parametrize("seed", range(12))
def test_in_any_order_nothing_is_asked_of_a_machine_that_is_away_and_every_move_ends(seed):
    walk = Wandering(seed)
    for _ in range(200):
        walk.step()
    becomes(becomes(walk, "up"), "up", "tower").settle()

    assert not (walk.thread.moving or walk.thread.is_leaving)
    assert len(walk.events(e.Moved)) == len(walk.events(e.MoveRequested))
    assert walk.thread.life.cleanup != Cleanup.OWED or walk.thread.halted
