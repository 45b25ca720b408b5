"""With `setup_inputs`, `verify`'s checkout is set up once, and keeps only what `setup` made."""

import json
import shlex

import pytest

from order_taker.core import events as e
from tests.support.world import GO, commit, wait_for

pytestmark = pytest.mark.slow

INSTALL = "mkdir -p deps/empty && cp lock deps/installed && ln -s installed deps/link"
CHECK = "cmp lock deps/link && test -d deps/empty"


class Project:
    def __init__(self, make_world, **keys):
        self.w = make_world(files={"lock": "1\n", ".gitignore": "deps\n.env\n", "README.md": "Hello\n"})
        self.log = self.w.clone.parent / "hooks.log"
        self.log.touch()
        hooks = {"setup": f"{self.note('setup')}; {INSTALL}", "teardown": self.note("teardown")}
        self.w.configure(**hooks | {"setup_inputs": ["lock", "**/*.json"], "verify": CHECK} | keys)
        self.w.start()
        self.issue = None

    def note(self, word):
        return f'[ "$ORDER_TAKER_STAGE" != verify ] || echo {word} >> {shlex.quote(str(self.log))}'

    @property
    def ran(self):
        return self.log.read_text().split()

    @property
    def verdicts(self):
        return [one.status for one in self.w.events(self.issue, e.CommandEnded) if one.stage == "verify"]

    def round(self, shell, **script):
        self.w.agent.on(stage="writing", shell=shell, times=1, **script)
        if self.issue:
            self.w.say(self.issue, "More.")
        self.issue = self.issue or self.w.open(GO)


def test_it_is_set_up_beside_the_agent_again_only_for_its_inputs_and_torn_down_at_the_end(make_world):
    p = Project(make_world)
    p.round(commit("a"), hold="tool")
    wait_for(lambda: p.ran == ["setup"])
    p.w.release()
    p.w.start()
    p.round(commit("b"))
    assert p.ran == ["setup"]
    p.round(commit("lock", "2"))
    p.round(commit("deep/down/package.json"))
    p.round(commit("c"))
    p.w.configure(setup=f"{p.note('other')}; {INSTALL}")
    p.round(commit("d"))
    p.w.github.merge(*p.w.repo.pulls)
    p.w.settle()
    assert p.ran == ["setup", "teardown", "setup", "teardown", "setup", "teardown", "other", "teardown"]
    assert p.verdicts == ["succeeded"] * 6
    assert not list((p.w.paths.state / "verify").iterdir())


@pytest.mark.parametrize(
    ("look", "litter", "setups"),
    [
        ("test ! -e deps/empty/x -a ! -e top -a ! -e made", "mkdir made; touch deps/empty/x top made/x", 1),
        ("! grep -q x README.md", "echo x >> README.md", 1),
        ("! grep -q x deps/installed", "echo x >> deps/installed", 2),
        ("test -d deps/empty", "rmdir deps/empty", 2),
        ("test ! -L deps", "mv deps moved; ln -s moved deps", 2),
    ],
)
def test_nothing_of_the_workspace_or_of_an_earlier_verify_is_there(make_world, look, litter, setups):
    p = Project(make_world, verify=f"{CHECK} && test ! -e deps/agents && {look} && {{ {litter}; }}")
    p.round(f"touch deps/agents; {commit('a')}")
    p.round(commit("b"))
    assert (p.verdicts, p.ran.count("setup")) == (["succeeded"] * 2, setups)


def test_a_setup_that_fails_at_the_head_fails_verify_with_its_output(make_world):
    p = Project(make_world)
    p.w.configure(setup=f"! grep Broken lock && {INSTALL}")
    p.w.agent.on(stage="writing", shell=commit("lock", "Mended"), times=1)
    p.round(commit("lock", "Broken"))
    assert p.verdicts == ["failed", "succeeded"]
    assert "Broken\n`setup` failed." in p.w.agent.calls()[-1].prompt.replace("\n\n", "\n")


def test_a_copy_keeps_what_setup_added_until_the_user_changes_it(make_world):
    p = Project(make_world, copy_files=[".env"], verify="grep -c . .env | grep -qx 2")
    p.w.configure(setup=f"{p.note('setup')}; echo DB=1 >> .env")
    (p.w.clone / ".env").write_text("A=1\n")
    p.round(commit("a"))
    p.round(commit("b"))
    (p.w.clone / ".env").write_text("A=2\n")
    p.round(commit("c"))
    assert (p.verdicts, p.ran) == (["succeeded"] * 3, ["setup", "teardown", "setup"])


@pytest.mark.parametrize("inputs", [[], ["misspelt"]])
def test_without_inputs_that_match_every_verify_has_its_own_setup(make_world, inputs):
    p = Project(make_world)
    p.round(commit("a"))
    p.w.configure(setup_inputs=inputs)
    p.round(commit("b"))
    p.round(commit("c"))
    assert (p.verdicts, p.ran) == (["succeeded"] * 3, ["setup", "teardown"] * 3)


def test_the_repos_own_file_may_list_them(make_world):
    p = Project(make_world, setup_inputs=None)
    (p.w.clone / ".order_taker.json").write_text(json.dumps({"setup_inputs": ["./lock"]}))
    p.w.git("add", "--all")
    p.w.git("commit", "-qm", "List the inputs")
    p.w.git("push", "-q", "origin", "main")
    p.round(commit("a"))
    p.round(commit("b"))
    assert (p.verdicts, p.ran) == (["succeeded"] * 2, ["setup"])


def test_stop_ends_a_setup_that_verify_waits_for(make_world):
    p = Project(make_world)
    w, hang = p.w, '[ "$ORDER_TAKER_STAGE" != verify ] || exec sleep 600'
    w.configure(setup=f"{p.note('setup')}; {hang}")
    w.agent.on(stage="writing", shell=commit())
    w.stop()
    w.spawn("run")
    p.issue = w.github.open_issue(w.repo, "Greet", GO)
    wait_for(lambda: p.ran and any(one.stage == "verify" for one in w.events(p.issue, e.CommandStarted)))
    w.github.comment(p.issue, "/stop")
    wait_for(lambda: p.verdicts == ["stopped"])
    result = wait_for(lambda: list((w.paths.state / "verify").glob("*.kept/setup/run.json")))[0]
    assert (json.loads(result.read_text())["status"], w.repo.pulls) == ("stopped", [])


def test_an_agents_edit_through_a_hard_link_is_not_taken_for_setups(make_world):
    p = Project(make_world, verify="! grep patched deps/shared")
    shared = shlex.quote(str(p.log.with_name("store")))
    # As pnpm does, it makes the store's file anew if that was changed.
    fetch = f"grep -qx sound {shared} || {{ rm -f {shared}; echo sound > {shared}; }}"
    p.w.configure(setup=f"{p.note('setup')}; {fetch}; mkdir -p deps; ln {shared} deps/shared")
    result = shlex.quote(str(p.w.paths.state / "verify")) + "/*.kept/setup/run.json"
    later = f"until [ -e {result} ]; do sleep 0.05; done; until [ deps/shared -nt {result} ]"
    p.round(f"{later}; do echo patched > deps/shared; done; {commit('a')}")
    assert (p.verdicts, p.ran) == (["succeeded"], ["setup", "teardown", "setup"])


@pytest.mark.parametrize(
    ("setup", "verify", "change", "setups"),
    [
        ('[ "$ORDER_TAKER_STAGE" != verify ] || rm README.md', "test ! -e README.md", "b", 3),
        ("git init -q deps", "test ! -e deps/.git/x && touch deps/.git/x", "b", 1),
        ("true", "true", "pk/a/requirements", 2),
    ],
)
def test_a_deletion_a_nested_repository_and_a_matched_directory(make_world, setup, verify, change, setups):
    p = Project(make_world, verify=verify, setup_inputs=["lock", "pk/*"])
    p.w.configure(setup=f"{p.note('setup')}; {setup}")
    p.round(commit("a"))
    p.round(commit(change))
    assert (p.verdicts, p.ran.count("setup")) == (["succeeded"] * 2, setups)
