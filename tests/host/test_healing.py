"""A workspace is mended before an agent is paid for, with no work lost and no strike counted."""

import shutil
import subprocess
from pathlib import Path

import pytest

from order_taker.core import events as e
from order_taker.host import site
from order_taker.host.git import Git
from tests.support.gates import BRANCH, tip, work
from tests.support.repos import add_library, saved, shell, workspace
from tests.support.world import CLEANUP, GO, commit, wait_for

pytestmark = pytest.mark.slow


def move_clone(w, issue):
    w.clone = w.clone.rename(w.clone.with_name("moved"))
    w.configure(repos={"acme/widgets": {"path": str(w.clone)}})


def copy_clone(w, issue):
    w.clone = shutil.copytree(w.clone, w.clone.with_name("copied"))
    w.configure(repos={"acme/widgets": {"path": str(w.clone)}})


def clone_again(w, issue):
    shutil.rmtree(w.clone)
    w.git("clone", "--quiet", w.repo.path.as_uri(), str(w.clone), cwd=w.root)


def clone_again_on_its_branch(w, issue):
    clone_again(w, issue)
    w.git("switch", "--quiet", BRANCH)


def lose_the_link(w, issue):
    (workspace(w, issue) / ".git").unlink()


def leave_locks(w, issue):
    for name in ("worktrees/issue-1/index.lock", "worktrees/issue-1/HEAD.lock", f"refs/heads/{BRANCH}.lock"):
        (w.clone / ".git" / name).touch()
    for checkout in [*w.paths.state.glob("verify/*"), workspace(w, issue) / "lib"]:
        (checkout / ".git/index.lock").touch()


def empty_the_indexes(w, issue):
    (w.clone / ".git/worktrees/issue-1/index").write_bytes(b"")
    for checkout in w.paths.state.glob("verify/*"):
        (checkout / ".git/index").write_bytes(b"")


DAMAGE = [move_clone, copy_clone, clone_again, clone_again_on_its_branch, lose_the_link, leave_locks, empty_the_indexes]


def with_unpublished_work(w):
    add_library(w)
    w.configure(verify="test -f lib/lib.txt", setup=f"echo $ORDER_TAKER_STAGE >> {w.root}/setups")
    issue, _ = w.build()
    w.agent.on(shell=f"{commit('unpushed.txt')}; echo x > loose.txt", verdict={"status": "needs_input"}, times=1)
    w.say(issue, "More.")
    return issue


@pytest.mark.parametrize("damage", DAMAGE)
def test_work_goes_on(w, damage):
    issue = with_unpublished_work(w)
    unpushed = w.git("rev-parse", "HEAD", cwd=workspace(w, issue))
    damage(w, issue)
    w.agent.on(shell=commit("last.txt"), times=1)
    w.say(issue, "Carry on.")

    assert {"greeting.txt", "unpushed.txt", "loose.txt", "last.txt"} <= set(w.pushed(BRANCH))
    assert w.git("rev-parse", f"{tip(w)}^") == unpushed
    assert not w.events(issue, e.StepFailed | e.AgentPrompted)
    assert (w.root / "setups").read_text().count("setup") == 1


@pytest.mark.parametrize("damage", [move_clone, clone_again, leave_locks, empty_the_indexes])
def test_cleanup_still_saves_the_work(w, damage):
    issue = with_unpublished_work(w)
    path = workspace(w, issue)
    damage(w, issue)
    w.say(issue, CLEANUP)

    [ref] = saved(w)
    assert w.git("diff", "--name-only", tip(w), ref).split() == ["loose.txt", "unpushed.txt"]
    assert not path.exists()
    assert len(w.git("worktree", "list").splitlines()) == 1


def test_a_held_commit_outlives_the_clone(w):
    w.configure(publish="manual")
    issue = work(w)
    clone_again(w, issue)
    w.say(issue, "/publish")

    assert tip(w) == w.events(issue, e.CandidateHeld)[0].head


def test_a_held_commit_that_went_with_the_whole_disk_is_said_to_be_gone_and_can_be_made_again(w):
    w.configure(publish="manual")
    issue = work(w)
    shutil.rmtree(workspace(w, issue))
    shutil.rmtree(w.paths.state / "authorship")
    clone_again(w, issue)
    w.say(issue, "/publish")

    said = w.answers(issue)[-1]
    assert "no longer exists" in said and "Its files went with the workspace." in said
    assert "kept" not in said and "waits for" not in said and "The workspace is at" not in said

    w.agent.on(stage="writing", shell=commit())
    w.say(issue, "Please do it again.")
    w.say(issue, "/publish")
    assert w.pushed(BRANCH) == ["README.md", "greeting.txt"]


@pytest.mark.parametrize(("gate", "step"), [({"verify": "true"}, "publish"), ({"review": "single"}, "review")])
def test_a_commit_that_is_lost_on_its_way_to_a_gate_is_said_to_be_gone(w, gate, step):
    w.configure(publish="manual")
    issue = work(w)
    shutil.rmtree(workspace(w, issue))
    shutil.rmtree(w.paths.state / "authorship")
    clone_again(w, issue)
    w.configure(publish="manual", **gate)
    w.say(issue, "/publish")

    assert "no longer exists" in w.answers(issue)[-1]
    assert len(w.events(issue, e.CandidateLost)) == 1
    assert [one.step for one in w.events(issue, e.StepFailed)] == [step]
    assert [one.stage for one in w.events(issue, e.CommandEnded)] == ["verify"] * ("verify" in gate)


def test_a_refusal_that_only_speaks_of_a_loss_loses_no_commit(w):
    w.configure(publish="manual")
    issue = work(w)
    hook = w.repo.path / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho 'The key was lost with the old clone.'\nexit 1\n")
    hook.chmod(0o755)
    w.say(issue, "/publish")
    assert "The key was lost" in w.answers(issue)[-1]
    assert "no longer exists" not in w.answers(issue)[-1]

    hook.unlink()
    w.say(issue, "/publish")
    assert tip(w) == w.events(issue, e.CandidateHeld)[0].head


def test_a_clone_that_is_replaced_during_a_run_loses_none_of_its_files(w):
    issue = work(w, hold="tool")
    clone_again(w, issue)
    w.release()

    assert w.pushed(BRANCH) == ["README.md", "greeting.txt"]


def test_a_missing_clone_is_told_in_words_before_any_agent_runs(w):
    issue, _ = w.build()
    w.clone.rename(w.clone.with_name("moved"))
    w.say(issue, "More.")

    assert "mend its path in the config" in w.replies(issue)[-1]
    assert len(w.agent.calls()) == 1


class PowerCut(BaseException):
    pass


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_a_checkout_that_was_cut_short_is_made_again(make_world, by_an_earlier_release):
    w = make_world(files={"a.txt": "a\n", "z.txt": "z\n"}).start()
    run, cuts = Git._run, []

    def cut_short(git, args, stdin):
        done = run(git, args, stdin)
        if args[:2] == ("worktree", "add") and not cuts:
            cuts.append(Path(args[-2]))
            (cuts[0] / "z.txt").unlink()
            (w.clone / ".git/worktrees/issue-1/index").rename(w.clone / ".git/worktrees/issue-1/index.lock")
            shutil.rmtree(w.paths.state / "authorship" if by_an_earlier_release else w.root / "none", True)
            raise PowerCut
        return done

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Git, "_run", cut_short)
        work(w)

    assert cuts
    assert w.pushed(BRANCH) == ["a.txt", "greeting.txt", "z.txt"]
    assert not saved(w)


def test_a_lock_that_a_live_git_holds_is_left_alone_and_told_in_words(w, monkeypatch):
    monkeypatch.setattr(site, "LOCK_PAUSES", (0,))
    issue, _ = w.build()
    path = workspace(w, issue)
    (path / "README.md").write_text("Mine.\n")
    env = w.env | {"GIT_EDITOR": "read line; echo Mine >"}
    with subprocess.Popen(["git", "commit", "-qa"], cwd=path, env=env, stdin=subprocess.PIPE) as editing:
        wait_for((w.clone / ".git/worktrees/issue-1/index.lock").exists)
        w.say(issue, "More.")

    assert editing.returncode == 0
    assert "A git command is still running" in w.replies(issue)[-1]
    assert len(w.agent.calls()) == 1


def rename(w, old, new):
    w.git("branch", "-m", old, new, cwd=w.repo.path)
    w.repo.default_branch = new if w.repo.default_branch == old else w.repo.default_branch


def test_a_default_branch_that_is_renamed_during_a_run_is_followed_with_its_own_settings(make_world):
    w = make_world(default_branch="master", files={".order_taker.json": '{"verify": "echo checked"}'}).start()
    issue = work(w, hold="tool")
    rename(w, "master", "main")
    w.release()
    w.agent.on(shell=commit("more.txt"))
    w.say(issue, "More.")

    assert (w.repo.pulls[0].base, len(w.agent.calls())) == ("main", 2)
    assert [ended.output for ended in w.events(issue, e.CommandEnded)] == ["checked", "checked"]


def test_a_configured_base_that_is_renamed_waits_for_the_config(w):
    w.github.push(w.repo, "develop", {"develop.txt": "x\n"})
    w.configure(base_branch="develop")
    issue = work(w, verdict={"status": "needs_input"})
    rename(w, "develop", "next")
    w.say(issue, "Casual.")
    assert "base_branch" in w.replies(issue)[-1]
    assert len(w.agent.calls()) == 1

    w.configure(base_branch="main")
    w.say(issue, "Again.")
    assert not w.repo.pulls

    w.configure(base_branch="next")
    w.say(issue, "Again.")
    assert w.repo.pulls[0].base == "next"


def test_a_submodule_that_git_made_survives_a_new_clone_with_its_edits(w):
    add_library(w)
    issue = w.open(GO)
    shell(w, "git submodule -q absorbgitdirs; echo mine > lib/lib.txt", workspace(w, issue))
    clone_again(w, issue)
    w.agent.on(shell=commit(), times=1)
    w.say(issue, "More.")

    assert "greeting.txt" in w.pushed(BRANCH)
    assert (workspace(w, issue) / "lib/lib.txt").read_text() == "mine\n"
