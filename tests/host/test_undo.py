"""`/undo`, on real git: whose changes go, whose stay, and where what was not pushed is saved."""

import re
from pathlib import Path

import pytest

from order_taker.core import events as e
from order_taker.host.checkout import undoing
from tests.support.world import GO, commit

pytestmark = pytest.mark.slow

BRANCH = "order-taker/issue-1"
LINES = "".join(f"line {number}\n" for number in range(20))
ASKS = {"status": "needs_input"}


def turn(w, issue, shell, **behaviour):
    w.agent.on(stage="writing", shell=shell, times=1, **behaviour)
    w.say(issue, "More.")


def on_origin(w, name):
    return w.git("show", f"{BRANCH}:{name}", cwd=w.repo.path)


def workspace(w, issue):
    return Path(w.thread(issue).workspace.path)


def saved(w, issue):
    return re.findall(r"refs/order-taker/rescue/[^`]+", w.answers(issue)[-1])[-1]


def test_each_undo_is_a_new_commit_one_turn_further_back_with_no_agent_run(w):
    issue, _ = w.build()
    turn(w, issue, f"{commit('a.txt')} && git mv README.md docs.md && chmod +x greeting.txt && git commit -qam Move")
    tips, calls = [w.repo.git.tip(BRANCH)], len(w.agent.calls())

    for files in (["README.md", "greeting.txt"], ["README.md"]):
        w.say(issue, "/undo")
        assert w.pushed(BRANCH) == files
        assert w.git("rev-parse", f"{BRANCH}^", cwd=w.repo.path) == tips[-1]
        tips.append(w.repo.git.tip(BRANCH))
        assert f"Pushed {tips[-1][:7]} to #2. I took back" in w.answers(issue)[-1]

    assert (len(w.agent.calls()), w.git("status", "--porcelain", cwd=workspace(w, issue))) == (calls, "")
    w.say(issue, "What now?")
    assert "took back your last working turn" in w.agent.calls()[-1].prompt


@pytest.mark.parametrize(("line", "conflicts"), [(15, False), (3, True)])
def test_other_peoples_commits_stay_and_a_conflict_changes_nothing(make_world, line, conflicts):
    w = make_world(files={"list.txt": LINES}).start()
    issue, _ = w.build()
    turn(w, issue, "sed -i.bak 's/line 3$/agent/' list.txt && rm list.txt.bak && " + commit("new.txt"))
    theirs = on_origin(w, "list.txt").replace("agent" if conflicts else f"line {line}", "bob") + "\n"
    tip = w.github.push(w.repo, BRANCH, {"list.txt": theirs, "bob.txt": "mine"}, by="bob")

    w.say(issue, "/undo")

    if conflicts:
        assert "others have since changed the same lines, in `list.txt`" in w.answers(issue)[-1]
        assert (w.repo.git.tip(BRANCH), w.git("status", "--porcelain", cwd=workspace(w, issue))) == (tip, "")
    else:
        assert on_origin(w, "list.txt") == LINES.replace("line 15", "bob").strip()
        assert w.pushed(BRANCH) == ["bob.txt", "greeting.txt", "list.txt"]


@pytest.mark.parametrize("how", ["git merge -q --no-edit origin/main", "git rebase -q origin/main"])
def test_what_the_turn_took_from_the_base_stays(w, how):
    issue, _ = w.build()
    w.github.push(w.repo, "main", {"base.txt": "new"})
    turn(w, issue, f"{how} && {commit('a.txt')}")
    w.say(issue, "/undo")
    assert w.pushed(BRANCH) == ["README.md", "base.txt", "greeting.txt"]


@pytest.mark.parametrize("shell", ["echo x > a.txt", "echo x > a.txt; git add -A; git commit -q --amend -m All"])
def test_what_the_host_committed_for_the_turn_goes_too(w, shell):
    issue, _ = w.build()
    turn(w, issue, shell)
    assert "a.txt" in w.pushed(BRANCH)
    w.say(issue, "/undo")
    assert w.pushed(BRANCH) == ["README.md", "greeting.txt"]


def test_unpushed_commits_leave_the_branch_for_a_ref_and_a_persons_work_stays(w):
    issue, _ = w.build()
    path = workspace(w, issue)
    (path / "notes.txt").write_text("mine")
    turn(w, issue, "echo x > a.txt; git add a.txt; git commit -qm Secret; echo y > loose.txt", verdict=ASKS)
    (path / "person.txt").write_text("committed")
    w.git("add", "person.txt", cwd=path)
    w.git("commit", "-qm", "Mine", "--author=Alice <alice@example.invalid>", cwd=path)
    w.github.push(w.repo, BRANCH, {"bob.txt": "his"}, by="bob")

    w.say(issue, "/undo")

    assert {"a.txt", "loose.txt"} <= set(w.git("ls-tree", "--name-only", saved(w, issue)).split())
    assert w.git("status", "--porcelain", cwd=path) == "?? notes.txt"
    turn(w, issue, "echo z > b.txt; git add b.txt; git commit -qm Next")
    assert w.pushed(BRANCH) == ["README.md", "b.txt", "bob.txt", "greeting.txt", "person.txt"]
    log = w.git("log", "--format=%an %s", BRANCH, cwd=w.repo.path)
    assert ("Alice Mine" in log, "Secret" in log, "overwritten" in w.answers(issue)[-1]) == (True, False, False)


def test_a_persons_file_that_the_turn_wiped_comes_back_and_is_not_pushed(w):
    issue, _ = w.build()
    (notes := workspace(w, issue) / "notes.txt").write_text("mine")
    turn(w, issue, f"git clean -qf && {commit('a.txt')}")
    w.say(issue, "/undo")
    assert (notes.read_text(), w.pushed(BRANCH)) == ("mine", ["README.md", "greeting.txt"])
    assert "`notes.txt` (yours)" in w.answers(issue)[-1]


def test_an_earlier_turns_uncommitted_work_is_uncommitted_again(w):
    w.agent.on(stage="writing", shell="mkdir src; echo half > src/a.txt", verdict=ASKS, times=1)
    issue = w.open(GO)
    turn(w, issue, "echo whole > src/a.txt; git add -A; git commit -qm All", verdict=ASKS)
    w.say(issue, "/undo")
    assert (workspace(w, issue) / "src/a.txt").read_text() == "half\n"
    w.say(issue, "/undo")
    assert not (workspace(w, issue) / "src").exists()
    assert w.git("show", f"{saved(w, issue)}:src/a.txt") == "half"
    w.say(issue, "cleanup")
    assert not w.git("for-each-ref", "refs/order-taker/turns")


def test_a_stopped_turn_is_undone_in_the_same_comment(w):
    issue, _ = w.build()
    turn(w, issue, "git switch -qc aside; " + commit("a.txt") + "; echo x > b.txt", hold="tool")
    w.github.comment(issue, "/stop\n/undo")
    w.until(lambda: w.events(issue, e.Undone))
    path = workspace(w, issue)
    assert sorted(one.name for one in path.glob("[!.]*")) == ["README.md", "greeting.txt"]
    assert w.git("branch", "--show-current", cwd=path) == BRANCH


def test_an_undo_that_is_cut_short_is_finished_and_not_doubled(w, monkeypatch):
    issue, _ = w.build()
    turn(w, issue, commit("dir/a.txt"))
    failures = [RuntimeError("cut short")]

    def once(*args):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(undoing, "_remove_empty", once)
    w.say(issue, "/undo")
    assert (failures, w.pushed(BRANCH)) == ([], ["README.md", "greeting.txt"])
