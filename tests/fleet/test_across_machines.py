"""The real agent on a worker, and the faces that reach one."""

import asyncio
import json
import os
import ssl
import subprocess
from contextlib import closing

import pytest
import requests

from order_taker.core import events as e
from order_taker.dashboard.app import Dashboard
from order_taker.host import api
from order_taker.system import locks
from order_taker.views.backend import Backend
from tests.support.browser import serving
from tests.support.fleet import Link
from tests.support.model_stub import ModelStub, Shell, Structured, Text
from tests.support.programs import real_programs
from tests.support.terminal import Terminal
from tests.support.world import GO, commit

pytestmark = pytest.mark.programs
TYPED = ["two words", "$(touch x); 'it' \"is\" `text`\n"]


def test_a_threads_life_with_the_real_claude_on_a_worker(fleet):
    w, mini = fleet.w, fleet.add("mini")
    with ModelStub() as stub:
        mini.env |= real_programs(mini.bin, mini.home, stub)
        fleet.start()
        stub.script(Text("The plan."))
        fleet.answer(issue := fleet.open("Greet the zebra."), "The plan.")
        stub.script(Shell(commit()), Structured({"status": "done", "reply": "Greeted.", "title": "Greet"}))
        fleet.say(issue, GO)
        pull = fleet.pull_for(issue)

        assert "Greeted." in pull.body and "greeting.txt" in w.pushed("order-taker/issue-1")
        assert stub.turns[-1].contains("The plan.")
        [session] = {ended.session for ended in w.events(issue, e.RunEnded)}
        assert list(mini.home.glob(f".claude/projects/*/{session}.jsonl")) and not (w.home / ".claude").exists()
        fleet.at_rest(issue)
        w.github.merge(pull)
        fleet.until(lambda: w.thread(issue).phase == "archived")
        assert not list(mini.paths.worktrees.glob("*/*/*"))


def test_resume_goes_through_ssh_and_takes_the_lock_there(fleet):
    w, mini = fleet.w, fleet.add("mini")
    fleet.let_in(mini)
    fleet.start()
    fleet.answer(issue := fleet.open(), "Your turn")
    lock = locks.thread_lock(mini.paths, w.key(issue))
    mini.agent.on(stage="interactive", hold="silent")

    with Terminal(w.env, "resume", "widgets#1", "--", *TYPED) as terminal:
        terminal.expect(f"in {mini.clone}, on mini.")
        terminal.read_until(mini.held)
        first, visit = mini.agent.calls()
        assert (visit.session_id, visit.cwd, visit.argv[-2:]) == (first.session_id, str(mini.clone), TYPED)
        assert "SSH_TTY" in visit.env and "GH_TOKEN" not in visit.env and locks.is_held(lock)
        fleet.say(issue, "And another thing.")
        fleet.until(lambda: w.thread(issue).inbox and not w.thread(issue).outbox.waiting)
        assert len(mini.agent.calls()) == 2
        mini.agent.release()
        assert terminal.wait() == 0
    fleet.until(lambda: len(w.answers(issue)) == 2)

    with Terminal(w.env, "resume", "widgets#1") as terminal:
        terminal.read_until(mini.held)
        [visit] = mini.held()
        fleet.say(issue, "/stop")
        terminal.expect("took acme/widgets#1 back")
        terminal.wait()
    fleet.until(lambda: not locks.is_held(lock))
    with pytest.raises(ProcessLookupError):
        os.kill(visit.pid, 0)


def test_the_faces_show_a_workers_output_and_diff_and_do_not_wait_for_one_that_is_away(fleet):
    w, mini = fleet.w, fleet.add("mini")
    w.configure(publish="manual")
    mini.agent.on(stage="writing", shell=commit(text="a-line-of-the-diff"))
    fleet.start()
    fleet.answer(issue := fleet.open(GO), "/publish")
    backend = Backend(w.paths, w.env)

    async def drawn(holding):
        async with Dashboard(backend).run_test(size=(120, 30)) as pilot, asyncio.timeout(30):
            while holding not in (shown := "\n".join(one.text for one in pilot.app.screen._compositor.render_strips())):
                await pilot.pause(0.1)
            return shown

    with closing(backend.store), closing(backend.host), serving(backend) as console, requests.Session() as browser:
        browser.trust_env = False
        front, thread = (
            browser.get(console.links[0]).text,
            console.links[0].partition("?")[0] + "threads/acme/widgets/1",
        )
        assert "mini: up, 0 of 2 running" in front and "<span>on mini</span>" in front
        page = fleet.until(lambda: 'class="added"' in (text := browser.get(thread).text) and text)
        assert "a-line-of-the-diff" in page and "Succeeded after" in page
        shown = asyncio.run(drawn("Succeeded after"))
        assert "mini: up, 0 of 2 running" in shown and " on mini" in shown
        # Beyond Temporal's limit, both ways.
        assert backend.host_of(w.key(issue)).ask(api.Redact("word " * 900_000)) == "word " * 900_000

        mini.kill()
        backend.host.close()
        del backend.host
        asyncio.run(drawn("Waiting for mini to answer."))
        assert "Waiting for mini to answer." in browser.get(thread).text
        backend.host.close()
    logs = w.run("logs", "widgets#1")
    assert logs.returncode == 1 and logs.stderr.startswith("order_taker: mini does not answer.")


def test_the_server_is_reached_with_mutual_tls_and_an_api_key(fleet):
    w = fleet.w
    fleet.server.start()

    def certificate(name, *signer):
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}", *files, *signer]
        subprocess.run(command, cwd=w.paths.config.parent, check=True, capture_output=True)
        return [w.paths.config.with_name(f"{name}.{kind}") for kind in ("pem", "key")]

    def server_check(**temporal):
        w.configure(temporal=w.config["temporal"] | temporal)
        checks = json.loads(w.run("doctor", "--json").stdout)["checks"]
        return next(one["status"] for one in checks if one["check"] == "temporal_server")

    authority, _ = certificate("ca")
    leaf = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority)
    tls.load_cert_chain(*certificate("hub", *leaf, "-addext", "subjectAltName=DNS:hub.test"))
    tls.set_alpn_protocols(["h2"])
    tls.verify_mode = ssl.CERT_REQUIRED
    certificate("own", *leaf)
    w.paths.config.with_name("api.key").write_text("made-up-api-key\n")

    with closing(Link(fleet.server.port, tls)) as link:
        assert server_check(address=link.address, tls_ca_file="ca.pem", tls_server_name="hub.test") == "failed"
        assert server_check(tls_cert_file="own.pem", tls_key_file="own.key", api_key_file="api.key") == "ok"
