"""What a worker does with a request that it has let in, with real git and real runs."""

import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from order_taker import config
from order_taker.core import events as e
from order_taker.core.steps.placement import PUSH_LEASE
from order_taker.core.values import PERSON, Key
from order_taker.doctor import examine_worker
from order_taker.fleet import wire
from order_taker.fleet.requests import Examine
from order_taker.host import api, waits
from order_taker.system import locks
from order_taker.worker.door import Arrival, Stale
from order_taker.worker.main import desk_of
from order_taker.worker.setup import Setup
from tests.support.fleet import Worker
from tests.support.places import ROOT
from tests.support.story import repo_with
from tests.support.world import commit, wait_for

KEY, BRANCH = Key(1, 1), "order-taker/issue-1"


class Served(Worker):
    def __init__(self, w):
        super().__init__(w, "mini", "hub.invalid:7233", None)
        self.now = self.heard = 1000.0
        self.restart()
        settings = config.load(w.paths.config).repos["acme/widgets"]
        self.scope = api.Scope(KEY, settings.name, w.github.url, settings.name, None).on("mini", settings, ())
        opened, _ = self.ask(api.OpenWorkspace(self.scope, "main", None, base="main", round=1))
        self.scope = replace(self.scope, workspace=opened.workspace)

    def restart(self):
        self.desk = desk_of("mini", self.paths, Setup(self.paths, self.env), examine_worker, lambda: self.now)

    def ask(self, request, sent=None, abandoned=None):
        arrival = Arrival(
            wire.encode_request(request, []), sent or self.now, self.heard, abandoned or threading.Event()
        )
        return wire.decode_reply(request, self.desk.serve(arrival))

    def running(self, run):
        return replace(self.scope, runs=(run,))

    def turn(self, run):
        return api.LaunchTurn(self.running(run), run, "work", "claude", "Work.", False, [])

    def candidate(self):
        self.w.git("commit", "--quiet", "--allow-empty", "--message", "Work", cwd=self.scope.workspace.path)
        return self.ask(api.MakeCandidate(self.scope, True, False, (), "Work"))[-1].candidate


@pytest.fixture
def mini(make_world):
    with closing(Served(make_world())) as made:
        yield made


def test_overlapping_tries_start_one_agent_and_neither_a_lost_wait_nor_a_restart_ends_it(mini):
    mini.agent.on(shell=commit(), hold="tool")
    with ThreadPoolExecutor() as pool:
        list(pool.map(mini.ask, [mini.turn("run")] * 4))
    wait_for(mini.held)
    collect, abandoned = api.CollectRun(mini.running("run"), "run"), threading.Event()
    abandoned.set()
    with pytest.raises(api.Cancelled):
        mini.ask(collect, abandoned=abandoned)
    mini.restart()

    assert locks.is_held(locks.thread_lock(mini.paths, KEY))
    with pytest.raises(api.Busy, match="an earlier run on mini"):
        mini.ask(mini.turn("another"))
    mini.agent.release()
    *_, ended = mini.ask(collect)

    assert (type(ended), ended.status, len(mini.agent.calls())) == (e.RunEnded, "succeeded", 1)
    wait_for(lambda: not locks.is_held(locks.thread_lock(mini.paths, KEY)))


def test_a_terminal_there_keeps_every_request_off_the_thread(mini):
    terminal = locks.acquire(locks.thread_lock(mini.paths, KEY))
    with pytest.raises(api.Busy, match="A terminal"):
        mini.ask(mini.turn("run"))
    os.close(terminal)

    assert not mini.agent.calls()
    assert isinstance(mini.ask(api.TakeInventory(mini.scope, PERSON)), e.InventoryTaken)


def test_a_queued_push_that_a_later_request_has_overtaken_is_not_made(mini):
    push, sent = api.Push(mini.scope, mini.candidate()), mini.now
    mini.now += 1
    assert not mini.ask(api.HasPushed(mini.scope, push.candidate.head))

    with pytest.raises(Stale):
        mini.ask(push, sent)
    assert not mini.git("ls-remote", "origin", BRANCH)


def test_a_worker_that_has_lost_touch_begins_no_push_and_breaks_off_one_under_way(mini):
    push, hook = api.Push(mini.scope, mini.candidate()), mini.w.repo.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {hook}.began\nwhile [ ! -e {hook}.go ]; do sleep 0.05; done\n")
    hook.chmod(0o755)
    began = hook.with_suffix(".began")

    mini.now += PUSH_LEASE
    with pytest.raises(api.Busy, match="lost touch"):
        mini.ask(push)
    assert not began.exists()

    mini.heard = mini.now
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(mini.ask, push)
        wait_for(began.exists)
        mini.now += PUSH_LEASE
        assert isinstance(pushing.exception(30), api.Busy)
    hook.with_suffix(".go").touch()
    assert not mini.ask(api.HasPushed(mini.scope, push.candidate.head))

    mini.heard = mini.now
    assert mini.ask(push) and mini.git("ls-remote", "origin", BRANCH)


def test_a_push_that_waited_through_an_absence_is_not_made_when_the_daemon_is_back(mini):
    push, clone = api.Push(mini.scope, mini.candidate()), locks.acquire(mini.paths.locks / f"repo-{KEY.repo}")
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(mini.ask, push)
        wait_for(lambda: locks.is_held(locks.thread_lock(mini.paths, KEY)))
        mini.heard = mini.now = mini.now + PUSH_LEASE
        mini.ask(api.ListAgents())
        os.close(clone)

        assert isinstance(pushing.exception(30), api.Busy)
    assert not mini.git("ls-remote", "origin", BRANCH)


def test_a_worker_gives_its_token_to_no_other_forge_than_its_own(mini):
    with pytest.raises(api.Failed, match=r"On mini: The config is for .* and the daemon's for http://127\.0\.0\.1:1\."):
        mini.ask(api.ReadTip(replace(mini.scope, server="http://127.0.0.1:1"), "main"))


@pytest.mark.parametrize(
    ("daemons", "workers", "allowed"),
    [(True, False, ["own.example", "wide.example"]), (False, True, ["own.example"]), (True, True, ["own.example"])],
)
def test_a_run_is_sandboxed_if_either_config_says_so(daemons, workers, allowed):
    asked = repo_with(
        sandbox=daemons,
        sandbox_allow=["wide.example"],
        copy_files=["theirs"],
        copy_agent_files=False,
        run_timeout_seconds=5,
    )
    own = repo_with(sandbox=workers, sandbox_allow=["own.example"], copy_files=["ours"], path="/own")

    used = api.Terms.of(asked).over(own)

    assert (used.sandbox, used.sandbox_allow, used.run_timeout_seconds) == (True, allowed, 5)
    assert (used.clone, used.copy_files, used.copy_agent_files) == (own.clone, ["ours"], False)


def test_every_setting_that_a_host_reads_is_sent_unless_it_is_the_workers_own():
    source = "".join(file.read_text() for file in (ROOT / "order_taker/host").rglob("*.py"))
    read = set(re.findall(r"settings\.(\w+)", source)) & set(config.Repo.__struct_fields__)

    assert read - set(api.Terms.__struct_fields__) == {"name", "clone", "copy_files"}


def test_doctor_needs_no_leave_to_push_and_is_told_of_another_forge(mini):
    mini.heard = 0
    mini.desk.examine = lambda _: waits.heed_lease() or [("git", "ok", "Fine.")]

    assert mini.ask(Examine({}, ("claude",), mini.w.github.url)) == [("git", "ok", "Fine.")]
    with pytest.raises(api.Failed, match=r"the daemon's for https://forge\.invalid"):
        mini.ask(Examine({}, ("claude",), "https://forge.invalid"))
