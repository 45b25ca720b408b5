"""The commands, as real processes."""

import json
import shutil
import signal
import stat
import subprocess
import sys

import pytest

from order_taker import __version__
from order_taker.demo.agent_program import INTERACTIVE
from order_taker.errors import Problem
from order_taker.views.backend import Backend
from tests.support.world import GO, HUSH, wait_for

pytestmark = pytest.mark.slow


def refusal(done):
    assert done.returncode
    assert "Traceback" not in done.stderr
    [line] = done.stderr.splitlines()
    return line


def test_three_ways_to_ask_for_the_version(make_world):
    w = make_world()

    assert {w.run(way).stdout for way in ("version", "--version", "-v")} == {f"order_taker {__version__}\n"}


def test_run_names_a_missing_program_a_missing_token_and_a_bad_config(make_world):
    w = make_world()
    (w.bin / "git").symlink_to(shutil.which("git"))
    (w.bin / "claude").unlink()
    w.env["PATH"] = str(w.bin)
    assert "claude is not on PATH" in refusal(w.run("run"))

    del w.env["GH_TOKEN"]
    assert "GH_TOKEN" in refusal(w.run("run"))

    w.configure(go_wrod="typo")
    assert "go_word" in refusal(w.run("run"))


def test_run_answers_with_ghs_token_keeps_its_state_private_and_shows_as_alive(make_world):
    w = make_world()
    (w.bin / "gh").write_text(f'#!/bin/sh\ntest "$1 $2" = "auth token" && echo {w.env.pop("GH_TOKEN")}\n')
    (w.bin / "gh").chmod(0o755)
    w.configure(github={"api_url": w.github.url})
    w.env["GITHUB_API_URL"] += "/not-this-one"
    daemon = w.spawn("run")
    wait_for(lambda: any(request.path.endswith("/issues") for request in list(w.github.requests)))

    issue = w.github.open_issue(w.repo, "Add a greeting", "Please.")

    wait_for(lambda: w.replies(issue))
    assert json.loads(w.run("status", "--json").stdout)["daemon"]["pid"] == daemon.pid
    assert stat.S_IMODE(w.paths.state.stat().st_mode) == 0o700
    assert {"events.db", "runs", "log"} <= {path.name for path in w.paths.state.iterdir()}
    [run] = w.paths.runs.glob("[0-9]*/*")
    assert {"request.json", "stdout.log", "stderr.log"} <= {path.name for path in run.iterdir()}
    expected = {"session_id": w.agent.calls()[0].session_id, "stage": "plan", "status": "succeeded"}
    expected |= {"exit_status": 0, "timed_out": False, "input_tokens": 1000, "output_tokens": 100, "cost_usd": 0.006}
    assert expected.items() <= json.loads((run / "run.json").read_text()).items()
    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(30) == 0


def test_status_and_log_tell_a_threads_story(w):
    issue, pull = w.build()
    w.agent.on(hold="tool")
    for text, by in [("Why?", "alice"), ("And how?", "bob"), (f"{HUSH} now", "bob"), (f"{GO}!", "mallory")]:
        w.say(pull, text, by=by)

    status = json.loads(w.run("status", "--json").stdout)
    [repo] = status["repos"]
    [thread] = repo["threads"]
    expected = {"number": 1, "agent": "claude", "phase": "working", "pull_request": 2, "queued_comments": 1}
    assert (status["daemon"]["alive"], repo["name"]) == (False, "acme/widgets")
    assert expected.items() <= thread.items()

    text = w.run("status").stdout
    [row] = [line for line in text.splitlines() if line.split()[:1] == ["#1"]]
    assert "not running" in text
    assert all(word in row for word in ("claude", "working", "#2", "1 queued"))

    log = w.run("log", f"widgets#{pull.number}").stdout
    assert all(words in log for words in ("And how?", "Pushed", "ignore word", "mallory", "authorized_authors"))
    moments = json.loads(w.run("log", f"widgets#{issue.number}", "--json").stdout)
    assert len(moments) == len(w.events(issue))
    assert "no thread" in refusal(w.run("log", "widgets#99"))


def test_the_ways_to_name_a_thread(w):
    issue = w.open()
    site = f"{w.github.url}/Acme/widgets"
    refs = ["widgets#1", "ACME/Widgets#1", f"{site}/issues/1#issuecomment-5", f"{site}/pull/1/files"]
    refs.append(f"{site.partition('://')[2]}/issues/1")
    assert {Backend(w.paths).find(ref).key for ref in refs} == {w.key(issue)}

    w.add_repo("other/widgets")
    backend = Backend(w.paths)
    assert backend.find("acme/widgets#1").key == w.key(issue)
    for ref, advice in [
        ("widgets#1", "acme/widgets#1 or other/widgets#1"),
        ("gadgets#1", "acme/widgets, other/widgets"),
        ("other/widgets#1", "no thread"),
        ("widgets", "repo#12"),
        ("https://other.test/acme/widgets/issues/1", "is on other.test"),
        ("github.com/acme/widgets/pull/1", "is on github.com"),
        ("acme/widgets#" + "9" * 30, "repo#12"),
    ]:
        with pytest.raises(Problem, match=advice):
            backend.find(ref)


def test_comments_queue_while_resume_is_open_and_then_go_to_the_same_session(w):
    issue = w.open("Find a name. #codex")
    w.agent.on(stage="interactive", hold="silent")
    terminal = w.spawn("resume", "widgets#1")
    wait_for(lambda: w.agent.calls()[-1].waiting)

    w.say(issue, "Which name did we agree on?")
    assert len(w.agent.calls()) == 2

    w.agent.release()
    assert terminal.wait(30) == 0
    w.settle()
    plan, interactive, answer = w.agent.calls()
    assert (interactive.tool, interactive.session_id, interactive.cwd) == ("codex", plan.session_id, str(w.clone))
    assert w.github.token not in interactive.env.values()
    assert INTERACTIVE in answer.earlier_prompts
    assert answer.token in w.replies(issue)[-1]


def test_resume_waits_for_an_active_run_and_opens_in_the_worktree(w):
    _, pull = w.build()
    w.agent.on(stage="writing", hold="tool")
    w.say(pull, "One more thing.")

    terminal = w.spawn("resume", f"acme/widgets#{pull.number}")
    wait_for(lambda: "run is active" in terminal.log.read_text())
    assert len(w.agent.calls()) == 2

    w.release()
    assert terminal.wait(30) == 0
    _, run, interactive = w.agent.calls()
    assert (interactive.stage, interactive.cwd) == ("interactive", run.cwd)
    assert run.ended <= interactive.started


def test_status_loads_no_markdown_parser(w):
    w.open()
    probe = "import sys, order_taker.cli as c; c.order_taker(['status'], standalone_mode=False); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", probe], env=w.env, capture_output=True, text=True, check=True).stdout

    assert "order_taker.views.status" in shown.split() and "markdown_it" not in shown.split()
