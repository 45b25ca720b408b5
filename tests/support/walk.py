"""Walks a thread at random: people give every order, and the host gives every outcome, in any order."""

import random
from contextlib import suppress

from msgspec.structs import replace

from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core.intake import commands, hearing, saying, withdrawing
from order_taker.core.intake.activity import Subject
from order_taker.core.intake.door import Door
from order_taker.core.intake.take import Reading, Request, take
from order_taker.core.outcomes import failure_of
from order_taker.core.values import (
    PERSON,
    Candidate,
    FailedCheck,
    Inventory,
    Message,
    Names,
    Objection,
    Place,
    ThreadOutcome,
    Usage,
    Verdict,
)
from order_taker.errors import Problem
from tests.support.story import ALICE, BASE, CLEANUP, GO, WORKSPACE, Story, uncommitted

SAID = [GO, GO, GO, "Why?", "Why?", CLEANUP, "/stop", "/stop", "/sync", "/publish", "/publish", "/review", "/status"]
SAID += ["/stop\nNot that.", "/publish\nWhy?", "@bob Why?"]
SAID += ["/undo", "/undo\nAnother way.", "/stop\n/undo", "/plan", "/base old", f"/base gone\n{GO}", f"/fork {GO}"]
SAID += ["/agent codex", "/agent claude\nWhy?", "/model small", f"/model -x\n{GO}"]
SETTINGS = {
    "verify": "make",
    "setup": "make",
    "teardown": "make",
    "publish": "manual",
    "review": "deep",
    "answer": "addressed",
    "labels": {"waiting": "yours", "approved": "go"},
}


class Walk(Story):
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.keys = {key: value for key, value in SETTINGS.items() if self.chance(0.3)}
        super().__init__(**self.keys)
        self.outlook["has_board"] = self.chance(0.3)
        self.parts = {number: Story(number) for number in (11, 12)}
        self.commits = 0
        self.open(self.random.choice([GO, "Please plan."]))

    def chance(self, odds):
        return self.random.random() < odds

    def step(self):
        actions = [action for action in self.decide() if not isinstance(action, a.Wait | a.Interrupt)]
        if actions and self.chance(0.88):
            self.perform(self.random.choice(actions), failures=0.08)
        else:
            with suppress(Problem):
                self.random.choice(self.orders)()

    def settle(self):
        """With no more orders and no failures."""
        for _ in range(300):
            if not (action := self.later(1).owed()):
                return
            self.perform(action, failures=0)
        raise AssertionError("it never came to rest")

    # People.

    @property
    def orders(self):
        here = [self.comment] * 8
        return [
            *here,
            self.say_here,
            self.order,
            self.take,
            self.close,
            self.reopen,
            self.move,
            self.act,
            self.on_the_pull,
            self.wait,
            self.resume,
            self.withdraw,
        ]

    def comment(self):
        self.say(self.random.choice(SAID), on=self.random.choice(self.thread.numbers))

    def say_here(self):
        text = self.random.choice(SAID)
        self.add(*saying.hear(self.thread, self.settings, text, "user", Place(1), self.now))

    def order(self):
        rule = self.random.choice([commands.stop, commands.cleanup, commands.publish, commands.publish_shown])
        head = self.thread.gates.candidate.head if self.thread.gates else ""
        self.add(*rule(self.thread, self.settings, commands.Order("user", Place(1), rest=head)))

    def take(self):
        opening = self.note("Please plan.", "issue")
        subject = Subject(opening, opening.at, self.thread.life.closed.get(1))
        reading = Reading(subject, [], [], hearing.Backstory(subject, [opening]))
        door, request = Door(self.settings, frozenset({ALICE.id})), Request(e.Taken("user", self.chance(0.3)))
        self.add(
            *(event for batch in take(self.thread, request, reading, door, set()).batches for event in batch.events)
        )

    def close(self):
        number = self.random.choice(self.thread.numbers)
        self.add(
            e.Closed(
                number, int(self.later(10).now), self.random.choice(["closed", "merged"]) if number == 2 else "closed"
            )
        )

    def reopen(self):
        self.add(e.Reopened(self.random.choice(self.thread.numbers)))

    def move(self):
        self.hear(self.note("", "moved"))

    def act(self):
        kind, title = self.random.choice([("labeled", "go"), ("assigned", "orderbot")])
        self.hear(replace(self.note("", kind), title=title))

    def on_the_pull(self):
        if self.thread.live and self.thread.open_pull:
            inline = Message(
                f"inline:{self.thread.version}", "inline", Place(2, 7), "Fix it.", trusted=self.chance(0.7)
            )
            self.add(self.random.choice([e.ChecksChanged("head", (FailedCheck("tests"),)), e.MessageAccepted(inline)]))
        for part in self.parts.values():
            if part.thread.live:
                part.add(e.Closed(part.key.number, int(self.now)), e.CleanedUp())

    def withdraw(self):
        self.add(*withdrawing.withdraw(self.thread, "its card was moved", "bob", self.chance(0.5)))

    def resume(self):
        if not self.thread.runs:
            self.add(e.TerminalOpened("user"))

    def wait(self):
        self.later(self.random.choice([100, 4000]))

    # The host.

    def perform(self, action, failures):
        if self.follow(action):
            return
        if isinstance(action, a.StartRun):
            self.add(*action.events)
        elif isinstance(action, a.AwaitRun):
            self.outcome(*self.ending(action.run, failures * 4))
        elif self.chance(failures):
            self.outcome(failure_of(action, "It failed."))
        else:
            self.outcome(*self.result(action, bad=self.chance(failures * 3)))

    def ending(self, run, failures):
        failed = ["failed", "died", "timed_out", *(["stalled", "usage_limit", "session_lost"] if run.agent else [])]
        status = "stopped" if run.stopping else self.random.choice(failed) if self.chance(failures) else "succeeded"
        if not run.agent:
            return [e.CommandEnded(run.id, run.stage, run.command, status, int(status != "succeeded"))]
        verdict = Verdict(
            self.random.choice(["needs_input", "failed"]) if self.chance(failures) else "done",
            "A reply.",
            threads=(ThreadOutcome(7, "fixed"),),
            objections=(Objection("high", "Wrong."),) * self.chance(failures),
        )
        verdict = verdict if status == "succeeded" and run.stage != "plan" and not self.chance(failures / 3) else None
        heard = status != "session_lost"
        ended = e.RunEnded(run.id, status, "session", heard, "Prose.", verdict, seconds=1.0, usage=Usage(cost_usd=0.5))
        if run.stage != "work":
            return [ended]
        left = (uncommitted("left.txt", run.id),) * self.chance(0.2)
        committed = self.chance(0.7)
        return [
            e.InventoryTaken(Inventory(self.commit(committed), uncommitted=left), run.id, committed, (), committed),
            ended,
        ]

    def commit(self, new):
        self.commits += new
        head = f"{self.commits:07}" * 6
        return "" if not self.commits or (self.thread.workspace and head == self.thread.workspace.published) else head

    def result(self, action, bad):
        thread = self.thread
        match action:
            case a.Scout() if bad:
                return [self.random.choice([e.ChoiceNeeded("spec", ("a", "b")), e.BranchDoubted("b", "c", "mallory")])]
            case a.Scout():
                return [e.Scouted(parts=(11, 12) if self.chance(0.15) and not thread.work.taken else ())]
            case a.OpenWorkspace():
                return [e.WorkspaceOpened(action.existing or WORKSPACE, made=not action.existing)]
            case a.TakeInventory():
                files = (uncommitted("mine.txt", PERSON),) * self.chance(0.3)
                return [e.InventoryTaken(Inventory(self.commit(False), uncommitted=files))]
            case a.MakeCandidate() if bad:
                return [e.Conflicted(("a",))]
            case a.MakeCandidate():
                head, published = self.commit(action.sync or bool(action.authors)), thread.workspace.published
                made = e.CandidateMade(Candidate(BASE, head, published * (published != BASE), BASE), action.sync)
                return [e.InventoryTaken(Inventory(head)), made if head else e.NothingCommitted(action.sync)]
            case a.CheckPolicy(candidate):
                found = {self.random.choice(["holds", "blocks"]): ("a reason",)} if bad else {}
                return [e.PolicyChecked(candidate.head, ("a",), "", **found)]
            case a.OpenReview():
                return [e.ReviewOpened("head", action.since, action.facets, BASE, action.pull)]
            case a.Push(candidate=candidate) | a.FindPush(candidate):
                missed = e.BranchMoved() if isinstance(action, a.Push) else e.PushMissed()
                return [missed if bad else e.Pushed(candidate.head)]
            case a.FindBase(branch):
                return [e.BaseChecked(branch, branch != "gone")]
            case a.Undo() if bad:
                return [e.UndoFailed(conflicts=Names(("a",), 1))]
            case a.Undo(runs, is_pushed):
                head = self.commit(is_pushed) * is_pushed
                return [e.InventoryTaken(Inventory(head)), e.Undone(runs, Names(("a",), 1), head)]
            case a.AwaitTerminal():
                return [e.TerminalClosed()]
            case a.CleanUp():
                return [e.CleanedUp(("refs/rescue",) * bad, branch_deleted=action.merged)]
        raise AssertionError(action)
