"""`/agent`, `/model` and `/fork`, on the real `claude` and `codex`."""

import json

import pytest

from order_taker.core import events as e
from tests.support.model_stub import ModelStub, Shell, Structured, Text
from tests.support.programs import real_programs, trust
from tests.support.terminal import Terminal
from tests.support.world import GO, commit

pytestmark = [pytest.mark.programs, pytest.mark.parametrize("agent", ["claude", "codex"])]

DONE = Structured({"status": "done", "reply": "Built.", "title": None})


@pytest.fixture
def stub():
    with ModelStub() as stub:
        yield stub


@pytest.fixture
def w(make_world, stub, agent):
    w = make_world()
    w.env |= real_programs(w.bin, w.home, stub)
    w.configure(default_agent=agent)
    (w.home / ".claude").mkdir()
    (w.home / ".claude/settings.json").write_text(json.dumps({"model": "claude-haiku-4-5"}))
    return w.start()


def test_the_other_agent_carries_on_in_the_same_workspace(w, stub, agent):
    stub.script(Shell(commit()), DONE)
    issue = w.open(f"Greet in Welsh. {GO}")
    session, other = w.thread(issue).session.id, "codex" if agent == "claude" else "claude"

    stub.script(Shell("cp greeting.txt copy.txt && git add -A && git commit -qm Copy"), DONE)
    w.say(issue, f"/agent {other}\nCopy it.")

    assert all(map(stub.turns[-1].contains, ("Greet in Welsh.", "Built.", "Copy it.")))
    assert (w.thread(issue).agent, w.thread(issue).session.id != session) == (other, True)
    assert w.pushed("order-taker/issue-1") == ["README.md", "copy.txt", "greeting.txt"]


def test_a_model_holds_until_default_brings_back_the_users_own(w, stub, agent):
    issue = w.open()
    usual, models = stub.turns[-1].body["model"], []
    for text in ("/model my-model\nOne.", "Two.", "/model default\nThree."):
        w.say(issue, text)
        models.append(stub.turns[-1].body["model"])
    assert models == ["my-model", "my-model", usual]


def test_a_fork_copies_the_session_and_pays_only_for_itself(w, stub, agent):
    stub.script(Shell("echo only-in-the-session"), Text("The plan."))
    issue = w.open()
    w.say(issue, "And then?")

    w.say(issue, "/fork What about Welsh?")

    fork = w.repo.issues[2]
    assert all(map(stub.turns[-1].contains, ("only-in-the-session", "What about Welsh?")))
    assert w.thread(fork).session.id not in ("", w.thread(issue).session.id)
    assert w.events(fork, e.RunEnded)[0].usage == w.events(issue, e.RunEnded)[-1].usage
    w.say(fork, "Go on.")
    assert stub.turns[-1].contains("What about Welsh?")
    assert w.events(fork, e.RunEnded)[-1].usage == w.events(issue, e.RunEnded)[-1].usage
    w.say(issue, "And you?")
    assert not stub.turns[-1].contains("What about Welsh?")


def test_stop_ends_the_real_program_in_a_terminal(w, stub, agent):
    stub.script(Text("Marmalade."))
    issue = w.open()
    trust(w.home, w.clone)
    with Terminal(w.env, "resume", "widgets#1") as terminal:
        terminal.expect("Marmalade.")
        w.say(issue, "/stop")
        terminal.expect("back with /stop")
        terminal.wait()
    w.say(issue, "Still there?")
    assert w.events(issue, e.RunEnded)[-1].status == "succeeded"
