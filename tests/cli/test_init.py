"""`init` and `add`."""

import json
import os
import pty
import shutil

import pytest

from order_taker import config
from order_taker.config.writing import set_keys
from order_taker.errors import Problem
from tests.support.command import command


@pytest.fixture
def new(make_world):
    """A newcomer: a clone and a token of their own, and no config."""
    w = make_world(login="alice")
    w.paths.config.unlink()
    w.paths.config.parent.rmdir()
    w.origin_over_http()
    return w


def written(w):
    return json.loads(w.paths.config.read_bytes())


def test_init_in_a_clone_writes_a_config_that_gets_an_issue_answered(new):
    (new.bin / "claude").unlink()
    (inside := new.clone / "deep").mkdir()

    done = command(new, "init", cwd=inside, PATH=os.pathsep.join([str(new.bin), str(only_git(new))]))

    assert (done.status, done.stderr) == (0, "")
    assert written(new)["repos"] == {"acme/widgets": {"path": "~/code/acme/widgets"}}
    assert written(new)["go_word"] in done.stdout
    assert new.github.token not in new.paths.config.read_text()
    assert written(new)["github"] == {"api_url": new.env.pop("GITHUB_API_URL")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(new.home))
        issue = new.start().open()
    [call] = new.agent.calls()
    assert (call.tool, call.cwd) == ("codex", str(new.clone))
    assert call.token in new.replies(issue)[-1]


def only_git(w):
    (directory := w.root / "git-only").mkdir()
    (directory / "git").symlink_to(shutil.which("git"))
    return directory


def test_init_takes_flags_and_never_overwrites(new):
    flags = ["--repo", "https://github.com/Acme/Fork", "--author", "@Bob", "--author", "carol", "--go-word", "Hush"]
    assert command(new, "init", str(new.clone), *flags, "--agent", "codex").status == 0
    [repo] = config.load(new.paths.config).repos.values()
    assert (repo.name, repo.authorized_authors, repo.default_agent) == ("acme/fork", ["bob", "carol"], "codex")
    assert (repo.go_word, repo.ignore_word, written(new)["own_account"]) == ("Hush", "", "bot")
    assert [request.path for request in new.github.requests] == ["/user"]

    before = new.paths.config.read_bytes()
    again = command(new, "init", cwd=new.clone)
    assert (again.status, new.paths.config.read_bytes()) == (1, before)
    assert "order_taker add" in again.stderr

    new.paths.config.unlink()
    new.paths.config.symlink_to(new.root / "not-yet-there")
    assert command(new, "init", cwd=new.clone).status == 1
    assert not (new.root / "not-yet-there").exists()


def test_init_writes_nothing_from_a_bad_flag(new):
    for flags in (
        ["--repo", "widgets"],
        ["--author", "a b"],
        ["--go-word", " "],
        ["--api-url", "ghe"],
        [str(new.home)],
    ):
        assert command(new, "init", *flags, cwd=new.clone).status == 1
    assert not new.paths.config.exists()


def test_init_with_nothing_to_go_on_leaves_an_example_that_authorizes_nobody(new):
    new.github.revoke(new.github.token)

    done = command(new, "init")

    assert done.status == 0
    assert "Edit authorized_authors and repos" in done.stdout
    assert "not in a git clone" in done.stderr
    assert "refused the token" in done.stderr
    with pytest.raises(Problem, match="authorized_authors"):
        config.load(new.paths.config)


def test_a_newcomers_slips_are_answered_with_the_next_step(new):
    command(new, "init")
    doctor = command(new, "doctor")
    assert (doctor.status, "still has the example repo" in doctor.stdout, "404" in doctor.stdout) == (1, True, False)

    new.paths.config.unlink()
    assert "A comment that says hush is left alone" in command(new, "init", cwd=new.clone).stdout
    assert "Write acme/widgets#7," in command(new, "log", "7").stderr
    assert "Did you mean 'status'?" in command(new, "stats").stderr


def test_init_on_a_terminal_asks_until_the_answers_will_do(new):
    new.github.revoke(new.github.token)
    new.git("remote", "remove", "origin")
    ours, theirs = pty.openpty()
    answers = ["/nowhere", "~/code/acme/widgets", "widgets", "acme/widgets", "a!", "@Alice, bob", "make it so", "", ""]
    answers.append("y")
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())

    process = new.spawn("init", stdin=theirs, stdout=theirs)

    assert process.wait(60) == 0, process.log.read_text()
    os.close(ours), os.close(theirs)
    assert written(new)["repos"] == {"acme/widgets": {"path": "~/code/acme/widgets"}}
    assert (written(new)["authorized_authors"], written(new)["go_word"]) == (["alice", "bob"], "make it so")
    assert written(new)["answer"] == "addressed"


HEAD = '{"_note": "é \\"repos\\": {}", "_old": {"repos": {}}, "go_word" : "go", "authorized_authors": ["alice"],'
ENTRY = '"acme/widgets": {"path": "~/code/acme/widgets"}'


@pytest.mark.parametrize(
    ("before", "inserted", "after", "encoding"),
    [
        ('\r\n\t"Repos": {\r\n\t\t"a/b": {"path": "}"}', f",\r\n\t\t{ENTRY}", "\r\n\t}\r\n}", "utf-8-sig"),
        ('"repos":{"a/b":{"path":"x"}', f", {ENTRY}", '},"poll_interval_seconds":5.00}\n\n', "utf-8"),
        ('"repos": {', ENTRY, " }}", "utf-16"),
    ],
)
def test_add_changes_no_other_byte_nor_the_symlink_nor_the_mode(new, before, inserted, after, encoding):
    real = new.root / "dotfiles.json"
    real.write_bytes((HEAD + before + after).encode(encoding))
    real.chmod(0o640)
    new.paths.config.parent.mkdir()
    new.paths.config.symlink_to(real)

    assert command(new, "add", "code/acme/widgets").status == 0
    assert "already" in command(new, "add", cwd=new.clone).stdout

    assert real.read_bytes() == (HEAD + before + inserted + after).encode(encoding)
    assert new.paths.config.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_add_reads_the_origins_that_people_have(make_world):
    w = make_world()
    origins = ["git@github.com:Acme/One.git", "https://me@github.com/acme/two/", "git@github-work:acme/three"]
    for origin in origins:
        w.git("remote", "set-url", "origin", origin)
        assert command(w, "add", cwd=w.clone).status == 0

    assert list(written(w)["repos"])[1:] == ["acme/one", "acme/two", "acme/three"]


def test_add_says_why_it_cannot_and_changes_nothing(make_world):
    w = make_world()
    w.git("clone", "--quiet", str(w.repo.path), str(other := w.home / "other"))

    def refusal(*args):
        before = w.paths.config.read_bytes()
        done = command(w, "add", *args)
        assert (done.status, w.paths.config.read_bytes()) == (1, before)
        return done.stderr

    assert "not in a git clone" in refusal()
    assert "--repo" in refusal("other")
    assert f"watched already, in {w.clone}" in refusal("other", "--repo", "ACME/widgets")
    w.git("remote", "set-url", "origin", "https://ghe.example.invalid/acme/other.git", cwd=other)
    assert "https://ghe.example.invalid/api/v3" in refusal("other")
    for text, said in (('{"repos": {},}', "line 1, column 13"), ('{"repos": {}}', "is missing"), ("[]", "an object")):
        w.paths.config.write_text(text)
        assert said in refusal("other", "--repo", "acme/other")
    w.paths.config.unlink()
    assert "order_taker init" in command(w, "add", "other").stderr


NPM = {"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": "{}", ".gitignore": "node_modules/\n"}
INPUTS = {"setup_inputs": ["package-lock.json", "npm-shrinkwrap.json", "**/package.json", ".npmrc"]}
PROPOSED = {"setup": "npm ci", "verify": "npm test"} | INPUTS


def land(w, files):
    w.github.push(w.repo, "main", files)
    w.git("fetch", "--quiet", str(w.repo.path), "+main:refs/remotes/origin/main")


def pasteable(done):
    return "".join(line for line in done.stdout.splitlines() if line.startswith('  "'))


def answering(w, typed, *args):
    """Runs a command on a terminal."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    process = w.spawn(*args, stdin=theirs, stdout=theirs, cwd=w.clone)
    assert process.wait(60) == 0, process.log.read_text()
    os.close(ours), os.close(theirs)


def commands(w):
    return {key: value for key, value in written(w)["repos"]["acme/widgets"].items() if key != "path"}


def test_init_off_a_terminal_only_prints_a_proposal_that_can_be_pasted(new):
    land(new, NPM)

    done = command(new, "init", cwd=new.clone)

    assert (done.status, done.stderr, commands(new)) == (0, "", {})
    assert f'before "path" in the entry for acme/widgets in {new.paths.config}' in done.stdout
    new.paths.config.write_text(new.paths.config.read_text().replace('"path"', f'{pasteable(done)}"path"'))
    assert commands(new) == PROPOSED
    assert "verify" not in command(new, "add", cwd=new.clone).stdout.replace(str(new.root), "")


def test_init_on_a_terminal_saves_the_proposal_that_is_accepted(new):
    land(new, NPM)
    answering(new, "\n\n\n", "init", "--go-word", "go")
    assert commands(new) == PROPOSED
    assert not {"sandbox", "publish", "own_account"} & written(new).keys()


@pytest.mark.parametrize(
    ("typed", "sandbox", "publish"),
    [("y\nYes\n", True, "manual"), ("n\ny\n", False, "manual"), ("y\n\x04", True, "auto")],
)
def test_init_on_a_terminal_offers_the_sandbox_and_manual_publishing(new, typed, sandbox, publish):
    answering(new, typed, "init", "--go-word", "go")

    file = config.load(new.paths.config).file
    assert (file.sandbox, file.publish) == (sandbox, publish)


def test_init_calls_no_account_a_bot_that_is_an_author_or_is_not_known(new):
    assert command(new, "init", "--author", "bob", "--author", "Alice", cwd=new.clone).status == 0
    assert "own_account" not in written(new)

    new.paths.config.unlink()
    new.github.revoke(new.github.token)
    assert command(new, "init", "--author", "bob", cwd=new.clone).status == 0
    assert "own_account" not in written(new)


@pytest.mark.parametrize(
    ("typed", "saved"),
    [
        ("maybe\nNo\n", {}),
        ("\x04", {}),
        ('e\n\nnpm test -- -t "é"\n', {"setup": "npm ci", "verify": 'npm test -- -t "é"'} | INPUTS),
        ("e\nnpm i\n\n", {"setup": "npm i", "verify": "npm test"}),
        ("edit\n-\n\n", {"verify": "npm test"}),
    ],
)
def test_add_on_a_terminal_lets_a_proposal_be_edited_or_declined(make_world, typed, saved):
    w = make_world(files=NPM)
    answering(w, typed, "add", "--repo", "acme/widgets")
    assert commands(w) == saved


def test_nothing_is_proposed_for_a_key_that_is_set(make_world):
    w = make_world(files=NPM)
    w.origin_over_http()

    def proposed():
        return pasteable(command(w, "add", cwd=w.clone)).strip()

    w.configure(verify="")
    assert json.loads(f"{{{proposed()[:-1]}}}") == {"setup": "npm ci"} | INPUTS
    w.configure(verify=None, repos={"acme/widgets": {"path": str(w.clone), "setup": "./install"}})
    assert proposed() == '"verify": "npm test",'
    land(w, {".order_taker.json": '{"verify": "make ci"}'})
    assert proposed() == ""

    land(w, {".order_taker.json": "{"})
    done = command(w, "add", cwd=w.clone)
    assert (done.status, pasteable(done), ".order_taker.json" in done.stderr) == (0, "", True)


def test_a_proposal_comes_from_what_the_base_branch_tracks(make_world):
    w = make_world(files={"Cargo.toml": "[package]"})
    w.origin_over_http()
    w.git("switch", "--create", "experiment")
    (w.clone / "Makefile").write_text("test:\n")
    w.git("add", ".")
    w.git("commit", "--message", "Try make")
    (w.clone / "Cargo.lock").write_text("")

    done = command(w, "add", cwd=w.clone, PATH=str(only_git(w)))
    assert (pasteable(done).strip(), "cargo is not on PATH" in done.stdout) == ('"verify": "cargo test",', True)

    w.git("update-ref", "-d", "refs/remotes/origin/main")
    assert pasteable(command(w, "add", cwd=w.clone)).strip() == '"verify": "make test",'
    w.git("switch", "--orphan", "empty")
    assert "No test command was found" in command(w, "add", cwd=w.clone).stdout


def test_saving_a_proposal_changes_no_other_byte_and_replaces_a_null(tmp_path):
    def text(members):
        entries = f'"a/b": {{"path": "x"}},\r\n"github.com/Acme/Widgets": {{\r\n\t{members}\r\n}}'
        return f'{HEAD} "repos": {{{entries}}}}}'.encode("utf-16")

    (file := tmp_path / "config.json").write_bytes(text('"Verify": null,\r\n\t"path": "}"'))

    set_keys(file, "acme/widgets", PROPOSED)

    added = f'"setup": "npm ci",\r\n\t{json.dumps(INPUTS)[1:-1]}'
    assert file.read_bytes() == text(f'"verify": "npm test",\r\n\t"path": "}}",\r\n\t{added}')
    with pytest.raises(Problem, match="no longer there"):
        set_keys(file, "acme/gone", PROPOSED)
