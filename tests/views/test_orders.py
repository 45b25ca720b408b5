"""Every order is a record that says what became of it. Those given with no daemon happen once, in their order."""

import json
import subprocess

import pytest

from order_taker.core import events as e
from order_taker.core.machine import MACHINE
from order_taker.errors import Problem
from order_taker.views import orders
from order_taker.views.backend import Backend
from order_taker.views.order_list import OrderList
from tests.support.command import command
from tests.support.phone import Phone
from tests.support.world import GO, commit, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def face(w):
    backend = Backend(w.paths, w.env)
    backend.store.clock = w.now
    yield backend
    backend.store.close()


def shown(face):
    """The oldest first. No daemon has the lock in these tests, which every row that is not over says too."""
    rows = reversed(OrderList(face).rows(20))
    return [
        (row.mode, row.outcome.state, row.outcome.text.replace("No daemon is running.", "").strip()) for row in rows
    ]


def held(w, face):
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.github.open_issue(w.repo, "Greet", "Please.")
    orders.take(face, "widgets#1", publish=False)
    w.settle()
    return issue, w.key(issue), w.thread(issue).gates.candidate.head


@pytest.mark.parametrize("say_first", [False, True])
def test_a_take_and_a_say_with_no_daemon_both_happen_and_a_withdrawn_one_does_not(w, face, say_first):
    key = w.key(w.open())
    w.stop()
    given = [lambda: orders.take(face, "widgets#1", publish=True), lambda: orders.say(face, key, "In Welsh.")]
    for give in given[:: -1 if say_first else 1]:
        give()
    orders.withdraw(face, orders.cleanup(face, key).id)
    assert [state for _, state, _ in shown(face)] == ["waiting", "waiting", "withdrawn"]

    w.agent.on(stage="writing", shell=commit())
    w.start()

    assert "In Welsh." in w.agent.calls()[-1].prompt
    assert [row[1:] for row in shown(face)] == [("done", "Opened pull request #2.")] * 2 + [("withdrawn", "")]
    with pytest.raises(Problem, match="no longer waiting"):
        orders.withdraw(face, next(iter(w.store.machine().orders)))


def test_dry_runs_that_were_ordered_first_are_not_overtaken_by_the_poller(w, face):
    w.stop()
    issues = [w.github.open_issue(w.repo, "Greet", body) for body in ("One.", "Two.", f"Three. {GO}", "Four.")]
    for issue in issues:
        orders.take(face, f"widgets#{issue.number}", publish=False)
    w.agent.on(stage="writing", shell=commit())
    w.start()
    assert (w.github.written(), len(w.agent.calls())) == ([], 4)
    assert all(state == "done" and "waits to be published" in text for _, state, text in shown(face))


def test_each_take_has_its_own_row(w, face):
    _, _, head = held(w, face)
    w.github.close(w.github.open_issue(w.repo, "Closed", "No."))
    for ref in ("widgets#1", "widgets#99", "widgets#2"):
        orders.take(face, ref, publish=True)
        w.settle()
    assert shown(face) == [
        ("Take, as a dry run", "done", f"{head[:7]} waits to be published."),
        ("Take, and publish", "done", "Opened pull request #3."),
        ("Take, and publish", "refused", "acme/widgets has no issue or pull request #99."),
        ("Take, and publish", "refused", "It is closed. Reopen it first."),
    ]


def test_a_publish_says_why_it_did_not_happen_and_a_cleanup_what_it_waits_for(w, face):
    _, key, head = held(w, face)
    hook = w.repo.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho No pushes on Fridays; exit 1\n")
    hook.chmod(0o755)
    orders.publish(face, key, head)
    w.settle()
    _, state, text = shown(face)[-1]
    assert (state, text.startswith("Not published."), "Fridays" in text) == ("failed", True, True)

    w.agent.on(hold="tool")
    orders.say(face, key, "More.")
    w.settle()
    with pytest.raises(Problem, match="the agent is working"):
        orders.publish(face, key, head)
    orders.cleanup(face, key)
    w.settle()
    assert [row[1] for row in shown(face)[-3:]] == ["under way", "refused", "under way"]
    assert shown(face)[-1][2] == "The cleanup waits for the run to end."
    w.release()
    assert shown(face)[-1][2].startswith("Cleaned up. Work is saved as refs/")


def test_a_stop_that_waited_comes_before_anything_that_the_daemon_would_begin(w, face):
    w.github.open_issue(w.repo, "Greet", GO)
    w.poll()
    orders.stop(face, w.key(w.repo.issues[1]))
    w.router.step()
    w.settle()
    assert (w.agent.calls(), shown(face)) == ([], [("Stop", "done", "Stopped.")])


def test_a_take_that_an_earlier_release_left_waiting_is_carried_out(w, face):
    w.github.open_issue(w.repo, "Greet", "Please.")
    w.store.append(MACHINE, [e.TakeRequested("acme/widgets", 1, e.Taken("user", False))])
    w.settle()
    assert ([call.stage for call in w.agent.calls()], w.github.written()) == (["writing"], [])


@pytest.mark.parametrize("applied", [True, False])
def test_new_waits_for_a_daemon_is_opened_once_and_is_the_users_own_request(w, face, applied):
    w.configure(start_on=["assigned"], own_account="bot")
    w.stop()
    assert "No daemon" in w.run("new", "widgets", "Greet", "--body", "/agent codex\n```\nIn Welsh.", "--go").stdout
    w.github.fail(lambda one: one.method == "POST" and one.path.endswith("/issues"), 502, applied=applied, times=1)
    w.agent.on(stage="writing", shell=commit())
    w.start()
    w.start()
    [call] = w.agent.calls()
    assert (call.tool, call.stage, "In Welsh." in call.prompt, "untrusted=true>\nTitle" in call.prompt) == (
        "codex",
        "writing",
        True,
        False,
    )
    assert (len(w.repo.issues), shown(face)) == (2, [("New issue, and start work", "done", "Opened pull request #2.")])
    assert [one["number"] for one in json.loads(command(w, "status", "--json").stdout)["repos"][0]["threads"]] == [1]


def test_new_reads_standard_input_and_names_the_issue_that_a_daemon_opens(make_world):
    w = make_world()
    w.spawn("run")
    wait_for(lambda: w.store.machine().repos)
    process = w.spawn("new", "widgets", "Greet", "--body", "-", stdin=subprocess.PIPE)
    process.communicate("\ufeffÉclair,\r\nplease.".encode())
    assert "Opened acme/widgets#1" in process.log.read_text()
    assert "Éclair,\nplease." in wait_for(w.agent.calls)[0].prompt


@pytest.mark.parametrize(
    ("title", "body", "cause"),
    [(" ", "", "needs a title"), ("A", "/model -x", "model's name"), ("A", "x" * 60_001, "limit")],
)
def test_new_refuses_what_could_not_start(w, face, title, body, cause):
    with pytest.raises(Problem, match=cause):
        orders.new(face, "widgets", title, body, go=False)
    w.settle()
    assert not w.repo.issues


def test_new_says_when_github_refuses(w, face):
    w.github.fail(lambda one: one.method == "POST" and one.path.endswith("/issues"), 410, times=9)
    orders.new(face, "widgets", "Greet", "", go=False)
    w.settle()
    assert (shown(face)[0][1], "GitHub refused" in shown(face)[0][2]) == ("refused", True)


def test_a_chore_with_nothing_to_change_closes_itself_quietly_and_an_open_one_holds_the_next(w):
    chore = {"title": "Update the lock file", "body": f"Update it. {GO}", "cron": "@daily"}
    w.configure(repos={"acme/widgets": {"path": str(w.clone), "chores": [chore]}})
    phone = Phone(w)
    w.settle()
    assert "Chore: Update the lock file, next on" in command(w, "status").stdout
    w.skip(3 * 86_400)
    w.settle()
    [first] = w.repo.issues.values()
    assert (first.state, "nothing to change" in w.answers(first)[-1], phone.news()) == ("closed", True, [])

    w.agent.on(stage="writing", shell=commit())
    for _ in range(2):
        w.skip(86_400)
        w.settle()
    assert (len(w.repo.issues), len(w.repo.pulls)) == (3, 1)
    assert "None is opened while #2 is open." in command(w, "status").stdout


def test_usage_tells_what_became_of_the_pull_requests(w):
    (_, merged), (_, dropped), _ = (w.build(f"{name}.txt") for name in "abc")
    w.skip(3600)
    w.github.merge(merged)
    w.github.close(dropped)
    w.settle()
    report = json.loads(command(w, "usage", "--json").stdout)
    total, [agent], [repo] = (report["pull_requests"][key] for key in ("total", "agents", "repos"))
    assert (total["opened"], total["merged"], total["closed_unmerged"]) == (3, 1, 1)
    assert 3600 < total["median_seconds_to_merge"] < 4000
    assert total["cost_per_merged_usd"] == pytest.approx(report["total"]["cost_usd"] / 3)
    assert (agent, repo) == (total | {"name": "claude"}, total | {"name": "acme/widgets"})
    assert "Cost each" in command(w, "usage").stdout


@pytest.mark.parametrize(
    ("kinds", "states"),
    [
        (("cleanup", "take"), ["done", "done"]),
        (("say", "stop", "take"), ["failed", "done", "done"]),
        (("publish", "cleanup"), ["done", "done"]),
        (("publish", "say"), ["done", "done"]),
        (("say", "cleanup"), ["failed", "done"]),
    ],
)
def test_an_order_waits_for_what_the_one_before_it_set_going(w, face, kinds, states):
    _, key, head = held(w, face)
    w.agent.on(stage="writing", shell=commit("more"))
    give = {
        "take": lambda: orders.take(face, "widgets#1", publish=True),
        "say": lambda: orders.say(face, key, "More."),
        "publish": lambda: orders.publish(face, key, head),
        "stop": lambda: orders.stop(face, key),
        "cleanup": lambda: orders.cleanup(face, key),
    }
    for kind in kinds:
        give[kind]()
    w.settle()
    assert [state for _, state, _ in shown(face)[1:]] == states, shown(face)
    assert len(w.repo.pulls) == bool({"publish", "take"} & set(kinds))


def test_a_stop_ends_the_run_though_an_earlier_order_waits_for_github(w, face):
    w.agent.on(hold="tool")
    w.stop()
    w.spawn("run")
    issue = w.github.open_issue(w.repo, "Greet", "Please.")
    wait_for(w.held)
    w.github.fail(lambda one: one.method == "GET", 502, times=10_000)
    orders.take(face, "widgets#1", publish=False)
    orders.stop(face, w.key(issue))
    assert wait_for(lambda: w.events(issue, e.RunEnded))[0].status == "stopped"


def test_a_chore_that_could_not_start_is_not_opened_and_status_says_why(w):
    chore = {"title": "Tidy", "body": "/agent nobody", "cron": "@daily"}
    w.configure(repos={"acme/widgets": {"path": str(w.clone), "chores": [chore]}})
    w.settle()
    w.skip(86_400)
    w.settle()
    assert (w.repo.issues, "The last one was not opened." in command(w, "status").stdout) == ({}, True)


def test_a_take_behind_a_cleanup_does_not_keep_a_new_daemon_from_checking_its_thread(w, face):
    _, key, _ = held(w, face)
    w.stop()
    w.agent.on(stage="writing", shell=commit("more"))
    orders.cleanup(face, key)
    orders.take(face, "widgets#1", publish=True)
    w.spawn("run")
    wait_for(lambda: [state for _, state, _ in shown(face)] == ["done"] * 3)
    assert len(w.repo.pulls) == 1
