"""A thread with no world around it: events go in, and what is owed comes out."""

import json
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from order_taker import config
from order_taker.core import actions as a
from order_taker.core import events as e
from order_taker.core import fold
from order_taker.core.intake import hearing
from order_taker.core.intake.activity import Account, Note, Subject
from order_taker.core.intake.door import Door
from order_taker.core.outcomes import conclude, conclude_proposal, withdraw_proposal
from order_taker.core.outlook import Outlook
from order_taker.core.rules import decide
from order_taker.core.steps.epics import created
from order_taker.core.steps.placement import place
from order_taker.core.steps.showing import show
from order_taker.core.values import (
    Candidate,
    Comment,
    Deed,
    Inventory,
    Key,
    Names,
    NewIssue,
    Place,
    Pull,
    PullRequest,
    Uncommitted,
    Verdict,
    Workspace,
)

GO, CLEANUP = "roadhouse", "cleanup"
ALICE, ME = Account("alice", 1), Account("orderbot", 9)
BASE = "b" * 40
BRANCH = "order-taker/issue-1"
WORKSPACE = Workspace("/workspace", BRANCH, BRANCH, "main", BASE, 1)
PULL = Pull(2, "https://github.example/pull/2", BRANCH, "main", "orderbot")


def sha(digit):
    return str(digit) * 40


def settings(**keys):
    given = {"authorized_authors": ["alice"], "go_word": GO, "cleanup_word": CLEANUP} | keys
    file = json.dumps(given | {"repos": {"acme/widgets": {"path": "/clone"}}})
    return config.parse(file.encode(), Path("/")).repos["acme/widgets"]


def repo_with(**entry):
    given = {"authorized_authors": ["alice"], "go_word": GO, "repos": {"acme/widgets": {"path": "/clone", **entry}}}
    return config.parse(json.dumps(given).encode(), Path("/")).repos["acme/widgets"]


def uncommitted(name, *by, nested=False):
    return Uncommitted(tuple(sorted(by)), Names((name,), 1), nested)


class Story:
    def __init__(self, number=1, **keys):
        self.settings, self.key, self.entries = settings(**keys), Key(1, number), []
        self.thread = fold.fold(self.key, [])
        self.now, self.outlook = 1000.0, {"default_branch": "main"}
        # What has been sent to GitHub, and the last id that it gave a comment.
        self.writes, self._id = [], 100
        self.parts, self.assignees = {}, {}
        # The stories of its forks, itself among them once it has one.
        self.family = {}

    def add(self, *events):
        for event in events:
            self.entries.append(e.Entry(self.now, event))
            self.thread = fold.apply(self.thread, event, self.now)
        return self

    def outcome(self, *events):
        for event in events:
            events = conclude(self.thread, self.settings, event, Outlook(now=self.now, **self.outlook))
            self.add(*(one for one in events if not isinstance(one, e.SHARED)))
            if holds := {one.agent: one for one in events if isinstance(one, e.AgentHeld)}:
                all_holds = self.outlook["all_holds"] = self.outlook.get("all_holds", {}) | {self.thread.machine: holds}
                self.outlook["holds"] = all_holds.get("local", {})
        return self

    def _outlook(self):
        parts, family = ({number: one.thread for number, one in kin.items()} for kin in (self.parts, self.family))
        return Outlook(now=self.now, parts=parts, family=family, **self.outlook)

    def decide(self):
        return decide(self.thread, self.settings, self._outlook())

    def owed(self):
        """Follow the rules as far as they go with no host. Returns what they then ask of one, if anything."""
        for _ in range(200):
            actions = [action for action in self.decide() if not isinstance(action, a.Wait | a.Interrupt)]
            actions.sort(key=lambda action: not isinstance(action, a.Steer))
            if not (actions and self.follow(actions[0])):
                return next(iter(actions), None)
        raise AssertionError("the rules never came to rest")

    def follow(self, action):
        """False if it needs a host, or a free agent."""
        match action:
            case a.Send(outgoing):
                self._send(outgoing)
            case a.RecordAnyTime(other=other) if other:
                (self.add(*action.events).parts | self.family)[other.number].add(*action.others_events)
            case a.ShowStatus():
                self.add(*show(self.thread, self.settings, self._outlook(), "", 0))
            case a.ChooseMachine():
                self.add(*place(action, Counter()))
            case a.Record() | a.RecordAnyTime() | a.RecordAtRest() | a.StartRun(events=[e.CommandStarted()]):
                self.add(*action.events)
            case a.Steer():
                self.outcome(e.SteeringTried(action.run, tuple(message.id for message in action.messages)))
            case a.ScoutPart(part, number):
                self.outcome(e.PartScouted(part, self.assignees.get(number, ())))
            case a.Conclude(outcome):
                self.outcome(outcome)
            case _:
                return False
        return True

    def _send(self, outgoing):
        if outgoing.withdrawn:
            self.add(*withdraw_proposal(self.thread, outgoing.id))
            return
        self.writes.append(outgoing.write)
        self._id += 1
        done = e.WriteDone(outgoing.id, self._id, "https://github.example" * outgoing.write.creates, int(self.now))
        if isinstance(outgoing.write, NewIssue) and outgoing.write.fork:
            fork = Story(20 + len(self.family))
            fork.settings, fork.family = self.settings, self.family
            self.family |= {self.key.number: self, fork.key.number: fork}
            self.add(*created(self.thread, self.settings, done, fork.key.number, int(self.now)))
            return
        is_pull = isinstance(outgoing.write, PullRequest)
        self.add(*(conclude_proposal(self.thread, done, PULL, True) if is_pull else [done]))

    @property
    def posts(self):
        self.owed()
        return [write.text for write in self.writes if isinstance(write, Comment | PullRequest)]

    def events(self, kind):
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]

    # What people do.

    def note(self, text, kind="comment", on=None, at=None):
        self._id += 1
        self.now += 10
        place, when = Place(on or self.key.number), int(at or self.now)
        return Note(kind=kind, id=self._id, node_id="", place=place, author=ALICE, at=when, url="", body=text)

    def hear(self, note, backstory=None):
        door = Door(self.settings, frozenset({ALICE.id}), me=ME, people=frozenset({"alice", "bob"}))
        door = replace(door, machines=self.outlook.get("machines", {}))
        return self.add(*hearing.hear(self.thread, note, door, backstory))

    def open(self, text="Please add a greeting."):
        note = self.note(text, "issue")
        return self.hear(note, hearing.Backstory(Subject(opening=note, updated=note.at), [note]))

    def say(self, text, **options):
        return self.hear(self.note(text, **options))

    # What the host does.

    def start(self):
        """Up to the start of the next agent's run. Returns its id."""
        while not isinstance(action := self.owed(), a.AwaitRun):
            match action:
                case a.Scout():
                    self.outcome(e.Scouted())
                case a.OpenWorkspace():
                    self.outcome(e.WorkspaceOpened(action.existing or WORKSPACE, made=not action.existing))
                case a.StartRun():
                    self.add(*action.events)
                case _:
                    raise AssertionError(f"no run is owed, but {action}")
        return action.run.id

    def plan(self, text="A plan."):
        return self.outcome(e.RunEnded(self.start(), "succeeded", "session", text=text))

    def turn(self, ends="done", head="", left=(), others=(), reply="Done.", title=None, **found):
        """A working run. It commits up to `head`, and leaves those files beside what `others` have left."""
        run = self.start()
        before = next((one.inventory for one in reversed(self.events(e.InventoryTaken))), Inventory())
        files = (*(before.uncommitted if others == () else others), *(uncommitted(name, run) for name in left))
        unpushed = "" if before.head in [one.head for one in self.events(e.Pushed)] else before.head
        inventory = Inventory(head=head or unpushed, uncommitted=files, **found)
        verdict = Verdict(ends, reply, title) if ends in ("done", "needs_input", "failed") else None
        if ends == "stopped":
            self.say("/stop")
        ended = e.RunEnded(run, "succeeded" if verdict else ends, "session", verdict=verdict)
        committed = bool(head or found.get("elsewhere"))
        self.outcome(e.InventoryTaken(inventory, run, committed, changed=bool(committed or left)), ended)
        return run

    def ends(self, status="succeeded", **fields):
        return self.outcome(e.RunEnded(self.start(), status, "session", **fields))

    def command(self, status="succeeded", exit_status=0):
        """The shell command that is owed ends."""
        run = self.owed().run
        return self.outcome(e.CommandEnded(run.id, run.stage, run.command, status, exit_status, "its output"))

    def later(self, seconds, **outlook):
        self.now, self.outlook = self.now + seconds, self.outlook | outlook
        return self

    def look(self, **found):
        assert isinstance(self.owed(), a.TakeInventory)
        return self.outcome(e.InventoryTaken(Inventory(**found)))

    def undo(self, commit=""):
        """The host takes the turn back: with that commit if it was pushed."""
        self.outcome(e.WorkspaceOpened(self.owed().existing))
        action, saved = self.owed(), "" if commit else "refs/saved"
        assert action.is_pushed == bool(commit)
        files = Names(("greeting.txt",), 1)
        deed = Deed("reverted" if commit else "taken_out", commit or saved, files)
        return self.outcome(
            e.InventoryTaken(Inventory(commit, deeds=(deed,))), e.Undone(action.runs, files, commit, saved)
        )

    def gate(self, head, onto="", **policy):
        """The candidate is made, and the policy judges it."""
        action = self.owed()
        assert isinstance(action, a.MakeCandidate), action
        self.outcome(e.CandidateMade(Candidate(BASE, head, onto, BASE), action.sync))
        assert isinstance(self.owed(), a.CheckPolicy)
        return self.outcome(e.PolicyChecked(head, ("greeting.txt",), "1 file changed", **policy))

    def push(self):
        action = self.owed()
        assert isinstance(action, a.Push), action
        self.outcome(e.Pushed(action.candidate.head)).owed()
        return self


def approved(**keys):
    return Story(**keys).open(f"Please add a greeting. {GO}")


def with_a_pull(**keys):
    story = approved(**keys)
    story.turn(head=sha(1))
    story.gate(sha(1))
    if keys.get("publish") == "manual":
        story.owed()
        story.say("/publish")
    return story.push()


def running(**keys):
    story = approved(**keys)
    story.start()
    return story


def planned(**keys):
    story = Story(**keys).open().plan()
    story.owed()
    return story


def done(**keys):
    """The agent has committed, and says that it is done."""
    story = approved(**keys)
    story.turn(head=sha(1))
    return story


def gated(**keys):
    return done(**keys).gate(sha(1))


def archived(**keys):
    story = planned(**keys).add(e.Closed(1, 2000))
    story.now = 2010
    story.owed()
    return story.outcome(e.CleanedUp())


def owes(story):
    """What is owed, in a word or two."""
    match action := story.owed():
        case None:
            return "nothing"
        case a.StartRun():
            return f"start {action.stage}"
        case a.AwaitRun():
            return f"await {action.run.stage}"
    return type(action).__name__
