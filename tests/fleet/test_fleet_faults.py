"""Something is lost in the middle of a working run on a worker."""

import psutil
import pytest

from order_taker.core import events as e
from tests.support.world import GO, commit

pytestmark = pytest.mark.programs


def finish_unseen(fleet, mini):
    mini.agent.release()
    fleet.until(lambda: list(mini.paths.runs.glob("[0-9]*/*/run.json")))


def killed_worker(fleet, mini):
    mini.kill()
    mini.start()
    fleet.await_state("mini", "away")
    fleet.await_state("mini", "up")
    assert mini.held()
    mini.agent.release()


def killed_server(fleet, mini):
    fleet.server.kill()
    finish_unseen(fleet, mini)
    fleet.server.start()


def killed_daemon(fleet, mini):
    fleet.kill_daemon()
    fleet.start_daemon()
    fleet.await_state("mini", "up")
    mini.agent.release()


def partition(fleet, mini):
    mini.link.cut()
    fleet.await_state("mini", "away")
    # Meanwhile another thread goes on, elsewhere.
    fleet.answer(other := fleet.open("A question."), "Your turn")
    assert fleet.w.thread(other).machine == "local" and mini.held()
    finish_unseen(fleet, mini)
    mini.link.heal()


@pytest.mark.parametrize("fault", [killed_worker, killed_server, killed_daemon, partition])
def test_the_comment_is_answered_once_by_one_agent_and_its_work_is_pushed(fleet, fault):
    w, mini = fleet.w, fleet.add("mini", behind_a_link=fault is partition)
    w.configure(run_on=["mini", "local"])
    mini.agent.on(stage="writing", shell=commit(), hold="tool")
    fleet.start()
    issue = fleet.open(GO)
    fleet.until(mini.held)

    fault(fleet, mini)
    pull = fleet.pull_for(issue)
    fleet.at_rest(issue)

    [call] = mini.agent.calls()
    said = [pull.body, *w.answers(issue), *w.answers(pull)]
    assert sum(call.token in one for one in said) == 1 and not any("⚠️" in one for one in said)
    assert [ended.status for ended in w.events(issue, e.RunEnded)] == ["succeeded"]
    assert "greeting.txt" in w.pushed("order-taker/issue-1") and w.github.pulls_for(issue) == [pull]


def test_a_move_off_a_lost_worker_goes_on_from_the_pushed_branch_and_the_worker_saves_its_work_later(fleet):
    w, mini, tower = fleet.w, fleet.add("mini"), fleet.add("tower")
    w.configure(teardown='touch "$HOME/torn-down"')
    mini.agent.on(stage="writing", shell=commit("unpushed.txt"), hold="tool")
    mini.agent.on(stage="writing", shell=commit("first.txt"), times=1)
    tower.agent.on(stage="writing", shell=commit("second.txt"))
    fleet.start()
    pull = fleet.pull_for(issue := fleet.open(f"Greet the zebra. {GO}"))
    fleet.at_rest(issue)
    fleet.say(pull, "Greet the yak too.")
    fleet.until(mini.held)

    mini.kill()
    fleet.say(pull, "/move tower")
    assert "stays on `mini`, which saves it when it is back" in fleet.answer(pull, "Moved to `tower`")
    fleet.answer(pull, "Pushed")
    [call] = tower.agent.calls()
    assert not call.resumed and call.prompt.count("Greet the zebra.") == call.prompt.count("Greet the yak too.") == 1

    mini.start()
    told = fleet.answer(pull, "saved in the clone on `mini`")
    [ref] = w.events(issue, e.MachineLeft)[0].rescued
    assert ref in told and mini.git("show", f"{ref}:unpushed.txt") == "hello"
    assert (mini.home / "torn-down").exists() and not list(mini.paths.worktrees.glob("*/*/*"))
    assert '"stopped"' in sorted(mini.paths.runs.glob("[0-9]*/*/run.json"))[1].read_text()

    # Back again, where it must not find what was left there.
    mini.agent.on(stage="writing", shell=commit("third.txt"))
    fleet.say(pull, "/move mini\nAnd the gnu.")
    fleet.until(lambda: "third.txt" in w.pushed("order-taker/issue-1"))
    fleet.at_rest(issue)
    pushed = {name for name in w.pushed("order-taker/issue-1") if name.endswith(".txt")}
    assert pushed == {"first.txt", "second.txt", "third.txt"} and w.github.pulls_for(issue) == [pull]


def test_a_push_ends_with_its_worker(fleet):
    w, mini = fleet.w, fleet.add("mini")
    (hook := w.repo.path / "hooks/pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\necho $$ > {hook}.new; mv {hook}.new {hook}.pid\nexec sleep 100\n")
    hook.chmod(0o755)
    mini.agent.on(stage="writing", shell=commit())
    fleet.start().open(GO)
    fleet.until(hook.with_suffix(".pid").exists)
    receiving = psutil.Process(int(hook.with_suffix(".pid").read_text()))

    mini.kill()

    fleet.until(lambda: not receiving.is_running() or receiving.status() == psutil.STATUS_ZOMBIE)
    assert not mini.git("ls-remote", "origin", "order-taker/issue-1")


def test_a_move_ends_a_local_run_first_and_carries_its_request_to_a_worker(fleet):
    w, mini = fleet.w, fleet.add("mini")
    w.configure(run_on=["local", "mini"])
    w.agent.on(stage="writing", shell="echo half > half.txt", hold="tool")
    mini.agent.on(stage="writing", shell=commit())
    fleet.start()
    issue = fleet.open(GO)
    fleet.until(w.held)

    fleet.say(issue, "/move mini")
    fleet.pull_for(issue)
    fleet.at_rest(issue)

    [ref] = w.events(issue, e.MachineLeft)[0].rescued
    assert w.git("show", f"{ref}:half.txt") == "half" and not w.held()
    assert {"greeting.txt", "half.txt"} & set(w.pushed("order-taker/issue-1")) == {"greeting.txt"}
    assert not any("Stopped" in one for one in w.answers(issue))
