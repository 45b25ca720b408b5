"""Each failure is posted with its cause and the next step, and a reply tries again."""

import json

import psutil
import pytest

from tests.support.world import GO, commit


def is_running(pid):
    """In a container nothing may reap an orphan."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def everything_told(call):
    return "\n".join([*call.earlier_prompts, call.prompt])


@pytest.mark.parametrize(
    ("agent", "behaviour", "cause"),
    [
        ("codex", {"exit": 3, "stderr": "out of cheese"}, "out of cheese"),
        ("claude", {"fail": "api-error"}, "API Error"),
    ],
)
def test_a_failed_run_names_its_cause_and_the_retry_knows_what_was_asked(w, agent, behaviour, cause):
    w.agent.on(times=1, **behaviour)
    issue = w.open(f"Please add a greeting. #{agent}")
    [failure] = w.replies(issue)
    assert cause in failure
    assert "reply" in failure.lower()

    w.say(issue, "Try again.")

    _, retry = w.agent.calls()
    assert "Please add a greeting." in everything_told(retry)
    assert retry.token in w.replies(issue)[-1]


def test_an_agent_that_is_not_installed_is_named_and_another_can_be_chosen(w):
    (w.bin / "codex").unlink()
    issue = w.open("Please add a greeting. #codex")
    assert "codex" in w.replies(issue)[-1]
    assert "no session" in w.run("resume", "widgets#1").stderr

    w.say(issue, "Use #claude then.")

    [call] = w.agent.calls()
    assert "Please add a greeting." in call.prompt
    assert call.token in w.replies(issue)[-1]


def test_a_timeout_ends_the_whole_process_tree_and_keeps_the_work(w):
    w.configure(run_timeout_seconds=2)
    pid = w.root / "pid"
    w.agent.on(shell=f"echo x > begun.txt; sleep 600 >/dev/null 2>&1 & echo $! > {pid}", hold="tool", times=1)
    issue = w.open(GO)

    [failure] = w.until(lambda: w.answers(issue))
    assert "run_timeout_seconds" in failure
    assert not is_running(w.agent.calls()[0].pid)
    assert not is_running(int(pid.read_text()))
    [result] = w.paths.runs.glob("[0-9]*/*/run.json")
    assert json.loads(result.read_text())["timed_out"]

    w.configure(run_timeout_seconds=3600)
    w.agent.on(shell=commit())
    w.say(issue, "Carry on.")
    assert "begun.txt" in w.pushed("order-taker/issue-1")


def test_a_fetch_and_then_a_push_that_fail_are_posted_and_a_reply_retries_each(w):
    w.git("remote", "set-url", "origin", str(w.root / "nowhere"))
    w.agent.on(shell=commit(), times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    assert "nowhere" in w.replies(issue)[-1]
    assert not w.agent.calls()

    w.origin_over_http()
    w.agent.forget()
    w.agent.on(shell=commit(), hold="tool", times=1)
    w.say(issue, "Mended.")
    w.repo.can_push = False
    w.release()
    [call] = w.agent.calls()
    assert "Please add a greeting." in call.prompt
    assert "Write access" in w.replies(issue)[-1]
    assert "reply" in w.replies(issue)[-1].lower()

    w.repo.can_push = True
    w.say(issue, "Mended too.")
    [pull] = w.github.pulls_for(issue)
    assert "greeting.txt" in w.pushed(pull.head)


def test_a_missing_verdict_is_asked_for_once_and_then_nothing_is_published(w):
    w.agent.on(prose=True, reply="I did it all.")
    w.agent.on(prose=True, reply="I did it all, and at length.", shell=commit(), times=1)

    issue = w.open(GO)

    assert len(w.agent.calls()) == 2
    [reply] = w.replies(issue)
    assert "I did it all, and at length." in reply
    assert not w.repo.git.tip("order-taker/issue-1")


def test_a_pruned_transcript_starts_a_seeded_session_that_carries_on_the_work(w):
    issue, pull = w.build()
    w.agent.forget_sessions()
    w.skip(34 * 86_400)
    w.agent.on("Add a fix", shell=commit("fix.txt"))

    w.say(pull, "Add a fix.")

    first, refused, seeded = w.agent.calls()
    notice, reply = w.replies(pull)
    assert refused.refused
    assert "new session" in notice
    assert seeded.token in reply
    assert (seeded.resumed, seeded.cwd) == (False, first.cwd)
    assert all(text in seeded.prompt for text in ("Please add a greeting.", first.token, "+hello"))
    assert seeded.prompt.count("Add a fix.") == 1
    assert w.thread(issue).session.id == seeded.session_id
    assert "fix.txt" in w.pushed(pull.head)
