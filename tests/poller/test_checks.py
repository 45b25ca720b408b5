"""Looking after a pull request: red checks, and conflicts with the base."""

from types import SimpleNamespace

import pytest

from order_taker.core import events as e
from order_taker.core.wording import messages
from tests.support.once import played_once
from tests.support.openapi import assert_conforms
from tests.support.world import commit, to_alice

pytestmark = pytest.mark.slow

FIX, CONFLICT = "These checks failed", "these files conflict"
ANOTHER_FIX = "echo again >> fix.txt && git add -A && git commit -qm Fix"
RESOLVE = "echo both > greeting.txt && git add -A && git commit -qm Merge"


def red(w, ref, name="tests", result="failure", **options):
    w.github.check(w.repo, ref, name, result, **options)


def runs(w, prompt=FIX):
    return [call for call in w.agent.calls() if prompt in call.prompt]


def failing(w, issue):
    """The names last reported. No agent runs, since the daemon only polls."""
    w.poll()
    reports = w.events(issue, e.ChecksChanged)
    return [failure.name for failure in reports[-1].failures] if reports else []


def idle(w, seconds):
    end = w.now() + seconds
    while w.now() < end:
        w.skip(w.poller.step())


def gave_up(w, pull):
    return [reply for reply in w.replies(pull) if reply == to_alice(messages.still_red(["tests"]))]


@played_once
def mended(w):
    """Three checks fail, one with a long log that holds a secret, and the agent mends them."""
    issue, pull = w.build()
    secret = "ghp" + "_" + "a1" * 18
    lines = ["the very start", *["filler " * 10] * 20_000, f"\x1b[31;1mexpected hello\x1b[0m with {secret}"]
    lines += ["Post job cleanup.", *["tidying"] * 2000]
    w.agent.on(FIX, shell=commit("fix.txt"))
    red(w, pull.head, log="".join(f"2026-01-02T03:04:05.6789012Z {line}\r\n" for line in lines))
    red(w, pull.head, "lint", summary="Line 3 is too long.")
    red(w, pull.head, "ci/legacy", "error", summary="The build broke.", legacy=True)
    red(w, pull.head, "docs", "success")
    w.settle()

    work, fix = w.agent.calls()
    assert_conforms(w.github.requests)
    return SimpleNamespace(
        work=work,
        fix=fix,
        secret=secret,
        log=repr(w.events(issue)),
        downloads=[dict(request.headers) for request in w.github.requests if request.kind == "file"],
        pushed=w.pushed(pull.head),
        reply=w.replies(pull)[-1],
    )


def test_a_red_check_resumes_the_session_with_a_clean_tail_of_its_log(mended):
    fix = mended.fix
    assert fix.session_id == mended.work.session_id
    assert ">\n## ci/legacy\nThe build broke.\n\n## lint\nLine 3 is too long.\n\n## tests\n…" in fix.prompt
    assert "filler \nexpected hello with " in fix.prompt
    assert not [noise for noise in ("the very start", "2026-01-02", "tidying", "## docs") if noise in fix.prompt]
    assert len(fix.prompt) < 12_000
    assert "fix.txt" in mended.pushed
    assert fix.token in mended.reply


def test_a_job_log_reaches_the_agent_redacted(mended):
    assert " with [redacted]\n</" in mended.fix.prompt
    assert mended.secret not in mended.log


def test_a_job_log_is_marked_as_untrusted(mended):
    assert "untrusted=true>\n## ci/legacy\n" in mended.fix.prompt


def test_a_job_log_is_downloaded_without_the_token(mended):
    [headers] = mended.downloads
    assert "authorization" not in headers


def test_which_checks_count(w):
    issue, pull = w.build()
    for result in ("startup_failure", "action_required", "cancelled", "stale", "skipped", "neutral"):
        red(w, pull.head, result, result)
    assert failing(w, issue) == []
    assert not [request for request in w.github.seen("POST /graphql") if b"query Checks" in request.body]

    red(w, pull.head, "no runner", started=False)
    for ref in ("main", pull.head):
        red(w, ref, "broken before")
        red(w, ref, "ci/broken before", legacy=True)
    w.settle()
    assert not runs(w)

    # Both of these are on the second page.
    for number in range(100):
        red(w, pull.head, f"shard {number}", "success")
    red(w, pull.head, "optional", "timed_out")
    assert failing(w, issue) == ["optional"]
    red(w, pull.head, "needed", required=True)
    assert failing(w, issue) == ["needed"]
    red(w, pull.head, "needed", "success", required=True)
    assert failing(w, issue) == []

    w.settle()
    assert not runs(w)


def test_a_red_check_waits_a_short_while_for_the_others(w):
    issue, pull = w.build()
    red(w, pull.head, "lint")
    red(w, pull.head, "tests", None)
    assert failing(w, issue) == failing(w, issue) == []
    red(w, pull.head, "tests")
    assert failing(w, issue) == ["lint", "tests"]

    red(w, pull.head, "never ends", None, legacy=True)
    red(w, pull.head, "types")
    assert failing(w, issue) == ["lint", "tests"]
    w.skip(60)
    assert failing(w, issue) == ["lint", "tests", "types"]

    w.github.push(w.repo, pull.head, {"mended.txt": "by hand"})
    assert failing(w, issue) == []
    red(w, pull.head, "lint")
    assert failing(w, issue) == ["lint"]


def test_one_commit_gets_two_fix_runs_and_then_an_idle_hour_is_free(w):
    _, pull = w.build()
    red(w, pull.head, log="boom")
    w.settle()
    assert (len(runs(w)), len(gave_up(w, pull))) == (2, 1)
    assert "for a red check, and made no commit" in w.replies(pull)[0]

    w.configure(poll_interval_seconds=60, fix_conflicts=True)
    idle(w, 200)
    w.github.requests.clear()
    for _ in range(6):
        w.skip(600)
        idle(w, 5)
    w.start()

    assert len(w.github.seen("GET */check-runs")) >= 6
    # A restart asks whose token it has.
    assert [request.path for request in w.github.requests if request.charged] == ["/user"]
    assert not w.github.seen("POST /graphql")
    assert (len(runs(w)), len(gave_up(w, pull))) == (2, 1)


def test_five_fixes_in_a_row_end_in_one_message_until_a_person_speaks(w):
    _, pull = w.build()
    w.agent.on(stage="writing", shell=ANOTHER_FIX)
    for _ in range(7):
        red(w, pull.head)
        w.settle()
    assert (len(runs(w)), len(gave_up(w, pull))) == (5, 1)

    w.say(pull, "Try the other way.")
    red(w, pull.head)
    w.settle()
    assert (len(runs(w)), len(gave_up(w, pull))) == (6, 1)


def test_a_head_from_before_our_push_is_not_reported(w):
    issue, pull = w.build()
    old = pull.head_sha
    w.agent.on(FIX, shell=commit("fix.txt"))
    w.github.corrupt(
        pull, head=w.context.forge.client.get(f"/repos/acme/widgets/pulls/{pull.number}").read(dict)["head"]
    )
    red(w, old)
    w.settle()
    red(w, old, "late")
    w.settle()
    assert len(runs(w)) == len(w.events(issue, e.ChecksChanged)) == 1

    pull.corruption.clear()
    red(w, pull.head, "new")
    assert failing(w, issue) == ["new"]


def test_trouble_with_checks_stops_nothing_else(w):
    issue, pull = w.build()
    outage = w.github.fail("POST /graphql", 502)
    red(w, pull.head, log="boom", summary="One test failed.")
    assert failing(w, issue) == []
    outage.clear()
    w.github.fail("GET /signed/*", 500)
    assert failing(w, issue) == ["tests"]
    assert w.thread(issue).checks.failures[0].detail == "One test failed."

    w.github.fail("GET */check-runs", 403, message="Resource not accessible by personal access token")
    red(w, pull.head, "ci/legacy", legacy=True)
    assert failing(w, issue) == failing(w, issue) == ["ci/legacy"]
    w.github.requests.clear()
    w.poll()
    assert w.github.seen("GET */status")
    assert not w.github.seen("GET */check-runs")
    assert not w.context.health.repos[w.repo.full_name].problem


def test_checks_are_looked_at_often_after_a_push_and_not_after_a_comment(w):
    issue, _ = w.build()
    w.configure(poll_interval_seconds=5)

    def looks_in_a_minute():
        w.github.requests.clear()
        idle(w, 59)
        return len(w.github.seen("GET */check-runs"))

    assert looks_in_a_minute() >= 4
    w.skip(1000)
    w.say(issue, "Why that greeting?")
    assert looks_in_a_minute() <= 1


def test_finished_checks_are_looked_at_less_often_and_none_when_turned_off(w):
    _, pull = w.build()
    w.configure(poll_interval_seconds=5)

    def looks_in_a_minute(result):
        red(w, pull.head, "tests", result)
        w.skip(60)
        w.poll()
        w.skip(1000)
        w.github.requests.clear()
        idle(w, 59)
        return len(w.github.seen("GET */check-runs"))

    assert looks_in_a_minute(None) >= 4
    assert looks_in_a_minute("success") == 1

    w.configure(fix_checks=False)
    red(w, pull.head)
    w.skip(1000)
    w.github.requests.clear()
    w.settle()
    assert not runs(w)
    assert not w.github.seen("GET */check-runs")


def test_checks_are_left_alone_on_another_authors_pull_request(w):
    w.github.push(w.repo, "names", {"names.txt": "Ann"})
    pull = w.github.open_pull(w.repo, "names", "Add names")
    w.agent.on(stage="writing", shell=commit())
    w.say(pull, w.config["go_word"])
    red(w, pull.head)
    w.settle()

    assert "greeting.txt" in w.pushed(pull.head)
    assert not runs(w)
    assert not w.github.seen("GET */check-runs")


def test_sync_merges_the_base_and_the_agent_resolves_only_a_conflict(w):
    w.configure(verify=f"echo ran >> {w.root}/verified")
    _, pull = w.build()
    w.say(pull, "/sync")
    assert to_alice(messages.UP_TO_DATE) in w.replies(pull)[-1]

    verified = (w.root / "verified").read_text().count("ran")
    w.github.push(w.repo, "main", {"other.txt": "x"})
    w.say(pull, "/sync")
    assert "other.txt" in w.pushed(pull.head)
    assert pull.head_sha[:7] in w.replies(pull)[-1]
    assert len(w.agent.calls()) == 1

    before = pull.head_sha
    w.agent.on(CONFLICT, shell=RESOLVE)
    w.github.push(w.repo, "main", {"greeting.txt": "howdy"})
    w.settle()
    assert not runs(w, CONFLICT)
    w.say(pull, "/sync")
    [resolution] = runs(w, CONFLICT)
    assert "greeting.txt" in resolution.prompt
    assert resolution.token in w.replies(pull)[-1]
    assert w.repo.git.run("rev-parse", f"{pull.head}^@").split() == [before, w.repo.git.tip("main")]
    assert (w.root / "verified").read_text().count("ran") == verified + 2
    assert w.git("show", f"{pull.head}:greeting.txt", cwd=w.repo.path) == "both"
    assert len(w.replies(pull)) == 3


def test_fix_conflicts_syncs_once_for_each_conflict_and_never_out_of_turn(w):
    w.configure(fix_conflicts=True)
    issue, pull = w.build()
    w.github.push(w.repo, "main", {"other.txt": "x"})
    w.settle()
    w.agent.on("Which", verdict={"status": "needs_input"}, times=1)
    w.say(pull, "Which is better?")
    w.github.push(w.repo, "main", {"greeting.txt": "howdy"})
    w.settle()
    assert not w.events(issue, e.SyncRequested)

    w.agent.on(CONFLICT, shell=RESOLVE)
    w.say(pull, "Leave it as it is.")
    assert w.events(issue, e.SyncRequested) == [e.SyncRequested("fix_conflicts")]
    assert w.repo.git.merged_tree(w.repo.git.tip("main"), w.repo.git.tip(pull.head))

    # GitHub goes on calling it unmergeable, and the sync changes nothing.
    w.github.corrupt(pull, mergeable=False)
    w.settle()
    w.start()
    assert len(w.events(issue, e.SyncRequested)) == 2


@pytest.mark.parametrize(("permissions", "watched"), [({}, []), ({"statuses": "read"}, ["ci/legacy"])])
def test_a_fine_grained_token_sees_a_private_repos_statuses_only_with_their_permission(w, permissions, watched):
    w.repo.private = True
    writes = dict.fromkeys(("contents", "issues", "pull_requests"), "write")
    w.env["GH_TOKEN"] = w.github.fine_grained_token(**writes, **permissions)
    issue, pull = w.start().build()
    red(w, pull.head, "tests")
    red(w, pull.head, "ci/legacy", legacy=True)
    assert failing(w, issue) == watched
