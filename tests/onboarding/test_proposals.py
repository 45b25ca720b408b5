"""Which `setup` and `verify` a project's files lead to."""

import json

import pytest

from order_taker.onboarding.proposals import Files, propose


def package(test=None, **keys):
    return json.dumps({"scripts": {"test": test} if test else {}, **keys})


def proposal(files, ignored=("node_modules/",), **present):
    return propose(Files(files.keys(), lambda name: files[name].encode(), ignored.__contains__), **present)


def commands(files, **options):
    found = proposal(files, **options).commands
    return found.get("setup"), found.get("verify")


PLACEHOLDER = 'echo "Error: no test specified" && exit 1'
JEST = {"package.json": package("jest")}
NPM = JEST | {"package-lock.json": ""}
UNLOCKED, FROZEN = "npm install --no-package-lock", "pnpm install --frozen-lockfile"


@pytest.mark.parametrize(
    ("files", "setup", "verify"),
    [
        (NPM, "npm ci", "npm test"),
        (JEST | {"npm-shrinkwrap.json": ""}, "npm ci", "npm test"),
        (JEST, UNLOCKED, "npm test"),
        ({"package.json": "\ufeff" + package("jest")}, UNLOCKED, "npm test"),
        ({"package.json": package(PLACEHOLDER)}, UNLOCKED, None),
        ({"package.json": package("exit 0")}, UNLOCKED, None),
        ({"package.json": package("echo Testing && jest")}, UNLOCKED, "npm test"),
        ({"package.json": package("jest --watchAll=false")}, UNLOCKED, "npm test"),
        ({"package.json": package("ng test")}, UNLOCKED, None),
        ({"package.json": package("react-scripts test")}, UNLOCKED, "CI=true npm test"),
        ({"package.json": '{"scripts": [], "workspaces": 1, "packageManager": 2}'}, UNLOCKED, None),
        (NPM | {"pnpm-lock.yaml": ""}, FROZEN, "pnpm test"),
        ({"package.json": package("jest", packageManager="pnpm@10.0.0")}, "pnpm install --no-lockfile", "pnpm test"),
        ({"package.json": package("jest", packageManager="npm@11.0.0"), "yarn.lock": ""}, UNLOCKED, "npm test"),
        ({"web/package.json": package("jest")}, None, None),
    ],
)
def test_npm_and_pnpm(files, setup, verify):
    assert commands(files) == (setup, verify)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (NPM | {"yarn.lock": ""}, "yarn"),
        (JEST | {"bun.lockb": ""}, "bun"),
        ({"package.json": package("jest", packageManager="yarn@4.0.0")}, "yarn"),
        ({"package.json": package("jest", devEngines={"packageManager": {"name": "bun"}})}, "bun"),
        ({"package.json": package("jest --watch")}, "never end"),
        ({"package.json": '{"scripts": '}, "JSON"),
        ({"package.json": "[]"}, "JSON"),
        ({"pyproject.toml": "[project", "uv.lock": ""}, "TOML"),
        ({"Makefile": "include config.mk\ntest:\n"}, "config.mk"),
    ],
)
def test_a_project_that_gets_no_verify_is_told_why(files, reason):
    found = proposal(files)
    [note] = found.notes
    assert ("verify" in found.commands, reason in note) == (False, True)


@pytest.mark.parametrize(
    ("root", "every", "some"),
    [
        (
            {"package.json": package(PLACEHOLDER, workspaces=["./libs/*/", "!libs/old"])},
            "npm test --workspaces --if-present",
            "npm test '--workspace=./libs/a b'",
        ),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  # Ours\n  - 'libs/*'\n  - '!**/old'\nx: [e]"},
            "pnpm --recursive --if-present test",
            "pnpm '--filter=./libs/a b' test",
        ),
    ],
)
def test_a_workspace_with_no_test_script_of_its_own_tests_its_members(root, every, some):
    outsiders = {f"{name}/package.json": package("jest") for name in ("e", "libs/old", "libs/c/fixture")}
    files = root | outsiders | {"libs/c/package.json": package()}
    assert commands(files)[1] is None
    files["libs/a b/package.json"] = package("jest")
    assert commands(files)[1] == every
    files["libs/c/package.json"] = package(PLACEHOLDER)
    assert commands(files)[1] == some


def test_an_install_that_would_be_committed_is_left_to_verify():
    found = proposal(NPM, ignored=())
    assert found.commands == {"verify": "npm ci && npm test"}
    assert "node_modules" in found.notes[0]


@pytest.mark.parametrize(
    ("pyproject", "options"),
    [
        ('dependencies = ["pytest"]', ""),
        ('[dependency-groups]\ndev = ["PyTest>=8"]', ""),
        ('[tool.uv]\ndev-dependencies = ["pytest-cov"]', ""),
        ('[dependency-groups]\ndev = [{include-group = "a"}]\na = ["pytest", {include-group = "dev"}]', ""),
        ('[dependency-groups]\ntyping = ["pytest"]\ntests = ["pytest"]', " --group tests"),
        ('[dependency-groups]\nqa = ["pytest"]\n[tool.uv]\ndefault-groups = "all"', ""),
        ('[dependency-groups]\ndev = ["pytest"]\n[tool.uv]\ndefault-groups = []', " --group dev"),
        ('[project.optional-dependencies]\ndocs = ["sphinx"]\ndev = ["pytest"]', " --extra dev"),
        ('dependencies = ["pytest"]\n[tool.uv.workspace]\nmembers = ["libs/*"]', " --all-packages"),
    ],
)
def test_uv_is_told_where_pytest_is(pyproject, options):
    files = {"pyproject.toml": f'[project]\nname = "a"\n{pyproject}', "uv.lock": "", "tests/test_a.py": ""}
    assert commands(files) == (f"uv sync --locked{options}", f"uv run --locked{options} python -m pytest")


def test_uv_without_pytest_or_tests_or_a_lock():
    bare = {"pyproject.toml": '[project]\nname = "a"\n'}
    locked, tests = bare | {"uv.lock": ""}, {"a_test.py": ""}
    assert commands(locked) == ("uv sync --locked", None)
    assert commands(locked | tests)[1] == "uv run --locked --with pytest python -m pytest"
    assert commands(locked | {"manage.py": "", "shop/tests.py": ""})[1] == "uv run --locked python manage.py test"

    assert commands(bare | tests) == commands(bare | tests | {"uv.toml": "", "poetry.lock": ""}) == (None, None)
    unlocked = (None, "uv run --with pytest python -m pytest")
    assert commands(bare | tests | {"uv.toml": ""}) == commands(bare | tests, ignored=["uv.lock"]) == unlocked


@pytest.mark.parametrize(
    ("files", "verify"),
    [
        ({"Cargo.toml": "[package]", "Cargo.lock": ""}, "cargo test --locked"),
        ({"Cargo.toml": "[package]\n# [workspace]"}, "cargo test"),
        ({"Cargo.toml": "[package]\n[workspace]", "Cargo.lock": ""}, "cargo test --workspace --locked"),
        ({"go.mod": ""}, "go test ./..."),
        ({"go.work": "use (\n\t.\n\t./a // ./b\n)", "go.mod": "", "a/go.mod": ""}, "go test ./... ./a/..."),
        ({"go.work": "go 1.22\nuse ./a\n", "a/go.mod": ""}, "go test ./a/..."),
        ({"Makefile": "check:\r\n\tlint\r\ntest: build ## a=b\r\n\trun\r\n"}, "make test"),
        ({"Makefile": "lint \\\n check:: ; A=1 run"}, "make check"),
        ({"GNUmakefile": "check:", "Makefile": "test:"}, "make check"),
        ({"Makefile": "include ./a.mk\n-include b.mk", "a.mk": "include Makefile\ntest:"}, "make test"),
        ({"Makefile": "ifdef LOCAL\ninclude .env\nendif\ntest:"}, "make test"),
        ({"Makefile": "test:\n\trun", "test/a.c": ""}, "make --always-make test"),
        ({"Makefile": ".PHONY: all test\ntest:\n\trun", "test/a.c": ""}, "make test"),
        ({"Makefile": ".PHONY: test\ntest := 1\ncheck ::= 1\ntest: A = 1\n# test:\nunit-test:\n\techo test: 1"}, None),
        ({"Makefile": "define RULES\ntest:\nendef"}, None),
        ({"README.md": ""}, None),
    ],
)
def test_cargo_go_and_make_need_no_setup(files, verify):
    assert commands(files) == (None, verify)


def test_several_tools_are_chained_unless_a_makefile_says_how_to_test():
    files = NPM | {"go.mod": "", "pyproject.toml": "", "uv.lock": "", "Makefile": "all:"}
    assert commands(files) == ("npm ci && uv sync --locked", "npm test && go test ./...")
    found = proposal(files | {"Makefile": "test:"})
    assert found.commands == {"setup": "npm ci && uv sync --locked", "verify": "uv run --locked make test"}
    assert found.programs == ["npm", "uv", "make"]


def test_a_key_that_is_set_gets_no_proposal():
    assert commands(NPM, verify="") == ("npm ci", None)
    assert commands(NPM, setup="./install") == (None, "npm test")
    assert commands(NPM, setup="") == (None, "npm ci && npm test")
    assert proposal(NPM, setup="a", verify="b") == ({}, [], [], ())


@pytest.mark.parametrize(
    ("files", "present", "first"),
    [
        (NPM, {}, "package-lock.json"),
        (NPM | {"package.json": json.dumps({"scripts": {"prepare": "husky"}})}, {}, "package-lock.json"),
        (JEST | {"pnpm-lock.yaml": ""}, {}, "pnpm-lock.yaml"),
        ({"pyproject.toml": "", "uv.lock": ""}, {}, "uv.lock"),
        (NPM, {"setup": "make deps"}, None),
        ({"pyproject.toml": "", "uv.lock": 'source = { directory = "dep" }'}, {}, None),
        (NPM | {"package.json": json.dumps({"dependencies": {"dep": "file:dep"}})}, {}, None),
        (NPM | {"package.json": json.dumps({"scripts": {"prepare": "tsc"}})}, {}, None),
        (NPM | {"pyproject.toml": "", "uv.lock": "", "src/fast.c": ""}, {}, None),
    ],
)
def test_inputs_are_proposed_for_a_proposed_setup_that_builds_nothing(files, present, first):
    assert next(iter(proposal(files, **present).inputs), None) == first


def test_the_inputs_have_what_a_build_of_the_project_reads():
    project = '[project]\nreadme = "README.md"\nlicense-files = ["LICEN[CS]E*", "../LICENSE"]'
    assert proposal({"pyproject.toml": project, "uv.lock": ""}).inputs[-2:] == ("README.md", "LICEN[CS]E*")
