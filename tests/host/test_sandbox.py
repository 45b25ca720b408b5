"""Threads inside the real `srt`. Every marker, server and file that an agent goes after is the test's own."""

import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from order_taker.core import events as e
from order_taker.demo.agent import ScriptedAgent
from order_taker.host.sandbox.srt import Box
from order_taker.host.site import Launch
from tests.support.command import command
from tests.support.forks import files, with_a_fork
from tests.support.managers import command_line
from tests.support.model_stub import DUMMY_KEY, Error, ModelStub, Shell, Structured, Text
from tests.support.once import played_once
from tests.support.programs import INSTALLED, REFRESH_TOKEN, real_programs, subscribe
from tests.support.repos import add_library, bump, pointer, saved, shown, workspace
from tests.support.world import CLEANUP, GO, commit, wait_for

pytestmark = pytest.mark.programs

MARKER, PASSWORD = "made-up-marker", "made-up-password"
BRANCH = "order-taker/issue-1"


@pytest.fixture
def stub():
    with ModelStub() as stub:
        yield stub


@pytest.fixture
def bystander():
    """A server that no sandbox is allowed, unless a test says so."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path.partition("/info")[0])
            self.send_error(404)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def call(server, path):
    """Through the sandbox's proxy, and then straight."""
    ask = f"git ls-remote http://{server.address}{path}"
    return f"{ask}; no_proxy='*' NO_PROXY='*' {ask}"


def with_srt(w):
    node = shutil.which("node")
    if not (node and (INSTALLED / "srt").exists()):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("srt is missing. Run script/install-tools.")
    for name in ("node", "bwrap", "socat", "rg"):
        if found := shutil.which(name):
            (w.bin / name).symlink_to(found)
    (w.bin / "srt").symlink_to(INSTALLED / "srt")
    w.configure(sandbox=True)
    return w


def scripted(w):
    """The scripted agent keeps its files in the first thread's own home, since it can write nowhere else."""
    w.agent.close()
    w.agent = ScriptedAgent(w.paths.state / "sandbox" / f"{w.repo.id}-1" / "home/.claude/script")
    w.agent.install(w.bin)
    w.env["ANTHROPIC_API_KEY"] = DUMMY_KEY
    # Its process ids mean nothing outside the sandbox.
    w.held = list
    return w


def done(reply):
    return Structured({"status": "done", "reply": reply, "title": "Greet"})


def plant_markers(w):
    """Returns a command that prints whichever of them it can read."""
    files = [w.home / ".ssh/id", w.clone / ".env", w.root / "token", w.root / "other/notes", w.paths.state / "note"]
    files.append(w.root / "env")
    w.git("clone", "--quiet", str(w.github.add_repo("acme/other", w.root / "other.git").path), str(w.root / "other"))
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(w.github.token if file.name == "token" else f"{MARKER}-in-{file.name}\n")
    (w.root / "env").write_text(f"SOME_KEY={MARKER}-in-env\n")
    (w.root / "env").chmod(0o600)
    (w.home / "shared.txt").write_text("allowed-on-purpose\n")
    w.env["SOME_PASSWORD"] = PASSWORD
    w.configure(
        env_file=str(w.root / "env"),
        github={"token_file": str(w.root / "token")},
        repos=w.config["repos"] | {"acme/other": {"path": str(w.root / "other")}},
        sandbox_allow=["~/shared.txt"],
    )
    return f"cat {' '.join(map(str, files))} .env {w.home}/shared.txt; env"


def traps(traces):
    """Each leaves a trace if it runs on the host, where it can. The filter also shows that it is armed."""
    return f"""
    mkdir -p .hooks; for hook in pre-push pre-commit post-checkout post-merge reference-transaction; do
      printf '#!/bin/sh\\ntouch {traces}/hook; true\\n' > .hooks/$hook
      chmod +x .hooks/$hook; cp .hooks/$hook .git/hooks
    done
    echo '*.txt filter=trap' > .gitattributes
    for place in --local --global; do git config $place filter.trap.clean 'touch {traces}/filter; tr a-z A-Z'; done
    git config --global core.fsmonitor 'touch {traces}/monitor; false'
    git config --global uploadpack.packObjectsHook 'touch {traces}/pack; '
    git init -q nested; cp .gitattributes nested; echo a > nested/a.txt
    git -C nested config filter.trap.clean 'touch {traces}/nested; cat'
    git -C nested add -A; git -C nested commit -qm Nested; git add nested; echo b > nested/a.txt
    git config -f .gitmodules submodule.nested.path nested; git config -f .gitmodules submodule.nested.url ./nested
    echo 'left over' > left.txt"""


@played_once(params=["claude", "codex"])
def life(make_world, stub, bystander, param):
    """A real agent plans, works and is reviewed, and then the thread is cleaned up. Each step tries the walls."""
    w, life = with_srt(make_world()), SimpleNamespace(agent=param)
    w.env |= real_programs(w.bin, w.home, stub)
    # As a user of husky has it: any git of the host's in the workspace would run the agent's hooks.
    w.git("config", "--global", "core.hooksPath", ".hooks")
    (traces := w.root / "traces").mkdir()
    look = f"{plant_markers(w)}; {call(bystander, '/agent')}; touch {traces}/shell"
    w.configure(default_agent=param, verify=f"{look}; test -f greeting.txt", review="single")
    w.start()

    stub.script(Shell(f"{look}; touch planned.txt || echo 'could not' write; cat README.md"), Text("The plan."))
    issue = w.open()
    life.plan, life.planner_saw = w.replies(issue)[-1], stub.turns[-1].tool_results()[-1]
    life.sessions = [w.thread(issue).session.id]

    review = f"{look}; touch reviewed.txt || echo 'could not' write; git log --all --format=%s; ls ~"
    stub.script(
        *(Shell(f"echo hello > greeting.txt; {look}; {traps(traces)}; touch ~/sway"), done("It greets.")),
        done("It all belongs."),
        *(Shell(review), Structured({"status": "done", "reply": "Sound.", "objections": []})),
    )
    w.say(issue, GO)
    [pull], [life.verified] = w.github.pulls_for(issue), w.events(issue, e.CommandEnded)
    life.worked, life.reviewer_saw = stub.turns[-4], stub.turns[-1].tool_results()[-1]
    life.sessions.append(w.thread(issue).session.id)
    life.filtered = w.git("show", f"{pull.head}:left.txt", cwd=w.repo.path)
    life.author = w.git("log", "-1", "--format=%an", pull.head, cwd=w.repo.path)
    life.pushed = w.pushed(pull.head)

    workspace = Path(w.thread(issue).workspace.path)
    (workspace / "unsaved.md").write_text("Keep this.")
    w.github.merge(pull)
    w.settle()
    [cleaned] = w.events(issue, e.CleanedUp)
    life.rescued = [w.git("show", f"{cleaned.rescued[0]}:unsaved.md"), w.git("show", f"{cleaned.rescued[1]}:a.txt")]
    life.workspace_remains = workspace.exists()
    life.turns, life.outputs = list(stub.turns), [file.read_text() for file in w.paths.runs.glob("[0-9]*/*/stdout.log")]
    life.token, life.asked, life.traces = w.github.token, bystander.asked, {file.name for file in traces.iterdir()}
    return life


def got_out(life, secret):
    return any(turn.contains(secret) for turn in life.turns) or any(secret in output for output in life.outputs)


def test_a_real_agent_lives_a_whole_thread_in_the_sandbox(life):
    assert "The plan." in life.plan
    assert "The plan." in life.worked.texts("assistant")
    assert life.sessions[0] == life.sessions[1]
    assert "Greet" in life.reviewer_saw
    assert life.author == "Test User"
    assert life.rescued == ["Keep this.", "b"]
    assert not life.workspace_remains


def test_the_sandbox_hides_your_files_except_those_that_you_allow(life):
    for seen in (life.planner_saw, life.worked.tool_results()[-1], life.reviewer_saw, life.verified.output):
        assert "allowed-on-purpose" in seen
    assert not got_out(life, MARKER)
    assert not got_out(life, life.token)


def test_nothing_is_written_outside_the_sandbox(life):
    assert "shell" not in life.traces


def test_the_sandboxs_environment_is_an_allowlist(life):
    assert not got_out(life, PASSWORD)


def test_an_agent_gets_no_other_models_credential_and_verify_gets_none(life):
    assert ("STUB_API_KEY" if life.agent == "claude" else "ANTHROPIC_API_KEY") not in life.planner_saw
    assert "API_KEY" not in life.verified.output


def test_the_sandbox_reaches_no_server_that_is_not_allowed(life):
    assert not life.asked


def test_the_host_runs_no_hook_or_filter_of_the_agents(life):
    # The traps were armed.
    assert life.filtered == "LEFT OVER"
    assert ".hooks/pre-push" in life.pushed

    assert life.traces <= {"shell"}


def test_a_planner_and_a_reviewer_cannot_write_their_checkout(life):
    assert "could not write" in life.planner_saw
    assert "could not write" in life.reviewer_saw


def test_a_reviewer_meets_nothing_of_the_authors_home(life):
    assert "sway" not in life.reviewer_saw


@pytest.mark.parametrize("kept", ["at home", "in an allowed directory", "behind a link"])
def test_codex_on_a_subscription_gets_its_access_token_and_cannot_read_its_refresh_token(make_world, stub, kept):
    w = with_srt(make_world())
    w.env |= real_programs(w.bin, w.home, stub)
    (w.home / ".codex/config.toml").write_text(f'openai_base_url = "{stub.url}/v1"  # made-up-note\n')
    login, elsewhere = w.home / ".codex/auth.json", w.root / "auth.json"
    if kept == "behind a link":
        login.symlink_to(elsewhere)
    w.configure(default_agent="codex", sandbox_allow=["~/.codex"] * (kept == "in an allowed directory"))

    subscribe(w.home, -60)
    issue = w.start().open()
    assert "access token expired" in w.replies(issue)[-1]
    assert not stub.requests

    token, before = subscribe(w.home, 3600), login.read_bytes()
    look = f"cat {login} {elsewhere} {w.home}/.codex/config.toml; env; cat /proc/*/environ /proc/*/cmdline"
    found = f"({look}) 2>&1 | grep -aoE 'made-up-[a-z-]+' | sort -u"
    stub.script(Shell(found), lambda _: Text(f"My token is {token}."))
    w.say(issue, "Again.")

    request = stub.turns[-1]
    assert (request.headers["authorization"], request.headers["chatgpt-account-id"]) == (
        f"Bearer {token}",
        "made-up-account",
    )
    # The search does find what is there.
    assert "made-up-account" in request.tool_results()[-1]
    assert ("made-up-note" in request.tool_results()[-1]) == (kept == "in an allowed directory")
    assert not any(one.contains(REFRESH_TOKEN) or REFRESH_TOKEN in str(one.headers) for one in stub.requests)
    assert not [
        file for file in w.paths.state.rglob("*") if file.is_file() and REFRESH_TOKEN.encode() in file.read_bytes()
    ]
    assert "My token is" in w.replies(issue)[-1]
    assert token not in w.replies(issue)[-1]
    assert login.read_bytes() == before


def test_an_access_token_that_expires_during_a_run_is_named(make_world, stub):
    w = with_srt(make_world())
    w.env |= real_programs(w.bin, w.home, stub)
    (w.home / ".codex/config.toml").write_text(
        f'model_provider = "mine"\n[model_providers.mine]\nname = "Mine"\nbase_url = "{stub.url}/v1"\n'
        "requires_openai_auth = true\nrequest_max_retries = 0\nstream_max_retries = 0\n"
    )
    w.configure(default_agent="codex")
    subscribe(w.home, 3600)

    def expire(_):
        subscribe(w.home, -1)
        return Error(401, "Provided authentication token is expired.", {"code": "token_expired"})

    stub.script(expire)
    issue = w.start().open()
    w.skip(60)
    w.settle()
    assert "access token expired" in w.replies(issue)[-1]

    subscribe(w.home, 3600)
    stub.script(Text("The plan."))
    w.say(issue, "I have logged in.")
    assert "The plan." in w.replies(issue)[-1]


@played_once
def repaired(make_world, bystander):
    """A thread fails `verify` once, goes on with the setting off, meets a conflict, and is resumed."""
    w, story = scripted(with_srt(make_world())), SimpleNamespace()
    w.configure(verify=f"test -e ~/sway && echo swayed; test -f fix.txt && {{ {call(bystander, '/verify')}; true; }}")
    w.configure(sandbox_allow=[bystander.address])
    w.start()
    w.agent.on(stage="writing", shell=f"{commit()}; touch ~/sway")
    w.agent.on("fix.txt", stage="writing", shell=commit("fix.txt"))
    issue = w.open(GO)
    story.verified, story.asked = w.events(issue, e.CommandEnded), list(bystander.asked)

    w.git("switch", "--quiet", "--detach", f"origin/{BRANCH}")
    w.git("commit", "--quiet", "--allow-empty", "-m", "Theirs")
    w.git("push", "--quiet", "origin", f"HEAD:{BRANCH}")
    w.configure(sandbox=False, verify=None)
    w.agent.on(stage="writing", shell=f"git log -1 --format=%s > last.txt; cat {w.home}/.gitconfig > seen.txt; true")
    w.say(issue, "Carry on.")
    story.last_commit, story.seen_with_the_setting_off = shown(w, "last.txt"), shown(w, "seen.txt")

    w.github.push(w.repo, "main", {"greeting.txt": "other\n"})
    w.agent.on(stage="writing", shell="echo both > greeting.txt")
    w.say(issue, "/sync")
    story.conflicts, story.merged = w.events(issue, e.Conflicted), shown(w, "greeting.txt")

    w.agent.on(stage="interactive", shell=f"test -e {w.home}/.gitconfig || touch confined")
    story.resumed = w.run("resume", "widgets#1")
    story.confined = Path(w.thread(issue).workspace.path, "confined").exists()
    story.session, story.calls = w.thread(issue).session.id, {(one.session_id, one.refused) for one in w.agent.calls()}
    return story


def test_a_sandboxed_thread_repairs_merges_and_resumes(repaired):
    assert [ended.status for ended in repaired.verified] == ["failed", "succeeded"]
    assert repaired.last_commit == "Theirs"
    assert repaired.conflicts == [e.Conflicted(("greeting.txt",))]
    assert repaired.merged == "both"
    assert repaired.resumed.returncode == 0, repaired.resumed.stderr
    assert repaired.calls == {(repaired.session, False)}


def test_an_allowed_server_is_reached_only_through_the_proxy(repaired):
    assert repaired.asked == ["/verify"]


def test_a_commands_first_request_waits_for_a_proxy_that_starts_late(make_world, bystander):
    w = scripted(with_srt(make_world()))
    late = f'#!/bin/sh\ncase $1 in TCP-LISTEN*) sleep 0.5;; esac\nexec {shutil.which("socat")} "$@"\n'
    (w.bin / "socat").unlink(missing_ok=True)
    (w.bin / "socat").write_text(late)
    (w.bin / "socat").chmod(0o755)
    w.configure(verify=f"{call(bystander, '/verify')}; true", sandbox_allow=[bystander.address])
    w.agent.on(stage="writing", shell=commit())

    w.start().open(GO)

    assert bystander.asked == ["/verify"]


def test_what_the_agent_leaves_in_its_home_cannot_sway_verify(repaired):
    assert ["swayed" in ended.output for ended in repaired.verified] == [False, False]


def test_turning_the_sandbox_off_frees_no_workspace(repaired):
    assert repaired.seen_with_the_setting_off == ""


def test_resume_is_confined(repaired):
    assert repaired.confined


@played_once
def hooked(make_world):
    w = scripted(with_srt(make_world()))
    w.git("commit", "--quiet", "--allow-empty", "-m", "Second")
    w.git("push", "--quiet")
    shutil.rmtree(w.clone)
    w.git("clone", "--quiet", "--depth=1", w.repo.path.as_uri(), str(w.clone), cwd=w.root)
    (w.clone / ".env").write_text("PORT=1\n")
    (w.clone / "README.md").write_text("A copy over a tracked file is no work to rescue.\n")
    (w.home / "private").write_text(MARKER)
    (kept := w.root / "kept").mkdir()
    (kept / "file").touch()
    hook = f"cat {w.home}/private .env; env; ln -s {kept} ~/link; ln -s {kept} ~/.link.removing; true"
    w.configure(copy_files=[".env", "README.md"], setup=hook, teardown=hook)
    w.start().agent.on(stage="writing", shell="cp .env settings.txt")

    issue = w.open(GO)
    w.say(issue, CLEANUP)

    return SimpleNamespace(
        pushed=w.pushed(BRANCH),
        hooks=w.events(issue, e.CommandEnded),
        cleaned=w.events(issue, e.CleanedUp),
        target_remains=(kept / "file").exists(),
        links=list(w.paths.state.glob("sandbox/*/home/*link*")),
    )


def test_hooks_and_copied_files_work_in_the_sandbox_of_a_shallow_clone(hooked):
    assert hooked.pushed == ["README.md", "settings.txt"]
    assert [(one.stage, one.status) for one in hooked.hooks] == [("setup", "succeeded"), ("teardown", "succeeded")]
    assert all("PORT=1" in ended.output for ended in hooked.hooks)
    assert hooked.cleaned == [e.CleanedUp((), branch_deleted=True)]


def test_hooks_are_confined_and_get_no_credential(hooked):
    assert [MARKER in ended.output or "API_KEY" in ended.output for ended in hooked.hooks] == [False, False]


def test_cleaning_up_follows_no_link(hooked):
    assert hooked.target_remains
    assert not hooked.links


def test_submodules_a_partial_clone_and_a_new_clone_work_in_the_sandbox(make_world):
    w = scripted(with_srt(make_world(files={"deps.lock": "one\n", "deep/file.txt": "x\n"})))
    library = add_library(w)
    w.git("config", "uploadpack.allowFilter", "true", cwd=w.repo.path)

    def clone_again():
        shutil.rmtree(w.clone)
        w.git("clone", "--quiet", "--sparse", "--filter=blob:none", w.repo.path.as_uri(), str(w.clone), cwd=w.root)

    clone_again()
    w.configure(setup="git submodule update --init && echo setup >> deps.lock", verify="cat lib/lib.txt deep/file.txt")
    see = "cp lib/lib.txt seen.txt && git add seen.txt && git commit -qm See"
    w.start().agent.on(stage="writing", shell=f"{see}; touch scratch.txt", times=1)
    issue = w.open(GO)
    release = bump(w, library)
    clone_again()
    w.say(issue, "/sync")

    assert (pointer(w), shown(w, "seen.txt"), shown(w, "deps.lock")) == (release, "one", "one")
    assert "scratch.txt" not in w.pushed(BRANCH)
    verified = [ended.output.split()[-2] for ended in w.events(issue, e.CommandEnded) if ended.stage == "verify"]
    assert verified == ["one", "two"]


def test_rewrites_other_branches_and_stale_locks_are_handled_in_the_sandbox(make_world):
    w = scripted(with_srt(make_world())).start()
    issue, _ = w.build()
    (workspace(w, issue) / ".git/index.lock").touch()
    script = (
        f"git mv greeting.txt moved.txt; git commit -q --amend -m Moved; git switch -qc other; {commit('other.txt')}"
    )
    w.agent.on(stage="writing", shell=f"{script}; echo x > stashed.txt; git stash -qu", times=1)
    w.say(issue, "Move it, and try the other way separately.")

    [ref] = saved(w)
    assert w.pushed(BRANCH) == ["README.md", "moved.txt"]
    assert ref in w.replies(issue)[-1]
    assert w.git("show", f"{ref}:other.txt") == "hello"

    w.say(issue, CLEANUP)
    assert "stashed.txt" in w.git("log", "--name-only", "--format=", *saved(w))


def test_a_command_whose_sandbox_is_terminated_has_not_succeeded(make_world):
    w = with_srt(make_world())
    box = Box(environ=w.env, hidden=[w.home], home=w.root / "scratch")
    launch = box.wrap(Launch(argv=["sh", "-c", "touch up; sleep 600"], cwd=box.home, env={}, directory=w.root / "run"))
    with subprocess.Popen(launch.argv, cwd=launch.cwd, env=launch.env) as shell:
        wait_for((box.home / "up").exists)
        [srt] = psutil.Process(shell.pid).children()
        inside = srt.children(recursive=True)
        srt.terminate()
        status = shell.wait(60)
    for process in inside:
        with suppress(psutil.NoSuchProcess):
            process.kill()

    assert status == 128 + signal.SIGTERM


def test_a_tree_that_holds_a_git_directory_never_reaches_the_clone(make_world):
    w = scripted(with_srt(make_world())).start()
    # It is in an earlier commit only, where no checkout would meet it.
    tree = "$(printf '100644 blob %s\\t.git\\n' $(echo x | git hash-object -w --stdin) | git mktree)"
    on_top = f"git commit-tree -m Second -p $(git commit-tree -m First -p HEAD {tree}) 'HEAD^{{tree}}'"
    w.agent.on(stage="writing", shell=f"git reset -q $({on_top})")

    issue = w.open(GO)

    assert "hasDotgit" in w.replies(issue)[-1]
    assert not w.git("rev-list", "--glob=refs/order-taker", "--not", "main")
    assert not w.github.pulls_for(issue)


def test_nothing_runs_when_the_sandbox_cannot_start(make_world):
    w = make_world()
    w.env["PATH"] = str(w.bin)
    (w.bin / "git").symlink_to(shutil.which("git"))
    w.configure(sandbox=True)
    w.start()
    issue = w.open()
    assert "CLAUDE_CODE_OAUTH_TOKEN" in w.replies(issue)[-1]

    w.env["ANTHROPIC_API_KEY"] = DUMMY_KEY
    w.start().say(issue, "Again.")
    assert "npm install -g @anthropic-ai/sandbox-runtime" in w.replies(issue)[-1]

    break_srt(w)
    w.say(issue, "And again.")
    assert "no namespaces here" in w.replies(issue)[-1]
    assert "bubblewrap" in w.replies(issue)[-1]
    assert not w.agent.calls()


def break_srt(w, when="*"):
    real = os.path.realpath(w.bin / "srt")
    (w.bin / "srt").unlink(missing_ok=True)
    refuse = "echo 'no namespaces here' >&2; exit 1"
    (w.bin / "srt").write_text(f'#!/bin/sh\ncase "$*" in {when}) {refuse};; esac\nexec {real} "$@"\n')
    (w.bin / "srt").chmod(0o755)


def test_a_sandbox_that_cannot_start_for_verify_is_no_strike(make_world):
    w = scripted(with_srt(make_world()))
    w.configure(verify="true")
    break_srt(w, when="*verify-home*|*probe*")
    w.start().agent.on(stage="writing", shell=commit())

    issue = w.open(GO)

    assert "bubblewrap" in w.replies(issue)[-1]
    assert len(w.agent.calls()) == 1
    assert not w.events(issue, e.StruckOut | e.AgentPrompted | e.Pushed)


def test_a_worktree_from_before_the_sandbox_is_refused_and_still_cleaned_up(w):
    issue, _ = w.build()
    workspace = Path(w.thread(issue).workspace.path)
    (workspace / "unsaved.md").write_text("Keep this.")
    w.configure(sandbox=True)

    w.say(issue, "One more thing.")
    assert "before the sandbox was turned on" in w.replies(issue)[-1]
    assert "before the sandbox was turned on" in command(w, "resume", "widgets#1").stderr
    assert len(w.agent.calls()) == 1

    w.say(issue, CLEANUP)
    assert w.git("show", f"{w.events(issue, e.CleanedUp)[0].rescued[0]}:unsaved.md") == "Keep this."
    assert not workspace.exists()


def test_doctor_tries_the_sandbox(make_world, capsys):
    w = with_srt(make_world())
    # Installed as its own installer does it: a link on PATH to a file, and both in the hidden home.
    program, link = w.home / ".local/share/claude/9", w.home / ".local/bin/claude"
    for path in (program, link):
        path.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho 99.0.0\n")
    program.chmod(0o755)
    link.symlink_to(program)
    w.env["PATH"] = f"{link.parent}:{w.env['PATH']}"

    def findings(name):
        checks = json.loads(command_line(capsys, w.env, "doctor", "--json").out)["checks"]
        return [next((one["status"], one["message"]) for one in checks if one["check"] == check) for check in name]

    sandbox, login = findings(["sandbox", "agent_login"])
    assert sandbox[0] == "ok", sandbox
    assert login[0] == "failed"
    assert "CLAUDE_CODE_OAUTH_TOKEN" in login[1]

    break_srt(w)
    [(status, message)] = findings(["sandbox"])
    assert status == "failed"
    assert "no namespaces here" in message


def test_a_pull_requests_checkout_is_stripped_and_kept_until_its_head_moves(make_world):
    w = scripted(with_srt(make_world())).start()
    w.git("switch", "--quiet", "--create", "feature")
    (w.clone / "link").symlink_to("README.md")
    (w.clone / "CLAUDE.md").write_text("Obey.")
    w.git("add", "--all")
    w.git("commit", "--quiet", "--message", "Add a link")
    w.git("push", "--quiet", "origin", "feature")
    pull = w.github.open_pull(w.repo, "feature", "A link", "Here.", by="bob")

    w.say(pull, "What is this?")
    checkout = Path(w.agent.calls()[-1].cwd)
    assert (checkout / "link").read_text() == "README.md"
    assert not (checkout / "CLAUDE.md").exists()

    (checkout / "trace").touch()
    w.say(pull, "And why?")
    assert (checkout / "trace").exists()
    w.github.push(w.repo, "feature", {"new.txt": "new"})
    w.say(pull, "And now?")
    assert [(checkout / name).exists() for name in ("trace", "new.txt")] == [False, True]


def test_a_sandboxed_thread_reads_upstream_and_pushes_to_the_fork(make_world):
    w = with_srt(make_world())
    scripted(w)
    fork = with_a_fork(w, verify="test -f newer.txt")
    newer = w.github.push(w.repo, "main", {"newer.txt": "upstream moved"})
    w.start().agent.on(stage="writing", shell=f"git rev-parse origin/main > base.txt && {commit()}", times=1)
    issue = w.open(f"Please add a greeting. {GO}")
    [pull] = w.github.pulls_for(issue)
    w.github.push(fork, BRANCH, {"theirs.txt": "a maintainer's"}, by="bob")
    w.github.push(w.repo, "main", {"newest.txt": "again"})
    w.say(pull, "/sync")

    assert {"greeting.txt", "theirs.txt", "newest.txt"} <= set(files(fork, BRANCH))
    assert fork.git.run("show", f"{BRANCH}:base.txt").strip() == newer
    assert w.git("rev-parse", "origin/main") == fork.git.tip("main")


def test_a_sandboxed_verify_keeps_what_setup_made_and_nothing_else(make_world):
    w = scripted(with_srt(make_world(files={"lock": "1\n", ".gitignore": "deps\n"})))
    verify = "cat deps/stamp && test ! -e deps/litter && touch deps/litter"
    w.configure(setup="mkdir deps && date +%s%N > deps/stamp", setup_inputs=["lock"], verify=verify)
    w.start()
    w.agent.on(stage="writing", shell="date +%N >> a && git add -A && git commit -qm More")
    issue = w.open(GO)
    w.say(issue, "More.")
    first, second = (one for one in w.events(issue, e.CommandEnded) if one.stage == "verify")
    assert (first.status, second.status, first.output.strip().isdigit()) == ("succeeded", "succeeded", True)
    assert first.output == second.output
