"""Threads on workers, with a real server, a real daemon and real workers."""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from temporalio.client import Client

from order_taker.core import events as e
from order_taker.fleet.engine import SEALED
from tests.support.world import GO, commit

pytestmark = pytest.mark.programs
SECRET, MODEL_KEY = "only-the-worker-knows-this-1234", "the-daemons-model-key-5678"


def payloads(message):
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for one in [value] if hasattr(value, "ListFields") else value:
                yield from [one] if one.DESCRIPTOR.name == "Payload" else payloads(one)


def history(server):
    async def read():
        client = await Client.connect(server.address)
        return [event async for one in client.list_workflows().map_histories() for event in one.events]

    return asyncio.run(read())


def test_a_threads_whole_life_passes_on_a_worker_and_the_server_learns_nothing(fleet):
    w, mini = fleet.w, fleet.add("mini", copy_files=[".env"])
    (mini.clone / ".env").write_text(f"PASSWORD={SECRET}\n")
    w.env["ANTHROPIC_API_KEY"] = MODEL_KEY
    w.configure(verify="test -f greeting.txt", branch_prefix="bot/", repos={"acme/widgets": {"path": "/no/clone"}})
    mini.agent.on(stage="read-only", reply=f"A marmalade plan, with {SECRET}.")
    mini.agent.on(stage="writing", shell=commit(text="a-line-of-the-diff"))
    fleet.start()

    issue = fleet.open(f"Greet the zebra. My keys are {w.github.token} and {MODEL_KEY}.")
    assert "A marmalade plan, with [redacted]." in fleet.answer(issue, "marmalade")
    fleet.say(issue, GO)
    pull = fleet.pull_for(issue)
    fleet.at_rest(issue)

    plan, work = mini.agent.calls()
    assert "Greet the zebra. My keys are [redacted] and [redacted]." in plan.prompt
    assert (plan.cwd, work.session_id, w.agent.calls()) == (str(mini.clone), plan.session_id, [])
    assert work.cwd.startswith(str(mini.paths.worktrees))
    assert "greeting.txt" in w.pushed("bot/issue-1") and ".env" not in w.pushed("bot/issue-1")
    assert w.events(issue, e.Placed) == [e.Placed("mini")]

    status = json.loads(w.run("status", "--json").stdout)
    [worker], [repo] = status["daemon"]["workers"], status["repos"]
    assert (worker["name"], worker["state"], worker["running"], worker["slots"]) == ("mini", "up", 0, 2)
    assert (repo["problem"], repo["threads"][0]["machine"]) == (None, "mini")
    logs = w.run("logs", "widgets#1", "--all")
    assert (logs.returncode, logs.stderr) == (0, "")
    assert "marmalade" in logs.stdout and "verify" in logs.stdout and SECRET not in logs.stdout
    assert "test -f greeting.txt" in w.run("receipt", "widgets#1").stdout

    (mini.paths.worktrees / "acme/widgets/issue-1/notes.txt").write_text("Never pushed.")
    w.github.merge(pull)
    told = fleet.until(lambda: [one for one in w.answers(issue) + w.answers(pull) if "Cleaned up" in one])[0]
    [ref] = w.events(issue, e.CleanedUp)[0].rescued
    assert f"the clone on `mini` as `{ref}`" in told and "/mini/" in ref
    assert mini.git("show", f"{ref}:notes.txt") == "Never pushed."

    events = history(fleet.server)
    found = [payload for event in events for payload in payloads(event)]
    assert len(found) > 50 and {payload.metadata["encoding"] for payload in found} == {SEALED}
    with closing(sqlite3.connect(fleet.server.home / "temporal.db")) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        db.text_factory = bytes
        cells = [cell for table in tables for row in db.execute(f'SELECT * FROM "{table}"') for cell in row]
    kept = b"".join([*(one.SerializeToString() for one in events), *(one for one in cells if isinstance(one, bytes))])
    assert b"order_taker" in kept
    for telling in ("zebra", "marmalade", "a-line-of-the-diff", "greeting.txt", "widgets", "LaunchTurn"):
        assert telling.encode() not in kept
    for secret in (w.github.token, MODEL_KEY, SECRET, fleet.key, str(mini.home)):
        assert secret.encode() not in kept


def test_new_threads_are_shared_out_by_free_slots_and_each_machine_keeps_to_its_own(fleet):
    w, mini, tower = fleet.w, fleet.add("mini", max_concurrent_runs=1), fleet.add("tower", max_concurrent_runs=2)
    w.configure(run_on=["mini", "tower", "local"], max_concurrent_runs=1)
    for agent in (mini.agent, tower.agent, w.agent):
        agent.on(hold="tool")
    fleet.start()

    issues = [fleet.open(f"Question {number}") for number in range(5)]
    fleet.until(lambda: (len(mini.held()), len(tower.held()), len(w.held())) == (1, 2, 1))
    fleet.until(lambda: all(w.events(issue, e.Placed) for issue in issues))

    assert sorted(w.thread(issue).machine for issue in issues) == ["local", "mini", "mini", "tower", "tower"]
    shown = w.run("status").stdout
    assert "Worker mini: up, 1 of 1 running." in shown and "on tower" in shown and "on local" in shown
    assert len(mini.agent.calls()) == 1
    mini.agent.release()
    fleet.until(lambda: len(mini.agent.calls()) == 2)

    # Taken off the list, it keeps the threads that it has. One that has none is forgotten.
    w.configure(run_on=["tower", "ghost"])
    fleet.await_state("ghost", "away")
    w.configure(run_on=["tower"])
    fleet.until(lambda: "ghost" not in w.run("status").stdout)
    fleet.until(mini.held)
    mini.agent.release()
    for issue in (one for one in issues if w.thread(one).machine == "mini"):
        fleet.answer(issue, "Your turn")


def test_an_epics_parts_are_done_in_order_on_a_worker_and_their_old_runs_are_pruned_there(fleet):
    w, mini, names = fleet.w, fleet.add("mini"), ("model", "view")
    mini.agent.on(stage="writing", verdict={"parts": [{"title": one, "body": f"Build the {one}."} for one in names]})
    for name in names:
        mini.agent.on(f"Build the {name}.", stage="writing", shell=commit(name))
    fleet.start()

    epic = fleet.open(f"Rewrite the shop. {GO}")
    fleet.until(lambda: len(epic.sub_issues) == len(names))
    for done, part in enumerate(epic.sub_issues, 1):
        pull = fleet.pull_for(part)
        assert set(names) & set(w.pushed(pull.head)) == set(names[:done])
        w.github.merge(pull)
    fleet.until(lambda: epic.state == "closed")
    fleet.until(lambda: all(w.events(one, e.CleanedUp) for one in (epic, *epic.sub_issues)))
    assert (len(mini.agent.calls()), w.agent.calls()) == (3, [])

    fleet.kill_daemon()
    fresh, *old = mini.paths.runs.glob("[0-9]*/*")
    for run in old:
        os.utime(run, (0, 0))
    fleet.start_daemon()
    fleet.until(lambda: list(mini.paths.runs.glob("[0-9]*/*")) == [fresh])
    assert len(old) == 2


def test_a_lost_login_holds_one_worker_until_it_is_signed_in_there(fleet):
    w, mini = fleet.w, fleet.add("mini")
    w.configure(run_on=["mini", "local"])
    mini.agent.set_logged_in(False)
    fleet.start()

    issue = fleet.open()
    assert "could not sign in" in fleet.answer(issue, "on `mini`")
    assert "claude on mini is held" in w.run("status").stdout
    fleet.answer(other := fleet.open(), "scripted answer")
    assert w.thread(other).machine == "local"

    mini.agent.set_logged_in(True)
    fleet.answer(issue, "scripted answer")
    assert not w.store.machine().all_holds["mini"]


def test_a_retired_worker_is_forgotten_with_its_lost_login(fleet):
    w, mini = fleet.w, fleet.add("mini")
    w.configure(run_on=["mini", "local"])
    mini.agent.set_logged_in(False)
    fleet.answer(issue := fleet.start().open(), "could not sign in")

    w.configure(run_on=["local"])
    fleet.say(issue, "/move local")
    fleet.answer(issue, "scripted answer")

    fleet.until(lambda: "mini" not in w.run("status").stdout)


def test_a_second_worker_of_a_name_is_refused_and_a_workers_machine_is_not_told_to_start_a_daemon(fleet):
    w, mini, tower = fleet.w, fleet.add("mini"), fleet.add("tower")
    fleet.start()

    def run(worker, *args):
        command = [sys.executable, "-m", "order_taker", *args]
        return subprocess.run(command, env=worker.env, capture_output=True, text=True, timeout=60)

    second = run(tower, "worker", "mini")
    assert (second.returncode, "already runs on another machine" in second.stderr) == (1, True)
    fleet.answer(issue := fleet.open(), "scripted answer")

    status, logs, doctor = (run(mini, command).stdout for command in ("status", "logs", "doctor"))
    assert "works for one as mini" in status and "works for one as mini" in doctor and "worker=mini" in logs
    assert "order_taker run" not in status + logs + doctor

    mini.kill()
    fleet.await_state("mini", "away")
    assert "on mini, which is away" in w.run("logs", f"widgets#{issue.number}").stderr


def test_a_turn_on_a_worker_is_shown_steered_and_stopped(fleet):
    w, mini = fleet.w, fleet.add("mini")
    mini.agent.on(stage="writing", hold="tool", listens=1, shell=commit())
    fleet.start()
    issue = fleet.open(GO)
    fleet.until(mini.held)

    fleet.say(issue, "/status")
    told = fleet.answer(issue, "**Phase:**")
    assert "**Machine:** `mini`" in told and "**Step:**" in told
    fleet.say(issue, "Make it warmer.")
    fleet.until(lambda: w.events(issue, e.SteeringTried))
    mini.agent.release()
    pull = fleet.pull_for(issue)
    assert len(w.events(issue, e.Steered)) == len(mini.agent.calls()) == 1

    fleet.say(pull, "And more.")
    fleet.until(mini.held)
    fleet.say(pull, "/stop")
    fleet.answer(pull, "Stopped.")
    assert w.events(issue, e.RunEnded)[-1].status == "stopped"


def test_doctor_checks_the_server_the_key_and_each_worker(fleet):
    w, mini, tower = fleet.w, fleet.add("mini"), fleet.add("tower")
    mini.agent.set_logged_in(False)
    tower.paths.config.with_name("fleet.key").write_text("another key, of 32 or more characters")

    def findings(check):
        return [(one["subject"], one["status"], one["message"]) for one in checks if one["check"] == check]

    checks = json.loads(w.run("doctor", "--json").stdout)["checks"]
    assert [status for _, status, _ in findings("temporal_key") + findings("temporal_server")] == ["ok", "failed"]

    fleet.server.start()
    for worker in (mini, tower):
        worker.start()
        fleet.until(lambda log=worker.paths.log: log.exists() and "connected" in log.read_text())
    checks = json.loads(w.run("doctor", "--json").stdout)["checks"]

    assert findings("temporal_server")[0][1] == "ok"
    of_mini = [(status, message) for subject, status, message in findings("worker") if subject == "mini"]
    assert of_mini[0][1].startswith("It is up, with order_taker ")
    assert ("ok", f"acme/widgets: The clone is {mini.clone}.") in of_mini
    assert [message[:29] for status, message in of_mini if status == "failed"] == ["claude: It is not logged in. "]
    [(_, status, message)] = [one for one in findings("worker") if one[0] == "tower"]
    assert status == "failed" and "tower does not answer" in message and "the key" in message
