"""Writes a new config, and adds to one without disturbing what a person wrote."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from order_taker.config.reading import decode, naming, parse, read, repo_name
from order_taker.config.shape import spelled
from order_taker.errors import Problem

BETWEEN = re.compile(r"[\s,:]*")


class Member(NamedTuple):
    """A key of an object, with where it starts and where its value starts and ends."""

    key: str
    start: int
    value: int
    end: int


def refuse_to_overwrite(path: Path) -> None:
    if os.path.lexists(path):
        raise Problem(f"There is a config at {path} already. Edit it, or watch another clone with `order_taker add`.")


def render(values: dict[str, object]) -> bytes:
    return f"{json.dumps(values, indent=2, ensure_ascii=False)}\n".encode(errors="surrogateescape")


def create(path: Path, content: bytes) -> None:
    refuse_to_overwrite(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def with_tilde(path: Path) -> str:
    """So that a config kept with one's dotfiles works on another machine."""
    home = Path.home().resolve()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


def add_repo(path: Path, name: str, clone: Path) -> bool:
    """False when that clone is watched already."""
    content = read(path)
    with naming(path):
        given, encoding = decode(content), json.detect_encoding(content)
        repos = next((given[key] for key in given if spelled(key) == "repos"), 0) if isinstance(given, dict) else 0
        if not isinstance(repos, dict) or name in map(repo_name, repos):
            # Raises the file's own problem if there is nowhere to add to.
            watched = parse(content, path.parent).repos[name].clone
            if watched.resolve() == clone:
                return False
            raise Problem(f"{name} is watched already, in {watched}. To use {clone}, change its path there.")
        text = content.decode(encoding, "surrogatepass")
        if text.encode(encoding, "surrogatepass") != content:
            raise Problem("The file is not UTF-8 text. Save it as UTF-8.")
        entry = json.dumps({name: {"path": with_tilde(clone)}}, ensure_ascii=False)[1:-1]
        edited = _insert(text, entry).encode(encoding, "surrogatepass")
        parse(edited, path.parent)
    _replace(path.resolve(), edited)
    return True


def _insert(text: str, entry: str) -> str:
    """After the last repo, set off by the same white space as it is."""
    repos = next(member for member in _members(text, text.index("{")) if spelled(member.key) == "repos")
    at = repos.value + 1
    if entries := list(_members(text, repos.value)):
        before, at = text[: entries[-1].start], entries[-1].end
        entry = f",{before[len(before.rstrip()) :] or ' '}{entry}"
    return text[:at] + entry + text[at:]


def _members(text: str, brace: int) -> Iterator[Member]:
    """`text` is known to be JSON."""

    def skip(position: int) -> int:
        found = BETWEEN.match(text, position)
        return found.end() if found else position

    decoder, end = json.JSONDecoder(), brace + 1
    while text[start := skip(end)] != "}":
        key, colon = decoder.raw_decode(text, start)
        end = decoder.raw_decode(text, skip(colon))[1]
        yield Member(key, start, skip(colon), end)


def _replace(path: Path, content: bytes) -> None:
    """In one step, since a daemon may be reading it."""
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise Problem(f"{path} or its directory is read-only. Make it writable, or add the repo where it is made.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as directory:
        draft = Path(directory, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, draft)
        draft.replace(path)
