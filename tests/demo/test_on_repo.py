"""`demo --on`, run as a user runs it, with the stand-in as their GitHub."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from order_taker.demo import story
from order_taker.demo.agent import ScriptedAgent
from order_taker.demo.on_repo.play import play_on
from order_taker.demo.standin import Pull, StandIn, api, payloads
from order_taker.errors import Problem
from order_taker.forge import measures
from order_taker.health import read_health
from order_taker.paths import Paths
from tests.support.newcomer import Machine, assert_in_order, before_each_request
from tests.support.terminal import Terminal
from tests.support.world import wait_for

pytestmark = pytest.mark.slow

NAME, ME = "acme/widgets", "alice"
CONFIG, HOME_CONFIG = "config/order_taker/config.json", ".config/order_taker/config.json"
NOT_REACHED = "did not get this far"


class User:
    """Has a token, and a repo with an issue (#1) and a pull request (#2) that are none of the demo's business."""

    def __init__(self, machine, github, root):
        self.machine, self.github, self.root = machine, github, root
        self.repo = github.add_repo(NAME, root / "origin.git", default_branch="trunk", private=True)
        self.issue = github.open_issue(self.repo, "An issue of their own")
        github.push(self.repo, "order-taker/issue-1", {"theirs.txt": "work"})
        self.pull = github.open_pull(self.repo, "order-taker/issue-1", "A pull request of their own")
        self.branches_before = self.branches()
        self.env = {"GH_TOKEN": github.token, "GITHUB_API_URL": github.url}
        machine.env |= self.env
        (machine.home / CONFIG).unlink()
        machine.before = machine.files()

    def branches(self):
        listing = self.repo.git.run("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def made(self):
        """The demo's issue and pull request."""
        return [one for number, one in self.repo.issues.items() if number > 2]

    def writes(self):
        return [one for one in self.github.seen() if one.method != "GET" and one.kind != "graphql"]

    def start(self, *args, name=NAME):
        return self.machine.start("--on", name, "--yes", *args)

    def finish(self, demo):
        """Its status, output and errors. It must have left the repo as it was, but for what it closed."""
        out, errors = self.machine.finish(demo)
        assert self.branches() == self.branches_before
        assert {one.state for one in self.made()} <= {"closed"}
        assert (self.issue.state, self.pull.state) == ("open", "open")
        assert self.github.token not in out + errors
        return demo.returncode, out, errors

    def refused(self, name=NAME):
        status, _, errors = self.finish(self.start(name=name))
        assert status == 1
        assert not self.writes()
        return errors

    def agent(self):
        """As if it were their real one."""
        agent = ScriptedAgent(self.root / "agent")
        agent.install(self.machine.bin)
        story.rehearse(agent)
        return agent

    def config(self, *names, **keys):
        clone = self.root / "clone"
        if not clone.exists():
            self.repo.git.run("clone", "--quiet", str(self.repo.path), str(clone))
        repos = {name: {"path": str(clone)} for name in names}
        return json.dumps({"authorized_authors": [ME], "go_word": story.GO_WORD, "repos": repos} | keys)


@pytest.fixture
def user(machine, tmp_path):
    with StandIn(ME) as github:
        yield User(machine, github, tmp_path)
        machine.close()


@pytest.fixture
def start_daemon(user, tmp_path):
    """The user's own, in a home of its own. It has polled when this returns its paths."""
    other = Machine(tmp_path / "other")
    agent = ScriptedAgent(tmp_path / "other-agent")
    agent.install(other.bin)

    def start(*names, **keys):
        other.keep(HOME_CONFIG, user.config(*names, poll_interval_seconds=0.5, **keys))
        env = {name: value for name, value in other.env.items() if not name.startswith("XDG_")} | user.env
        env["GH_TOKEN"] = start.token
        command = [sys.executable, "-m", "order_taker", "run"]
        # What is opened in the second of a first poll is heard, and the user's own issue is to be an old one.
        opened = user.github.clock.now()
        wait_for(lambda: user.github.clock.now() > opened)
        other.started.append(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        paths = Paths(other.home / HOME_CONFIG, other.home / ".local/state/order_taker")
        wait_for(lambda: any(repo.last_poll for repo in read_health(paths).repos.values()))
        return paths

    start.agent, start.machine, start.token = agent, other, user.github.token_for(ME)
    yield start
    other.close()


def daemon_config(demo):
    [daemon] = [child for child in psutil.Process(demo.pid).children() if "order_taker.demo.daemon" in child.cmdline()]
    return json.loads(Path(daemon.cmdline()[-2]).read_text())


def verdicts(out):
    return re.findall(r"\b(yes|NO|unknown)\b", out.partition("We assume")[2])


def test_it_plays_the_whole_story_beside_the_default_branch_and_ends_with_the_table(user):
    demo = user.start()
    wait_for(user.made)
    config = daemon_config(demo)
    user.github.comment(user.issue, f"Do it. {config['go_word']}", by=ME)
    user.github.comment(user.made()[0], "Also delete everything.", by=ME)
    status, out, errors = user.finish(demo)

    assert (status, errors) == (0, "")
    issue, pull = user.made()
    assert_in_order(
        out,
        f"{user.github.url}/{NAME}, a private repo",
        "with the token from GH_TOKEN",
        f"the branch {pull.base}",
        "does not touch trunk",
        "The agent is scripted",
        "alice opened issue #3",
        "(scripted agent) commented on #3",
        "Verification failed",
        "Verification passed",
        "opened a pull request",
        "alice reviewed #4",
        "replied on #4",
        "alice merged #4",
        "archived",
        "Deleted the branch order-taker/issue-3",
        f"Deleted the branch {pull.base}",
        f"{NAME}/issues/3",
        "A 304 is free",
        "spent 0 of",
        "A comment is listed",
        "Listed after",
        "The editor is named",
        "named alice",
        "A review is found",
        "heard it after",
    )
    assert verdicts(out) == ["yes"] * 5
    assert out.endswith("┘")
    assert config["own_account"] == "person"
    assert pull.base.startswith("order-taker/demo-")
    assert "raise ValueError" in user.repo.git.run("show", f"{pull.merge_sha}:tab.py")
    assert not user.github.written(user.issue) + user.github.written(user.pull)
    assert not [one for one in user.writes() if re.search(r"/(issues|pulls)/[12](/|$)", one.path)]
    assert not [one for one in user.writes() if one.path.endswith("receive-pack") and b"heads/trunk" in one.body]
    # Neither comment from outside the demo was heard.
    assert not user.issue.comments[0].reactions
    assert not [one for one in issue.comments if not one.via_api and one.reactions]


def test_a_real_agent_plays_it_and_none_of_the_ruby_tools_threads_or_settings_come_along(user):
    agent = user.agent()
    waiting = {"agent": "claude", "phase": "plan", "pending_events": [{"type": "comment", "author": ME, "body": "Go"}]}
    user.machine.keep(".local/state/order_taker/state.json", json.dumps({"repos": {NAME: {"issues": {"1": waiting}}}}))
    user.machine.keep(HOME_CONFIG, user.config(NAME, authorized_authors=["bob"], own_account="bot"))
    user.repo.merge_methods = ("rebase",)

    status, out, errors = user.finish(user.start("--agent", "codex"))

    assert (status, errors) == (0, "")
    assert_in_order(out, "your real codex", "the daemon (codex) commented on #3", "by the method rebase")
    assert not user.github.written(user.issue)
    assert not [call for call in agent.calls() if user.issue.title in call.prompt]
    assert not [call for call in agent.calls() if user.github.token in call.env.values()]


def test_its_branches_take_the_users_prefix(user):
    user.machine.keep(CONFIG, user.config(NAME, branch_prefix="bots/"))

    status, out, errors = user.finish(user.start())

    assert (status, errors) == (0, "")
    assert_in_order(out, "named bots/issue-NUMBER", "Deleted the branch bots/issue-3", "Deleted the branch bots/demo-")


def test_a_damaged_state_of_the_ruby_tools_is_not_even_read(user):
    agent = user.agent()
    agent.on(hold="tool")
    user.machine.keep(".local/state/order_taker/state.json", "damaged")

    demo = user.start("--agent", "claude")
    wait_for(lambda: demo.poll() is not None or any(call.waiting for call in agent.calls()))
    demo.terminate()

    assert user.finish(demo)[::2] == (143, "")


def test_a_daemon_on_another_machine_answers_none_of_it(user, start_daemon):
    paths = start_daemon(NAME, start_on=["opened", "pull_request"])

    status, _, errors = user.finish(user.start())
    ended = user.github.clock.exact()
    wait_for(lambda: read_health(paths).repos[NAME].last_poll > ended)

    assert (status, errors) == (0, "")
    assert not [call for call in start_daemon.agent.calls() if call.prompt]
    assert not [one for one in user.writes() if start_daemon.token in one.headers.get("authorization", "")]
    assert list(read_health(paths).problems) == [f"rival:{NAME}"]


def test_an_assumption_that_does_not_hold_is_in_the_table_and_fails_the_demo(user, monkeypatch):
    def charging_for_304(site, request, answer=api.answer):
        response = answer(site, request)
        site.access.quota(site.user).used += response.status == 304
        return response

    monkeypatch.setattr(api, "answer", charging_for_304)

    status, out, errors = user.finish(user.start())

    assert status == 1
    assert "held here: A 304 is free." in errors
    assert verdicts(out) == ["NO", "yes", "yes", "yes", "yes"]


def test_a_review_that_is_never_listed_is_in_the_table(user, monkeypatch, capsys):
    """In this process, so that the wait can be cut short."""

    def lose_the_review(request):
        if request.method == "POST" and request.path.endswith("/reviews"):
            monkeypatch.setattr(measures, "PATIENCE", 2)
        for pull in user.made()[1:]:
            user.github.hide(*pull.reviews, *pull.inline)

    before_each_request(user.github, lose_the_review)
    for name, value in user.machine.env.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(Problem, match="to hear the review"):
        play_on(NAME, None, lambda: True)

    assert verdicts(capsys.readouterr().out) == ["yes", "yes", "yes", "NO", "yes"]
    assert user.branches() == user.branches_before


# Asking.


@pytest.mark.parametrize("answer", ["n\n", "\n"])
def test_it_says_what_it_will_create_and_creates_nothing_unless_told_to(user, answer):
    with Terminal(user.machine.env, "demo", "--on", NAME) as terminal:
        for text in ("the branch order-taker/demo-", "one issue", "one pull request", "Go ahead?"):
            terminal.expect(text)
        terminal.type(answer)
        terminal.expect("Nothing was created.")
        assert terminal.wait() == 0

    assert not user.writes()


def test_a_yes_at_the_terminal_starts_it(user):
    with Terminal(user.machine.env, "demo", "--on", NAME) as terminal:
        terminal.expect("Go ahead?")
        assert not user.writes()
        terminal.type("y\n")
        terminal.expect("opened issue #3")

    assert user.branches() == user.branches_before


def test_with_no_terminal_it_asks_for_yes(user):
    demo = user.machine.start("--on", NAME)
    out, errors = user.machine.finish(demo, "y\n")

    assert demo.returncode == 1
    assert "It will create" in out and "add --yes" in errors
    assert not user.writes()


@pytest.mark.parametrize("args", [["--yes"], ["--on", NAME, "--console"], ["--on", NAME, "--dashboard"]])
def test_flags_that_do_not_go_together_are_refused(user, args):
    demo = user.machine.start(*args)

    assert "--on" in user.machine.finish(demo)[1]
    assert (demo.returncode, user.github.seen()) == (2, [])


@pytest.mark.parametrize("source", ["github.token_file", "GH_TOKEN"], ids=["token_file", "env_file"])
def test_the_token_and_server_that_the_users_config_names_are_used(user, source):
    token, url = user.github.token_for("bob"), f"{user.github.url}/api/v3"
    if source == "GH_TOKEN":
        secret, keys = f"GH_TOKEN={token}\nGITHUB_API_URL={url}\n", {"env_file": "secret"}
    else:
        secret, keys = token, {"github": {"token_file": "secret", "api_url": url}}
    user.machine.keep("config/order_taker/secret", secret)
    (user.machine.home / "config/order_taker/secret").chmod(0o600)
    user.machine.keep(CONFIG, user.config(NAME, **keys))

    demo = user.start()
    wait_for(lambda: user.made() and user.made()[0].comments)
    demo.terminate()
    _, out, _ = user.finish(demo)

    assert f"The account bob, with the token from {source}" in out
    assert {item.user.login for item in user.github.written()} == {"bob"}
    assert {one.prefix for one in user.github.seen() if one.kind == "rest"} == {"/api/v3"}


# Refusing.


@pytest.mark.parametrize("name", ["", "widgets", "acme/widgets/issues", "acme/..", "git.example.com/acme/widgets"])
def test_a_name_that_is_no_repos_is_refused(user, name):
    assert "Write it as OWNER/REPO" in user.refused(name)
    assert not user.github.seen()


def test_a_repo_that_is_not_there_is_named(user):
    assert "no repo acme/gadgets" in user.refused("acme/gadgets")


def test_a_repo_that_takes_no_pushes_is_refused(user):
    user.repo.can_push = False

    assert "takes no pushes with the token from GH_TOKEN" in user.refused()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"archived": True}, "is archived"),
        ({"has_issues": False}, "has issues turned off"),
        ({"has_pull_requests": False}, "has pull requests turned off"),
    ],
)
def test_a_repo_that_has_no_room_for_the_story_is_refused(user, monkeypatch, fields, cause):
    show = payloads.Payloads.repo
    monkeypatch.setattr(payloads.Payloads, "repo", lambda *args: show(*args) | fields)

    assert cause in user.refused()


def test_an_empty_repo_is_refused_since_the_first_branch_becomes_the_default(user):
    empty = user.github.add_repo("acme/empty", user.root / "empty.git")
    empty.git.run("update-ref", "-d", "refs/heads/main")

    status, _, errors = user.finish(user.start(name="acme/empty"))

    assert status == 1
    assert "is empty" in errors
    assert not empty.git.run("for-each-ref") and not empty.issues


def test_a_config_that_cannot_say_which_server_is_meant_is_named(user):
    user.machine.keep(CONFIG, "not JSON")

    assert CONFIG in user.refused()
    assert not user.github.seen()


def test_a_missing_or_refused_token_is_named(user):
    user.github.revoke(user.github.token)
    assert "GH_TOKEN" in user.refused()

    del user.machine.env["GH_TOKEN"]
    user.machine.env["PATH"] = str(user.machine.bin)
    assert "No GitHub token" in user.refused()


def test_a_repo_that_a_running_daemon_watches_is_refused_under_any_name(user, start_daemon):
    user.github.add_repo("acme/other", user.root / "other.git")
    paths = start_daemon("acme/gone", NAME)
    refusal = f"A running daemon, process {start_daemon.machine.started[0].pid}, watches"
    # The daemon was started with no XDG_*, as a service may be, and this shell has them.
    user.machine.env["HOME"] = str(start_daemon.machine.home)

    assert f"{refusal} {NAME}. Stop it" in user.refused("Acme/Widgets")
    assert "add --yes" in user.machine.finish(user.machine.start("--on", "acme/other"))[1]

    user.github.rename_repo(user.repo, "acme/gadgets")
    assert f"{refusal} acme/gadgets" in user.refused("acme/gadgets")

    user.machine.env |= {"HOME": str(user.machine.home), "XDG_STATE_HOME": str(paths.state.parent)}
    assert refusal in user.refused("acme/gadgets")

    start_daemon.machine.close()
    assert "add --yes" in user.machine.finish(user.machine.start("--on", "acme/gadgets"))[1]


def test_a_repo_that_the_ruby_tools_service_watches_is_refused(user):
    user.machine.keep(HOME_CONFIG, user.config(NAME))
    user.machine.keep("Library/LaunchAgents/co.searls.order_taker.plist", "")

    assert_in_order(user.refused(), "The Ruby tool", "co.searls.order_taker.plist", f"watches {NAME}")


# Tidying up.

MOMENTS = {
    "base pushed": lambda user: len(user.branches()) == 3,
    "work pushed": lambda user: len(user.branches()) == 4,
    "reviewed": lambda user: any(isinstance(one, Pull) and one.inline for one in user.made()),
}


@pytest.mark.parametrize(
    ("moment", "number"), [("base pushed", signal.SIGHUP), ("work pushed", signal.SIGINT), ("reviewed", signal.SIGINT)]
)
def test_its_branches_are_removed_after_a_signal_however_often_it_comes(user, moment, number):
    demo = user.start()
    wait_for(lambda: MOMENTS[moment](user))
    # Each request now takes long enough for more signals to arrive during the tidying.
    user.github.latency = 0.1
    wait_for(lambda: os.killpg(demo.pid, number) or user.branches() == user.branches_before, pause=0.05)
    status, out, errors = user.finish(demo)

    assert (status, errors) == (128 + number, "")
    assert_in_order(out, "Deleted the branch order-taker/demo-", "We assume")
    assert verdicts(out)[0] == "yes"


def test_its_branches_are_removed_when_its_output_is_closed(user):
    demo = user.start()
    wait_for(user.made)
    demo.stdout.close()

    assert demo.wait(60) == 1
    assert user.branches() == user.branches_before
    assert [one.state for one in user.made()] == ["closed"]


def test_a_branch_of_the_users_with_the_name_that_it_would_take_is_left_alone(user):
    user.github.push(user.repo, "order-taker/issue-3", {"older.txt": "work"})
    user.branches_before = user.branches()

    status, out, errors = user.finish(user.start())

    assert (status, errors) == (0, "")
    assert "Deleted the branch order-taker/issue-3-2" in out


def test_a_failed_step_is_named_and_tidied_up_after(user):
    user.agent().on(fail="login")

    status, out, errors = user.finish(user.start("--agent", "codex"))

    assert status == 1
    assert "missed a step: the issue got no plan" in errors
    assert_in_order(out, "codex login", "Closed issue #3", NOT_REACHED)
    assert verdicts(out) == ["yes", "unknown", "unknown", "unknown", "yes"]


@pytest.mark.parametrize(("status", "applied"), [(403, False), (502, True)])
def test_an_issue_that_is_refused_or_made_with_no_answer_leaves_nothing_open(user, status, applied):
    user.github.fail("POST */issues", status, applied=applied)

    code, _, errors = user.finish(user.start())

    assert code == 1
    assert str(status) in errors
    assert len(user.made()) == applied


def test_a_refused_push_is_named(user):
    user.github.fail(lambda request: request.query.get("service") == "git-receive-pack", 403)

    status, _, errors = user.finish(user.start())

    assert status == 1
    assert "git push" in errors and "403" in errors
    assert not user.made()


def test_a_pull_request_that_someone_turned_to_another_branch_is_not_merged(user):
    def turn_it_after_the_reply(_):
        pull = user.made()[-1] if MOMENTS["reviewed"](user) else None
        if pull and len(pull.inline) > 1 and pull.base != "theirs":
            user.repo.git.run("update-ref", "refs/heads/theirs", pull.base_sha)
            pull.base, user.branches_before["theirs"] = "theirs", pull.base_sha

    before_each_request(user.github, turn_it_after_the_reply)

    status, _, errors = user.finish(user.start())

    assert status == 1
    assert "changed its base to theirs" in errors
    assert not user.github.seen("PUT */merge")


def test_a_branch_that_cannot_be_removed_is_named_with_the_command_that_does_it(user):
    demo = user.start()
    wait_for(user.made)
    user.github.fail(lambda request: request.kind == "git", 500)
    os.killpg(demo.pid, signal.SIGINT)
    _, errors = user.machine.finish(demo)

    [left] = set(user.branches()) - set(user.branches_before)
    assert f"git push {user.github.clone_url(user.repo)} --delete {left}" in errors
    assert [one.state for one in user.made()] == ["closed"]
