"""npm and pnpm projects."""

import json
import posixpath
import re
import shlex
from fnmatch import fnmatchcase

from order_taker.onboarding.proposals.values import Files, Recipe, lookup, strings

NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
INPUTS = {
    "npm": (*NPM_LOCKS, "**/package.json", ".npmrc"),
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml", "**/package.json", ".npmrc"),
}
INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare")
LOCAL = re.compile(r"""["' @]file:""")
HOOKS_ONLY = re.compile(r"husky(?: install)?(?: \|\| true)?|simple-git-hooks|lefthook install")
# npm is what remains: its lock file is often a stray beside another manager's.
SIGNS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock", ".yarnrc.yml"),
    "bun": ("bun.lock", "bun.lockb", "bunfig.toml"),
}
# What `npm init` writes, and what people put in its place.
PLACEHOLDER = re.compile(r"(?:(?:echo\b[^&;|]*|exit \d+|true|false)\s*(?:(?:&&|;)\s*|$))*")
WATCHES = re.compile(r"--watch(?:All)?(?:=true)?(?!\S|\s+false)|\bng test\b(?!.*(?:--no-watch|--watch[= ]false))")
WATCHES_OUTSIDE_CI = re.compile(r"\b(?:react-scripts|react-app-rewired|craco) test\b")
PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[ \t-].*)?)*)", re.MULTILINE)


def recipe(files: Files) -> Recipe | None:
    if "package.json" not in files.names:
        return None
    if (package := _package(files, ".")) is None:
        return Recipe("npm", note="package.json is not a valid JSON object, so it was passed over.")
    manager = _manager(files, package)
    if manager == "npm":
        install = "npm ci" if any(name in files.names for name in NPM_LOCKS) else "npm install --no-package-lock"
    elif manager == "pnpm":
        install = "pnpm install --frozen-lockfile" if "pnpm-lock.yaml" in files.names else "pnpm install --no-lockfile"
    else:
        return Recipe(manager, note=f"The project uses {manager}, for which there is no proposal.")
    test = _test(files, manager, package)
    watches = not test and WATCHES.search(_script(package))
    return Recipe(
        manager,
        install,
        test,
        litters="" if files.is_ignored("node_modules/") else "node_modules",
        note="The test script of package.json watches for changes, so it would never end." if watches else "",
        inputs=() if _builds(files, manager, package) else INPUTS[manager],
    )


def _builds(files: Files, manager: str, package: object) -> bool:
    """Whether the install runs or copies the project's own code, and so depends on more than the lock file."""
    packages = [package, *(_package(files, member) for member in _members(files, manager, package))]
    scripts = [lookup(one, "scripts", name) for one in packages for name in INSTALL_SCRIPTS]
    if any(LOCAL.search(files.text(name)) for name in ("package.json", "pnpm-lock.yaml", *NPM_LOCKS)):
        return True
    return "binding.gyp" in files.names or any(script and not HOOKS_ONLY.fullmatch(str(script)) for script in scripts)


def _package(files: Files, directory: str) -> object:
    try:
        package = json.loads(files.text(posixpath.normpath(f"{directory}/package.json")))
    except (ValueError, RecursionError):
        return None
    return package if isinstance(package, dict) else None


def _manager(files: Files, package: object) -> str:
    for declared in (lookup(package, "packageManager"), lookup(package, "devEngines", "packageManager", "name")):
        if isinstance(declared, str) and (name := re.match(r"\^?(\w+)", declared)):
            return name[1]
    return next((manager for manager, signs in SIGNS.items() if any(name in files.names for name in signs)), "npm")


def _script(package: object) -> str:
    script = lookup(package, "scripts", "test")
    return script.strip() if isinstance(script, str) else ""


def _is_usable(script: str) -> bool:
    return not (PLACEHOLDER.fullmatch(script) or WATCHES.search(script))


def _test(files: Files, manager: str, package: object) -> str:
    if _is_usable(script := _script(package)):
        return _unattended(f"{manager} test", [script])
    scripts = {member: _script(_package(files, member)) for member in _members(files, manager, package)}
    if not (usable := [member for member, script in scripts.items() if _is_usable(script)]):
        return ""
    if len(usable) == sum(map(bool, scripts.values())):
        options = ["--workspaces" if manager == "npm" else "--recursive", "--if-present"]
    else:
        # One member's placeholder would fail them all.
        options = [f"--{'workspace' if manager == 'npm' else 'filter'}=./{member}" for member in usable]
    words = ["npm", "test", *options] if manager == "npm" else ["pnpm", *options, "test"]
    return _unattended(shlex.join(words), list(scripts.values()))


def _unattended(command: str, scripts: list[str]) -> str:
    return f"CI=true {command}" if any(map(WATCHES_OUTSIDE_CI.search, scripts)) else command


def _members(files: Files, manager: str, package: object) -> list[str]:
    """The directories of a workspace's packages."""
    if manager == "pnpm":
        listed = PNPM_PACKAGES.search(re.sub("#.*", "", files.text("pnpm-workspace.yaml")))
        patterns = [word for word in re.findall(r"[^\s,'\"\[\]]+", listed[1] if listed else "") if word != "-"]
    else:
        patterns = strings(lookup(package, "workspaces", "packages") or lookup(package, "workspaces"))
    wanted = [posixpath.normpath(pattern).split("/") for pattern in patterns if not pattern.startswith("!")]
    unwanted = [posixpath.normpath(pattern[1:]).split("/") for pattern in patterns if pattern.startswith("!")]
    directories = sorted(name.split("/")[:-1] for name in files.names if name.endswith("/package.json"))
    return [
        "/".join(parts)
        for parts in directories
        if any(_matches(parts, pattern) for pattern in wanted)
        and not any(_matches(parts, pattern) for pattern in unwanted)
        and "node_modules" not in parts
    ]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if pattern[:1] == ["**"]:
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    if not (parts and pattern):
        return not (parts or pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
