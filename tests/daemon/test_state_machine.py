"""People, runs, failing writes and crashes in any order, held to the design's invariants.

`script/plant-faults` shows that it can fail. To search further, and to shrink what is found:

    MACHINE_SEED=7 MACHINE_EXAMPLES=200 MACHINE_SHRINK=1 script/test tests/daemon/test_state_machine.py --timeout 0
"""

import os
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from order_taker.core import events as e
from order_taker.core.fold import apply, fold
from order_taker.core.intake.hearing import CLOSING_SECONDS
from order_taker.core.text.marker import read_marker
from order_taker.core.thread import Thread
from order_taker.demo.standin import Issue, Item
from order_taker.demo.standin.model import thread_of
from order_taker.errors import Problem
from order_taker.poller.orders import answer_waiting
from order_taker.views import orders
from order_taker.views.backend import Backend
from tests.support.board import with_a_board
from tests.support.dry_runs import check_dry_runs
from tests.support.lockstep import MOVES, Lockstep
from tests.support.model import OUTCOMES, SAID
from tests.support.plant_faults import FAULTS, ROOT
from tests.support.world import CLEANUP, GO

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("MACHINE_SEED", "1"))
EXAMPLES = int(os.environ.get("MACHINE_EXAMPLES", "10"))
PHASES = [Phase.generate, *([Phase.shrink] if os.environ.get("MACHINE_SHRINK") else [])]
STEPS = 20
STRANGER = "mallory"


class Turn(NamedTuple):
    """What the daemon gets to do after something has happened, and what goes wrong meanwhile."""

    moves: list | None  # None lets it come to rest.
    crashes: list
    failure: tuple | None  # Of the next writes: the status or a dropped connection, whether applied, how many.
    pause: int


class Said(NamedTuple):
    item: Item
    word: str

    @property
    def tag(self):
        return SAID.search(self.item.body)[0]

    @property
    def authorized(self):
        return self.item.user.login != STRANGER


def crash_in(kind, moments):
    return st.tuples(st.just(kind), st.sampled_from(range(1, moments + 1)))


A_CRASH = crash_in("commit", 8) | crash_in("request", 30) | crash_in("git", 60) | crash_in("launch", 2)
# A crash at every step: just after each commit, or just before each, so that what it was to record is done again.
RELENTLESS = st.sampled_from([[("commit", 2)] * 10, [("commit", 3)] * 10])
ORDERS = st.permutations(MOVES)
TURNS = st.builds(
    Turn,
    moves=st.none() | ORDERS | st.lists(st.sampled_from([*MOVES, "restart"]), max_size=8),
    crashes=st.just([]) | st.lists(A_CRASH, min_size=1, max_size=3) | RELENTLESS,
    failure=st.none() | st.tuples(st.sampled_from([502, None]), st.booleans(), st.integers(1, 3)),
    pause=st.sampled_from([5, 5, 0, 700]),
)
FROM_THIS_MACHINE = ["take", "dry run", "dry run", "go", "ask", "publish", "stop", "cleanup", "pause"]
COMMANDS = ["/stop", "/stop", "/sync", "/publish", "/status", "/review", "/help"]
CHANGES = ["/undo", "/undo", "/plan", "/base main", "/base gone", "/agent codex", "/agent claude", "/model x", "/fork"]
TEAMWORK = ["LGTM 👍", "@alice Have a look.", "approve", "assign", "unassign", "Ready", "Ready", "Backlog"]
PEOPLE = st.sampled_from(["alice", "alice", "bob", STRANGER])
WORDS = st.sampled_from([GO, GO, "", "", CLEANUP])
# Which of the things that there are, counted round.
PICKS = st.integers(0, 5)


def pick(things, index):
    return things[-1 - index % len(things)]


def is_post(request):
    return request.method == "POST" and request.path.endswith(("/comments", "/pulls"))


class Conversations(RuleBasedStateMachine):
    def __init__(self, root):
        super().__init__()
        self.w = Lockstep(root)
        self.github, self.model = self.w.github, self.w.model
        self.said = []
        # The threads that were given a go from this machine, and for each stop there, how much had been said before it.
        self.taken, self.stops = set(), []
        self.forks = 0
        with_a_board(self.w, start_on=["opened", "assigned"], approval_phrases=["lgtm"])
        self.w.rest()
        # Each thread's goes on GitHub, by the next id that GitHub would have given out then.
        self.goes = defaultdict(list)
        self.pointed_at = set()

    @property
    def places(self):
        return list(self.w.repo.issues.values())

    @property
    def open_pulls(self):
        return [pull for pull in self.w.repo.pulls if pull.state == "open"]

    def text(self, word):
        return f"Please see to said{len(self.said)}x. {word}"

    def take(self, turn):
        if turn.failure:
            status, applied, times = turn.failure
            self.github.heal()
            self.github.fail(is_post, status, applied=applied, times=times)
        if turn.crashes:
            self.w.arm(turn.crashes)
        for move in turn.moves or []:
            self.w.move(move)
        if turn.moves is None:
            self.w.rest()
            self.at_rest()
        self.w.skip(turn.pause)

    # What happens.

    @initialize(word=st.sampled_from([GO, ""]), outcome=st.sampled_from(OUTCOMES), turn=TURNS)
    def begin(self, word, outcome, turn):
        """Start one run in, since short histories would spend most of their steps getting there."""
        self.open_issue("alice", word, turn._replace(moves=None))
        self.run_ends(0, outcome, turn)

    @precondition(lambda self: len(self.places) < 4)
    @rule(by=PEOPLE, word=st.sampled_from([GO, ""]), turn=TURNS)
    def open_issue(self, by, word, turn):
        self.said.append(Said(self.github.open_issue(self.w.repo, "A request", self.text(word), by=by), word))
        self.take(turn)

    @rule(index=PICKS, by=PEOPLE, word=WORDS, turn=TURNS)
    def comment(self, index, by, word, turn):
        self.said.append(Said(self.github.comment(pick(self.places, index), self.text(word), by=by), word))
        self.take(turn)

    @precondition(lambda self: self.open_pulls)
    @rule(index=PICKS, by=PEOPLE, turn=TURNS)
    def comment_on_a_line(self, index, by, turn):
        self.said.append(Said(self.github.inline(pick(self.open_pulls, index), self.text(""), by=by), ""))
        self.take(turn)

    @rule(index=PICKS, command=st.sampled_from(COMMANDS), turn=TURNS)
    def command(self, index, command, turn):
        place = pick(self.places, index)
        self.stops += [(self.w.key(place), len(self.said))] * (command == "/stop")
        self.github.comment(place, command)
        self.take(turn)

    @rule(index=PICKS, command=st.sampled_from(CHANGES), by=PEOPLE, turn=TURNS)
    def change_of_mind(self, index, command, by, turn):
        place = pick(self.places, index)
        self.stops += [(self.w.key(place), len(self.said))] * (command in ("/plan", "/base gone") and by != STRANGER)
        self.forks += command == "/fork" and by != STRANGER
        self.github.comment(place, command, by=by)
        self.take(turn)

    @rule(index=PICKS, act=st.sampled_from(TEAMWORK), by=st.sampled_from(["bob", "bob", STRANGER]), turn=TURNS)
    def teammate(self, index, act, by, turn):
        place = pick(self.places, index)
        key, is_issue = self.w.key(place), place not in self.w.repo.pulls
        self.w.skip(2)
        match act:
            case "LGTM 👍" | "@alice Have a look.":
                self.github.comment(place, act, by=by)
            case "approve" if not is_issue and place.state == "open":
                self.github.review(place, "LGTM", event="APPROVE", by=by)
            case "assign":
                self.github.assign(place, "orderbot", by=by)
            case "unassign" if place.assignees:
                self.github.unassign(place, "orderbot", by=by)
            case "Ready" | "Backlog":
                self.github.move(self.w.board, place, act, by=by)
        if by != STRANGER and (act == "Ready" or (act == "LGTM 👍" and is_issue)):
            self.goes[key.slug].append(self.github.next_id())
        if by != STRANGER:
            self.pointed_at.add(place)
        self.stops += [(key, len(self.said))] * (act in ("unassign", "Backlog"))
        self.take(turn)

    @rule(index=PICKS, order=st.sampled_from(FROM_THIS_MACHINE), turn=TURNS)
    def order(self, index, order, turn):
        """As the commands, the dashboard and the console give them."""
        place, backend = pick(self.places, index), Backend(self.w.paths, self.w.env)
        self.w.arm([])
        key, backend.store = self.w.key(place), self.w.store
        gates = self.w.thread(place).gates
        with suppress(Problem):
            match order:
                case "take" | "dry run":
                    orders.take(backend, f"widgets#{place.number}", publish=order == "take")
                case "go" if self.w.thread(place).enrolled:
                    orders.say(backend, key, GO)
                case "ask" if self.w.thread(place).enrolled:
                    orders.say(backend, key, "How is it going?")
                case "pause":
                    orders.pause(backend)
                    for move in turn.moves or MOVES:
                        self.w.move(move)
                    backend.store = self.w.store
                    orders.unpause(backend)
                case "publish":
                    orders.publish(backend, key, gates.candidate.head if gates else "")
                case "stop" | "cleanup":
                    getattr(orders, order)(backend, key)
            answer_waiting(self.w.context)
            self.taken |= {key.slug} if order in ("take", "dry run", "go") else set()
            self.stops += [(key, len(self.said))] * (order in ("stop", "cleanup"))
        self.take(turn)

    @rule(index=PICKS, turn=TURNS)
    def close_or_reopen(self, index, turn):
        place = pick(self.places, index)
        if place.state == "open":
            self.github.close(place)
        elif not getattr(place, "merged", False):
            self.github.reopen(place)
        self.take(turn)

    @precondition(lambda self: self.open_pulls)
    @rule(index=PICKS, squash=st.booleans(), delete_branch=st.booleans(), turn=TURNS)
    def merge(self, index, squash, delete_branch, turn):
        self.github.merge(pick(self.open_pulls, index), squash=squash, delete_branch=delete_branch)
        self.take(turn)

    @precondition(lambda self: self.model.live)
    @rule(index=PICKS, outcome=st.sampled_from(OUTCOMES), turn=TURNS)
    def run_ends(self, index, outcome, turn):
        self.model.finish(pick(self.model.live, index), outcome)
        self.take(turn)

    @precondition(lambda self: self.model.live)
    @rule(index=PICKS, outcome=st.sampled_from(OUTCOMES), word=st.none() | WORDS, order=ORDERS, turn=TURNS)
    def run_ends_in_a_race(self, index, outcome, word, order, turn):
        """With a closing, or a comment, on its own thread."""
        run = pick(self.model.live, index)
        issue = self.w.repo.issues[int(run.directory.path.parent.name.partition("-")[2])]
        self.model.finish(run, outcome)
        if word is None:
            self.github.close(issue)
        else:
            self.said.append(Said(self.github.comment(issue, self.text(word)), word))
        self.take(turn._replace(moves=order))

    @rule(turn=TURNS)
    def runs_succeed(self, turn):
        for run in self.model.live:
            self.model.finish(run, "committed")
        self.take(turn._replace(moves=None))

    # What always holds.

    @invariant()
    def nothing_is_posted_twice(self):
        markers = Counter(marker.id for item in self.w.posted.values() if (marker := read_marker(item.body)))
        assert max(markers.values(), default=0) <= 1, f"posted twice: {markers.most_common(1)}"
        assert not [run.tag for run in self.model.runs if self.times_posted(run) > 1], "posted twice"

    @invariant()
    def nothing_is_asked_twice(self):
        for session in self.model.sessions.values():
            assert len(session.heard) == len(set(session.heard)), "a session was given a comment twice"
        directories = [run.directory.path for run in self.model.runs]
        assert len(directories) == len(set(directories)), "a run was launched twice"
        threads = [run.directory.path.parent for run in self.model.live]
        assert len(threads) == len(set(threads)), "two agents share a thread"

    @invariant()
    def strangers_do_not_steer(self):
        ours = [said for said in self.said if said.authorized]
        enrolled = {thread_of(said.item) for said in ours} | self.pointed_at
        # A stranger's issue is given once an authorized person has pointed at it.
        allowed = {said.tag for said in self.said if said.authorized or said.item in enrolled or self.is_taken(said)}
        approved = (
            {self.w.key(thread_of(said.item)).slug for said in ours if said.word == GO} | self.taken | set(self.goes)
        )
        for run in self.model.runs:
            assert set(SAID.findall(run.prompt)) <= allowed, "a stranger's text reached a prompt"
            assert run.request.stage != "work" or run.directory.path.parent.name in approved, "nobody said go"
        assert STRANGER not in {event.by for event in self.events(e.CleanupRequested)}, "a stranger cleaned up"
        assert STRANGER not in {event.by for event in self.events(e.CommandGiven)}, "a stranger gave a command"

    @invariant()
    def no_fork_is_made_twice(self):
        made = [place for place in self.places if "A fork of #" in (place.body or "")]
        assert len(made) <= len(self.events(e.ForkRequested)) <= self.forks, "a fork was made twice"

    @invariant()
    def no_go_approves_a_later_plan(self):
        """Work that follows a plan that was redone needs a go from after that plan was posted."""
        for key in (key for key in self.keys() if key.slug not in self.taken):
            words = [
                one.item.id
                for one in self.said
                if one.authorized and one.word == GO and self.w.key(thread_of(one.item)) == key
            ]
            latest_go, plans, thread = max([0, *words, *self.goes.get(key.slug, [])]), [], Thread(key)
            for entry in self.w.store.entries(key):
                before, thread = thread, apply(thread, entry.event, entry.at)
                if thread.conversation.plan_id > 0 > before.conversation.plan_id:
                    plans.append(thread.conversation.plan_id)
                if isinstance(entry.event, e.RunStarted) and entry.event.stage == "work":
                    assert len(plans) < 2 or latest_go > plans[-1], "a go approved a plan that was posted after it"
                if isinstance(entry.event, e.CleanedUp | e.PlanningResumed) or (
                    thread.run and thread.run.stage == "work"
                ):
                    plans = [0] * (isinstance(entry.event, e.PlanningResumed) and before.approved)

    def is_taken(self, said):
        return isinstance(said.item, Issue) and self.w.key(said.item).slug in self.taken

    @invariant()
    def a_dry_run_writes_nothing(self):
        for key in self.keys():
            check_dry_runs(self.w.store.entries(key))

    @invariant()
    def no_work_is_lost(self):
        missing = {file.name for file in self.model.files if not file.exists()}
        for repository in (self.w.clone, self.w.repo.path):
            if missing:
                missing -= set(self.w.git("log", "--all", "--name-only", "--format=", cwd=repository).split())
        assert not missing, f"work was lost: {missing}"

    @invariant()
    def projections_equal_the_fold(self):
        for key in self.keys():
            assert self.w.store.thread(key) == fold(key, self.w.store.entries(key)), "a projection is wrong"

    @invariant()
    def nothing_surprises_the_daemon(self):
        assert not [line for line in self.w.logs if line["log_level"] in ("error", "exception")]

    # What holds whenever the daemon has done all that it will.

    def at_rest(self):
        accepted = Counter(tag for one in self.events(e.MessageAccepted) for tag in SAID.findall(one.message.text))
        answered = {tag for run in self.model.runs if self.is_told(run) for tag in run.covers}
        for said in self.said:
            if not said.authorized or said.word == CLEANUP or (not accepted[said.tag] and self.with_a_closing(said)):
                continue
            assert accepted[said.tag] == 1, f"a comment was accepted {accepted[said.tag]} times: {said.tag}"
            if not self.model.live:
                settled = said.tag in answered or self.reported(said) or self.called_off(said)
                assert settled, f"a comment was never answered: {said.tag}"
        if not self.model.live:
            unposted = [run.tag for run in self.model.runs if run.final and not self.is_told(run)]
            assert not unposted, f"an answer was never posted: {unposted}"
            assert not [key for key in self.keys() if self.w.store.thread(key).ending], "an ending thread never ended"

    def is_told(self, run):
        """A dry run's answer stays in the log."""
        kept = [getattr(one.write, "text", "") for one in self.events(e.WriteQueued)] if self.taken else []
        return self.times_posted(run) or any(run.tag in text for text in kept)

    def with_a_closing(self, said):
        closings = [event.created_at for event in thread_of(said.item).events if event.name == "closed"]
        near = any(abs(said.item.created_at - at) <= CLOSING_SECONDS for at in closings)
        return near and not isinstance(said.item, Issue)

    def reported(self, said):
        """A run that was cut short may have left no words to quote, so a later warning in its thread will do."""
        key = self.w.key(thread_of(said.item))
        later = [item for item in self.w.posted.values() if item.id > said.item.id]
        warned = any("⚠️" in item.body and self.w.key(thread_of(item)) == key for item in later)
        return warned and any(said.tag in run.covers and not run.final for run in self.model.runs)

    def called_off(self, said):
        """The cleanup word withdraws whatever its thread has not answered yet, and a stop leaves it waiting."""
        key = self.w.key(thread_of(said.item))
        if any(key == stopped and self.said.index(said) < count for stopped, count in self.stops):
            return True
        later = self.said[self.said.index(said) :]
        return any(one.authorized and one.word == CLEANUP and self.w.key(thread_of(one.item)) == key for one in later)

    def times_posted(self, run):
        return sum(run.tag in item.body for item in self.w.posted.values())

    def keys(self):
        return self.w.store.changed_since(0)[0]

    def events(self, kind):
        entries = [entry for key in self.keys() for entry in self.w.store.entries(key)]
        return [entry.event for entry in entries if isinstance(entry.event, kind)]

    # How every history ends.

    def calm_down(self):
        self.w.rest()
        while self.model.live:
            self.model.finish(self.model.live[0], "question")
            self.w.rest()
        self.at_rest()

    def wind_up(self):
        self.github.heal()
        self.w.arm([])
        self.calm_down()
        self.w.skip(5)
        for place in self.places:
            self.github.close(place)
        self.calm_down()
        self.nothing_is_posted_twice()
        self.nothing_is_asked_twice()
        self.strangers_do_not_steer()
        self.no_work_is_lost()
        self.a_dry_run_writes_nothing()
        self.nothing_surprises_the_daemon()
        before = {key: self.w.store.thread(key) for key in self.keys()}
        self.w.store.rebuild()
        assert before == {key: self.w.store.thread(key) for key in self.keys()}, "rebuilding changed a projection"

    def teardown(self):
        try:
            # A history that has already failed is reported as it is.
            if not sys.exception():
                self.wind_up()
        finally:
            self.w.close()


def test_no_order_of_events_and_crashes_breaks_an_invariant(tmp_path_factory):
    @seed(SEED)
    def conversations():
        return Conversations(tmp_path_factory.mktemp("machine"))

    limits = settings(max_examples=EXAMPLES, stateful_step_count=STEPS, phases=PHASES, report_multiple_bugs=False)
    run_state_machine_as_test(conversations, settings=limits)


@pytest.mark.parametrize("outcome", ["died", "no verdict"])
def test_a_closing_between_a_run_and_its_retry_leaves_no_comment_unanswered(tmp_path, outcome):
    machine, calm = Conversations(tmp_path), Turn(moves=None, crashes=[], failure=None, pause=5)
    try:
        machine.open_issue("alice", GO, calm)
        machine.run_ends_in_a_race(0, outcome, None, ["act", "poll"], calm)
    finally:
        machine.teardown()


def test_each_fault_can_still_be_planted():
    edits = [edit for fault in FAULTS for edit in fault.edits]
    assert [(ROOT / "order_taker" / edit.file).read_text().count(edit.sound) for edit in edits] == [1] * len(edits)
