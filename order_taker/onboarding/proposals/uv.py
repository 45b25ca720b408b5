"""Python projects that uv manages."""

import re
import shlex

from order_taker.onboarding.proposals.values import Files, Recipe, lookup, strings

# A plugin brings pytest with it.
PYTEST = re.compile(r"\s*pytest(?![a-z0-9])", re.IGNORECASE)
TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
DJANGO_TEST_FILE = re.compile(r"(?:^|/)test[^/]*\.py$")
INPUTS = ("uv.lock", "**/pyproject.toml", "uv.toml", ".python-version")
COMPILED = (".c", ".cc", ".cpp", ".pyx", ".rs", "setup.py")
LOCAL = re.compile(r"^source = \{ (?:directory|path) =", re.MULTILINE)
SAFE = re.compile(r"(?!.*\.\.)\w[\w./*\[\]-]*")
OTHER_LOCKS = ("poetry.lock", "pdm.lock", "Pipfile.lock")


def recipe(files: Files) -> Recipe | None:
    if "pyproject.toml" not in files.names:
        return None
    project, locked = files.toml("pyproject.toml"), "uv.lock" in files.names
    if project is None:
        return Recipe("uv", note="pyproject.toml cannot be read as TOML, so it was passed over.")
    if not (locked or _uses_uv(files, project)):
        return None
    pytest = _pytest_options(project)
    options = ["--locked"] if locked else []
    options += ["--all-packages"] if lookup(project, "tool", "uv", "workspace") else []
    options += pytest or []
    runner = shlex.join(["uv", "run", *options]) + " "
    test = ""
    if pytest is None and "manage.py" in files.names and any(map(DJANGO_TEST_FILE.search, files.names)):
        test = f"{runner}python manage.py test"
    # pytest fails when it finds no test.
    elif any(map(TEST_FILE.search, files.names)) or "python_files" in files.text("pyproject.toml"):
        # `--with` leaves the lock alone, and pytest runs unittest's tests too. `-m` lets them import from the top.
        test = f"{runner}{'--with pytest ' if pytest is None else ''}python -m pytest"
    # Where there is no lock file, `uv sync` writes one. `uv run` installs by itself.
    install = shlex.join(["uv", "sync", *options]) if locked else ""
    # A compiled extension or a local package is built by the install, from files that no list would name.
    is_built = any(name.endswith(COMPILED) for name in files.names) or LOCAL.search(files.text("uv.lock"))
    return Recipe("uv", install, test, runner, inputs=() if is_built else (*INPUTS, *_named(project)))


def _named(project: object) -> list[str]:
    """The files that building the project itself reads."""
    readme, license_ = lookup(project, "project", "readme"), lookup(project, "project", "license")
    named = strings([readme, lookup(readme, "file"), lookup(license_, "file")])
    return [one for one in (*named, *strings(lookup(project, "project", "license-files"))) if SAFE.fullmatch(one)]


def _uses_uv(files: Files, project: object) -> bool:
    if not lookup(project, "project") or any(name in files.names for name in OTHER_LOCKS):
        return False
    return (
        lookup(project, "tool", "uv") is not None
        or lookup(project, "build-system", "build-backend") == "uv_build"
        or "uv.toml" in files.names
        or files.is_ignored("uv.lock")
    )


def _pytest_options(project: object) -> list[str] | None:
    """What makes uv install pytest. None when the project does not ask for it."""
    groups = _lists(lookup(project, "dependency-groups"))
    groups["dev"] = [*groups.get("dev", []), *strings(lookup(project, "tool", "uv", "dev-dependencies"))]
    extras = _lists(lookup(project, "project", "optional-dependencies"))
    chosen = lookup(project, "tool", "uv", "default-groups")
    defaults = list(groups) if chosen == "all" else ["dev"] if chosen is None else strings(chosen)

    always = strings(lookup(project, "project", "dependencies"))
    if _has_pytest([*always, *({"include-group": name} for name in defaults)], groups):
        return []
    offers = [
        [option, name]
        for option, lists in (("--group", groups), ("--extra", extras))
        for name, requirements in lists.items()
        if _has_pytest(requirements, groups)
    ]
    # A group for type checking may have pytest too, without the rest of what the tests need.
    return min(offers, key=lambda offer: (not offer[1].startswith("test"), offer[1] != "dev"), default=None)


def _lists(table: object) -> dict[str, list[object]]:
    return {name: value for name, value in table.items() if isinstance(value, list)} if isinstance(table, dict) else {}


def _has_pytest(requirements: list[object], groups: dict[str, list[object]]) -> bool:
    waiting, unread = list(requirements), dict(groups)
    while waiting:
        if isinstance(requirement := waiting.pop(), str) and PYTEST.match(requirement):
            return True
        waiting += unread.pop(str(lookup(requirement, "include-group")), [])
    return False
