"""Commands, in a comment and from the terminal."""

import json

import psutil
import pytest

from tests.support.command import command
from tests.support.model_stub import ModelStub, Shell, Text
from tests.support.programs import real_programs
from tests.support.world import CLEANUP, GO, HUSH, commit, wait_for


def status(w):
    return json.loads(command(w, "status", "--json").stdout)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_stop_ends_the_run_and_its_processes_and_the_next_comment_carries_on(w):
    child = w.root / "child"
    w.agent.on(shell=f"echo half > draft.txt; sleep 600 >/dev/null 2>&1 & echo $! > {child}", hold="tool", times=1)
    issue = w.open(GO)
    [first] = w.held()

    w.say(issue, "/stop", by="mallory")
    assert w.held()
    w.say(issue, "/STOP please")
    w.until(lambda: w.answers(issue))

    assert gone(first.pid)
    assert gone(int(child.read_text()))
    [stopped] = w.replies(issue)
    assert "Stopped" in stopped
    assert len(w.agent.calls()) == 1
    assert not w.github.pulls_for(issue)

    w.agent.on(shell="echo whole >> draft.txt && git add draft.txt && git commit -qm Finish")
    w.say(issue, "Carry on.")
    assert w.agent.calls()[-1].session_id == first.session_id
    assert "draft.txt" in w.pushed(w.github.pulls_for(issue)[0].head)


def test_commands_run_no_agent_and_any_other_slash_word_is_text(w):
    issue = w.open()
    for text in ("/help", "/stop", "/sync", "/status"):
        w.say(issue, text)

    helped, *_ = answers = w.replies(issue)[1:]
    assert len(answers) == 4
    assert all("your turn" in answer.lower() for answer in answers[1:])
    assert all(name in helped for name in ("/status", "/stop", "/sync", "/help"))
    assert GO not in helped
    assert len(w.agent.calls()) == 1

    texts = ["/stopwatch is broken", "/status/page is down", "Do not /stop", "`/stop` it", "> /stop\n\nWhy?"]
    for text in texts:
        w.github.comment(issue, text, by="alice")
    w.settle()
    assert all(text in w.agent.calls()[-1].prompt for text in texts)


def test_say_queues_with_no_daemon_and_counts_as_a_comment(w):
    issue = w.open()
    w.say(issue, CLEANUP)
    w.stop()
    w.github.requests.clear()

    said = command(w, "say", "widgets#1", "Make it <b>polite</b>, caf\udce9.")
    command(w, "say", "widgets#1", f"And short. {GO}")
    assert said.status == 0
    assert "order_taker run" in said.stdout
    assert not w.github.requests

    w.agent.on(stage="writing", shell=commit(), times=1)
    w.start()
    plan, work = w.agent.calls()
    [pull] = w.github.pulls_for(issue)
    assert work.session_id == plan.session_id
    assert work.prompt.index("<b>polite</b>") < work.prompt.index("And short.")

    command(w, "say", f"widgets#{pull.number}", "/status")
    w.settle()
    assert "working" in w.replies(pull)[-1]

    w.github.merge(pull)
    w.settle()
    command(w, "say", "widgets#1", "What next?")
    w.settle()
    assert w.thread(issue).phase == "planning"
    assert w.agent.calls()[-1].token in w.replies(issue)[-1]


def test_what_the_terminal_cannot_do_is_refused_there_and_leaves_its_thread_alone(w):
    issue = w.open()
    before = w.thread(issue).version
    refusals = {
        ("say", "widgets#1", " "): "no visible text",
        ("say", "widgets#1", HUSH): "ignore word",
        ("say", "widgets#1", "/publish"): "No work",
        ("say", "widgets#9", "Hello"): "no thread",
        ("stop", "widgets#1"): "Nothing is running",
        ("receipt", "widgets#1"): "no receipt yet",
    }
    for args, cause in refusals.items():
        refused = command(w, *args)
        assert (refused.status, cause in refused.stderr) == (1, True), refused
    w.paths.config.write_text("{")
    assert "config.json" in command(w, "say", "widgets#1", "Hello").stderr
    assert (w.thread(issue).version, w.store.machine().waiting) == (before, [])


def test_pause_lets_a_run_finish_queues_comments_and_lasts_through_a_restart(w):
    w.agent.on(hold="silent", times=1)
    issue = w.open()
    command(w, "pause")
    w.say(issue, "One more thing.")
    w.release()
    w.skip(61)
    w.start()

    assert len(w.agent.calls()) == 1
    assert "order_taker unpause" in w.replies(issue)[1]
    assert status(w)["daemon"]["paused"]
    assert "Paused" in command(w, "status").stdout

    command(w, "unpause")
    w.settle()
    assert "One more thing." in w.agent.calls()[1].prompt
    assert not status(w)["daemon"]["paused"]


def test_the_terminal_wakes_a_real_daemon_which_notifies(make_world):
    w = make_world().start()
    issue, told = w.open(), w.root / "told"
    w.stop()
    w.configure(poll_interval_seconds=3600, notify=f"cat >> {told}")
    w.spawn("run")
    wait_for(lambda: status(w)["repos"][0]["last_poll_at"])

    w.agent.on("Think hard", hold="silent", times=1)
    command(w, "say", "widgets#1", "Think hard.")
    [held] = wait_for(w.held)
    assert "No daemon" not in command(w, "stop", "widgets#1").stdout
    wait_for(lambda: gone(held.pid) and "Stopped" in w.replies(issue)[-1])

    command(w, "say", "widgets#1", "Be brief.")
    event = json.loads(wait_for(lambda: told.exists() and told.read_text()))
    assert (event["event"], event["ref"]) == ("needs_you", "acme/widgets#1")
    assert w.agent.calls()[-1].token in w.replies(issue)[-1]


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.programs
def test_stop_ends_a_real_agents_tool_and_its_session_goes_on(make_world, agent):
    with ModelStub() as stub:
        w = make_world()
        w.env |= real_programs(w.bin, w.home, stub)
        (w.clone / ".env").write_text("PORT=1\n")
        w.configure(default_agent=agent, copy_files=[".env"])
        w.start()
        child, seen = w.root / "child", w.root / "seen"
        stub.script(Shell(f"touch new; git status --porcelain > {seen} 2>&1; echo $$ > {child}; exec sleep 600"))
        stub.default = Shell("sleep 600")
        issue = w.github.open_issue(w.repo, "Nap", f"Take a long nap. {GO}", by="alice")
        w.poll()
        pid = wait_for(lambda: (w.router.step(), child.exists() and child.read_text())[1])
        assert seen.read_text() == "?? new\n"

        w.github.comment(issue, "/stop", by="alice")
        w.until(lambda: w.answers(issue))
        assert gone(int(pid))
        assert "Stopped" in w.replies(issue)[0]

        session, stub.default = w.thread(issue).session.id, Text("Awake now.")
        w.say(issue, "Wake up.")
        assert "Awake now." in w.replies(issue)[-1]
        assert w.thread(issue).session.id == session != ""
        assert sum("Take a long nap." in text for text in stub.turns[-1].texts("user")) == 1
