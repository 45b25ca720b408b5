"""`copy_files`: puts the user's own files into a workspace, and keeps them out of commits and comments."""

import re
import shutil
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from order_taker.config import Repo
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
    files = [settings.clone / name for name in listed_files(settings)]
    return {value for path in files for value in _values(path, path.stat().st_mtime_ns)}


@lru_cache(maxsize=1024)
def _values(path: Path, changed: int) -> frozenset[str]:
    if path.stat().st_size > MAX_READ:
        return frozenset()
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    bare = [re.split(r"\s+#", value)[0].strip(" \t\r,\"'") for pair in VALUE.findall(text) for value in pair]
    quoted = [value for pair in QUOTED.findall(text) for value in pair]
    return frozenset(value for value in bare + quoted if len(value) >= MIN_VALUE)
