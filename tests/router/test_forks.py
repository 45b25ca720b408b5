"""With `push_repo`, branches go to a fork and pull requests are opened upstream."""

import shutil

import pytest

from order_taker.core import events as e
from order_taker.host import api
from tests.support.backups import back_up, restore
from tests.support.forks import FORK, branches, files, set_push_repo, with_a_fork
from tests.support.openapi import assert_conforms
from tests.support.world import CLEANUP, GO, commit

pytestmark = pytest.mark.slow

BRANCH = "order-taker/issue-1"


def turn(w, thread, name, text="One more thing."):
    w.agent.on(stage="writing", shell=commit(name), times=1)
    w.say(thread, text)


@pytest.mark.parametrize("cloned", ["fork", "upstream"])
def test_a_threads_whole_life_in_a_fork(w, cloned):
    fork = with_a_fork(w, cloned, verify="test -f newer.txt", review="single")
    stale, newer = fork.git.tip("main"), w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    issue = w.open()
    assert newer[:7] in w.agent.calls()[0].prompt

    turn(w, issue, "greeting.txt", GO)
    [pull] = w.repo.pulls
    assert (pull.source, pull.head, pull.maintainer_can_modify) == (fork, BRANCH, True)
    assert files(fork, BRANCH) == ["README.md", "greeting.txt", "newer.txt"]
    assert ("`upstream/main`" in w.agent.calls()[1].prompt) == (cloned == "fork")

    w.github.push(fork, BRANCH, {"theirs.txt": "a maintainer's"}, by="bob")
    turn(w, pull, "more.txt")
    w.github.push(w.repo, "main", {"newest.txt": "again"})
    w.say(pull, "/sync")
    assert {"theirs.txt", "more.txt", "newest.txt"} <= set(files(fork, BRANCH))
    scope = w.context.scope(w.thread(issue), w.context.config.repos["acme/widgets"])
    tips = [w.context.host.ask(api.ReadTip(scope, name)) for name in ("main", BRANCH)]
    assert tips == [w.repo.git.tip("main"), fork.git.tip(BRANCH)]

    w.agent.on("the linter is red", shell=commit("fix.txt"), times=1)
    w.github.check(w.repo, fork.git.tip(BRANCH), "lint", "failure", summary="the linter is red")
    w.skip(61)
    w.settle()
    assert "fix.txt" in files(fork, BRANCH)
    w.say(pull, "/review")
    assert len(pull.reviews) == 1

    w.github.merge(pull, squash=True, delete_branch=True)
    w.settle()
    assert w.events(issue, e.CleanedUp) == [e.CleanedUp((), True)]
    w.github.reopen(issue)
    turn(w, issue, "second.txt", f"Another round. {GO}")
    assert [(one.source, one.head) for one in w.repo.pulls[1:]] == [(fork, f"{BRANCH}-2")]
    assert {"second.txt", "fix.txt"} <= set(files(fork, f"{BRANCH}-2"))

    assert (branches(w.repo), fork.git.tip("main")) == (["main"], stale)
    tracked = w.git("for-each-ref", "--format=%(refname:short)", "refs/remotes/origin/order-taker")
    assert (w.git("rev-parse", "origin/main") == stale, bool(tracked)) == (cloned == "fork",) * 2
    assert not w.events(issue, e.StepFailed)
    assert_conforms(w.github.requests)


def test_upstream_never_overwrites_the_forks_tracking_refs_though_it_has_no_remote(w):
    fork = with_a_fork(w)
    w.git("remote", "remove", "upstream")
    newer = w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    w.build()

    assert w.git("rev-parse", "origin/main") == fork.git.tip("main")
    assert w.git("rev-parse", "order-taker-acme-widgets/main") == newer


def test_an_account_that_cannot_push_is_told_before_any_work_is_paid_for(w):
    fork = with_a_fork(w, "upstream")
    stranger = w.github.add_repo("orderbot/other", w.root / "other.git")
    set_push_repo(w, "")
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    assert "cannot push to acme/widgets" in w.replies(issue)[-1] and "`push_repo`" in w.replies(issue)[-1]

    fork.can_push = False
    for name, said in (
        ("orderbot/nothing", "cannot be read"),
        (stranger.full_name, "not a fork"),
        (FORK, f"to {FORK}"),
    ):
        set_push_repo(w, name)
        w.say(issue, "Mended.")
        assert said in w.replies(issue)[-1]
    assert not w.agent.calls()

    fork.can_push = True
    w.say(issue, "Mended.")
    assert [pull.source for pull in w.repo.pulls] == [fork]


def test_a_lost_answer_and_a_restart_open_one_pull_request(w):
    fork = with_a_fork(w)
    down = w.github.fail("POST */pulls", 502)
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    assert fork.git.tip(BRANCH) and not w.repo.pulls
    w.stop()
    down.clear()
    w.github.fail("POST */pulls", 502, times=1, applied=True)
    set_push_repo(w, "")
    w.start()

    [pull] = w.repo.pulls
    assert (w.thread(issue).pull.number, pull.source) == (pull.number, fork)
    assert sum("Opened #" in reply for reply in w.replies(issue)) == 1


def test_a_thread_with_a_pull_request_stays_in_its_fork_whatever_the_config_says(w):
    fork = with_a_fork(w)
    issue, pull = w.build()
    stale = w.git("rev-parse", "origin/main")
    w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    set_push_repo(w, "")
    turn(w, pull, "more.txt")
    w.say(pull, CLEANUP)
    w.github.rename_repo(fork, "orderbot/renamed")
    turn(w, pull, "revived.txt", f"Once more. {GO}")

    assert {"more.txt", "revived.txt"} <= set(files(fork, BRANCH))
    assert (w.repo.pulls, w.git("rev-parse", "origin/main")) == ([pull], stale)
    assert not w.events(issue, e.StepFailed | e.WorkRefused)


def test_work_whose_push_was_denied_moves_to_the_fork(w):
    w.origin_over_http()
    w.agent.on(stage="writing", shell=commit(), hold="tool", times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    w.repo.can_push = False
    w.release()
    assert "`push_repo`" in w.replies(issue)[-1]

    w.say(issue, "Try again.")
    assert len(w.agent.calls()) == 1

    fork = with_a_fork(w, "upstream")
    w.say(issue, "Mended.")
    assert [pull.source for pull in w.repo.pulls] == [fork]
    assert "greeting.txt" in files(fork, BRANCH)


def test_a_restored_backup_joins_the_pull_request_from_the_fork(w):
    fork = with_a_fork(w, branch_prefix="bot/")
    issue = w.open()
    back_up(w)
    turn(w, issue, "greeting.txt", GO)
    [pull], path = w.repo.pulls, w.thread(issue).workspace.path
    w.skip(5)
    set_push_repo(w, FORK, branch_prefix="new-")
    restore(w)
    turn(w, pull, "more.txt")

    assert (w.repo.pulls, w.thread(issue).workspace.path) == ([pull], path)
    assert "more.txt" in files(fork, "bot/issue-1")


def test_only_a_branch_of_our_own_fork_is_adopted_or_worked_on(w):
    fork, theirs = with_a_fork(w), w.github.fork(w.repo, "carol")
    w.github.fail("POST */pulls", 422, times=5)
    w.agent.on(stage="writing", shell=commit(), times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    tip = w.github.push(theirs, BRANCH, {"patch.txt": "a stranger's"}, by="carol")
    lookalike = w.github.open_pull(w.repo, BRANCH, "A patch", fork=theirs, by="alice")
    w.say(lookalike, f"Tidy this up. {GO}")
    assert not w.thread(issue).pull
    assert "fork" in w.replies(lookalike)[0] and theirs.git.tip(BRANCH) == tip

    ours = w.github.open_pull(w.repo, BRANCH, "By hand", fork=fork, by="alice")
    w.settle()
    assert w.thread(issue).pull.number == ours.number


def test_a_persons_pull_request_from_the_fork_is_worked_on_there(w):
    fork = with_a_fork(w, owner="alice")
    w.github.push(fork, "topic", {"topic.txt": "begun by hand"})
    pull = w.github.open_pull(w.repo, "topic", "A topic", fork=fork)
    turn(w, pull, "more.txt", f"Finish it. {GO}")
    assert "more.txt" in files(fork, "topic")

    # GitHub lets only its owner open it to maintainers.
    _, ours = w.build()
    assert (ours.source, ours.maintainer_can_modify) == (fork, False)


def test_a_linked_branch_is_carried_on_in_the_fork(w):
    fork = with_a_fork(w)
    issue = w.open()
    w.github.link_branch(issue, "topic")
    tip = w.github.push(w.repo, "topic", {"begun.txt": "by hand"})
    turn(w, issue, "more.txt", GO)

    assert {"begun.txt", "more.txt"} <= set(files(fork, "topic"))
    assert (w.repo.git.tip("topic"), w.repo.pulls[0].source) == (tip, fork)


@pytest.mark.parametrize("options", [["--filter=blob:none"], ["--depth=1"]])
def test_a_new_and_incomplete_clone_of_the_fork_carries_on(w, options):
    fork = with_a_fork(w, verify="test -f greeting.txt")
    for repo in (w.repo, fork):
        repo.git.run("config", "uploadpack.allowFilter", "true")
        repo.git.run("config", "uploadpack.allowAnySHA1InWant", "true")
    issue, pull = w.build()
    shutil.rmtree(w.clone)
    w.git("clone", "--quiet", *options, w.github.clone_url(fork), str(w.clone), cwd=w.root)
    w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    turn(w, pull, "more.txt")
    w.say(pull, "/sync")

    assert {"greeting.txt", "more.txt", "newer.txt"} <= set(files(fork, BRANCH))
    assert not w.events(issue, e.StepFailed)
