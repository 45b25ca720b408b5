"""`copy_files`: puts the user's own files into a workspace, and keeps them out of commits and comments."""

import filecmp
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from order_taker.config import Repo
from order_taker.core.policy import Patch, Secret
from order_taker.host.files import write_atomically
from order_taker.host.git import Git, GitError

# Shorter values, such as `true` or a port, are all over ordinary text.
MIN_VALUE = 16
MAX_READ = 1_048_576
VALUE = re.compile(
    r"""^[ \t]*(?:export )?["']?[\w.-]+["']?[ \t]*[=:][ \t]*(.*)|^[ \t]*([^\s#]\S*)[ \t\r]*$""", re.MULTILINE
)
QUOTED = re.compile(r""""([^"\n]*)"(?!\s*:)|'([^'\n]*)'""")


def listed_files(settings: Repo) -> Iterator[Path]:
    """Each file that is there to copy, relative to the clone."""
    for name in settings.copy_files:
        source = settings.clone / name
        found = sorted(source.rglob("*")) if source.is_dir() else [source]
        yield from (path.relative_to(settings.clone) for path in found if path.is_file())


def furnish(settings: Repo, target: Path, git: Git | None = None) -> None:
    """With `git`, a copy over a tracked file is hidden from it too."""
    copied = list(listed_files(settings))
    for name in copied:
        destination = target / name
        # A branch can hold a link where the file or its directory goes.
        if not destination.parent.resolve().is_relative_to(target.resolve()):
            raise GitError(f"{name} of copy_files would land outside the workspace, through a link.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.unlink(missing_ok=True)
        shutil.copy2(settings.clone / name, destination)
    if git and copied and (tracked := set(git.names("ls-files")) & set(map(str, copied))):
        git("update-index", "--skip-worktree", "--", *tracked)


def unfurnish(settings: Repo, git: Git) -> None:
    """Undo each untouched copy over a tracked file, which a rescue would take for work."""
    if not (settings.copy_files and (git.cwd / ".git").exists()):
        return
    with suppress(OSError, GitError):
        for name in set(git.names("ls-files")) & set(map(str, listed_files(settings))):
            if filecmp.cmp(settings.clone / name, git.cwd / name, shallow=False):
                git("update-index", "--no-skip-worktree", "--", name)
                git("checkout-index", "--force", "--", name)


def ignoring_copies(settings: Repo, env: Mapping[str, str], excludes: Path) -> dict[str, str]:
    """An environment in which git ignores the copies. `info/exclude` will not do: the user's clone shares it."""
    if not settings.copy_files:
        return dict(env)
    git = Git(settings.clone if settings.clone.is_dir() else Path("/"), env)
    default = Path(env.get("XDG_CONFIG_HOME") or Path(env.get("HOME", ""), ".config"), "git", "ignore")
    own = Path(git("config", "--type=path", "--default", str(default), "core.excludesFile"))
    patterns = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", str(Path(name))) for name in settings.copy_files]
    content = (own.read_bytes() if own.is_file() else b"") + "\n".join(["", *patterns, ""]).encode()
    if not excludes.exists() or excludes.read_bytes() != content:
        excludes.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(excludes, content, durable=False)
    count = int(env.get("GIT_CONFIG_COUNT") or 0)
    setting = {f"GIT_CONFIG_KEY_{count}": "core.excludesFile", f"GIT_CONFIG_VALUE_{count}": str(excludes)}
    return {**env, **setting, "GIT_CONFIG_COUNT": str(count + 1)}


def copied_values(settings: Repo) -> set[str]:
    """What is redacted from everything posted."""
    return {value for name in listed_files(settings) for value in _values_in(settings.clone / name)}


def committed_copies(git: Git, settings: Repo, patch: Patch) -> list[Secret]:
    """Ignoring a file does not stop `git add --force`, a `!` in `.gitignore`, or a copy under another name."""
    if not (listed := list(listed_files(settings))):
        return []
    private = "\n".join(str(name) for name in listed if _values_in(settings.clone / name))
    blobs = git("hash-object", "--stdin-paths", stdin=private.encode()).split()
    tree = (entry.partition("\t") for entry in git("ls-tree", "-rz", patch.head).split("\0") if entry)
    names = {*map(str, listed), *(path for about, _, path in tree if about.split()[-1] in blobs)}
    return [
        Secret("a file of `copy_files`", git("rev-list", "-1", patch.head, "--", f":(literal){path}"), path)
        for path in patch.paths
        if path in names
    ]


def _values_in(path: Path) -> frozenset[str]:
    # One file that cannot be read must not leave the others' values unredacted.
    with suppress(OSError):
        return _values(path, path.stat().st_mtime_ns)
    return frozenset()


@lru_cache(maxsize=1024)
def _values(path: Path, changed: int) -> frozenset[str]:
    if path.stat().st_size > MAX_READ:
        return frozenset()
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    bare = [re.split(r"\s+#", value)[0].strip(" \t\r,\"'") for pair in VALUE.findall(text) for value in pair]
    quoted = [value for pair in QUOTED.findall(text) for value in pair]
    return frozenset(value for value in bare + quoted if len(value) >= MIN_VALUE)
