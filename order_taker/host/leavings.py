"""What `setup` left in a checkout, so that it can be kept and all else removed. No link is followed."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from order_taker.system.files import delete

# No file has this stamp. It is for one that `setup` deleted, or that was changed later through a hard link.
LOST = "lost"


def survey(top: Path, tracked: Mapping[str, bool], began: float, ended: float) -> dict[str, str]:
    """Each path's stamp. `tracked` says of each of the commit's paths whether it is a submodule."""
    ours, submodules = _with_parents(tracked), tuple(f"{name}/" for name, is_one in tracked.items() if is_one)
    there = {name: found for name, found in _walk(top) if not (name.startswith(submodules) and "/.git/" in name)}
    made = {
        name: _stamp(found) if found.st_mtime <= ended else LOST
        for name, found in there.items()
        if not (name in ours or name.startswith(submodules))
        or (found.st_ctime > began and not stat.S_ISDIR(found.st_mode))
    }
    return made | {name: LOST for name in tracked if not os.path.lexists(top / name)}


def sweep(top: Path, tracked: Mapping[str, bool], left: Mapping[str, str]) -> None:
    """Submodules are emptied too. A checkout makes them again."""
    ours = _with_parents(tracked)
    for name, _ in _walk(top):
        if name not in ours and name not in left:
            delete(top / name)


def is_intact(top: Path, left: Mapping[str, str]) -> bool:
    return sum(left.get(name) == _stamp(found) for name, found in _walk(top)) == len(left)


def _with_parents(tracked: Mapping[str, bool]) -> set[str]:
    return {*tracked, *(str(one) for parent in set(map(os.path.dirname, tracked)) for one in _lineage(parent))}


def _lineage(directory: str) -> list[PurePath]:
    return [PurePath(directory), *PurePath(directory).parents]


def _stamp(found: os.stat_result) -> str:
    """Not the time of its inode's change: package managers link one file into many checkouts."""
    return "directory" if stat.S_ISDIR(found.st_mode) else f"{found.st_mode:o} {found.st_size} {found.st_mtime_ns}"


def _walk(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """A directory comes before what it holds, and may be deleted then. It leaves out the checkout's own `.git`."""
    waiting = [""]
    while waiting:
        for entry in list(os.scandir(top / (prefix := waiting.pop()))):
            if (name := prefix + entry.name) != ".git":
                yield name, (found := entry.stat(follow_symlinks=False))
                if stat.S_ISDIR(found.st_mode) and os.path.lexists(entry):
                    waiting.append(f"{name}/")
