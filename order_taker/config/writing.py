"""Writes a new config, and adds to one without disturbing what a person wrote."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from order_taker.config.reading import decode, forge_section, naming, parse, read, repo_name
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


def is_watched(path: Path, name: str) -> bool:
    """A file with no repo yet does not parse."""
    with suppress(Problem):
        return name in parse(read(path), path.parent).repos
    return False


def add_repo(path: Path, name: str, clone: Path, push_repo: str = "") -> bool:
    """False when that clone is watched already."""
    content = read(path)
    with naming(path):
        given = decode(content)
        repos = next((given[key] for key in given if spelled(key) == "repos"), 0) if isinstance(given, dict) else 0
        if not isinstance(repos, dict) or name in (_named(key, path) for key in repos):
            # Raises the file's own problem if there is nowhere to add to.
            watched = parse(content, path.parent).repos[name].clone
            if watched.resolve() == clone:
                return False
            raise Problem(f"{name} is watched already, in {watched}. To use {clone}, change its path there.")
        [entry] = as_members({name: {"path": with_tilde(clone), **({"push_repo": push_repo} if push_repo else {})}})
        edited = _edit(content, path, lambda text: _append(text, _repos(text), entry))
    _replace(path.resolve(), edited)
    return True


def _named(key: str, path: Path) -> str:
    """A key may be a URL, on a server that is under a path."""
    return repo_name(key, getattr(forge_section(path), "url", "") if "://" in key else "")


def set_keys(path: Path, name: str | None, values: Mapping[str, object]) -> None:
    """In the entry of a repo that is watched, or with no name at the top level."""

    def change(text: str) -> str:
        brace = text.index("{")
        if name:
            brace = next(member.value for member in _members(text, _repos(text)) if _named(member.key, path) == name)
        for key, member in zip(values, as_members(values), strict=True):
            # A key that is null counts as absent, but may not stand twice.
            old = next((old for old in _members(text, brace) if spelled(old.key) == key), None)
            text = text[: old.start] + member + text[old.end :] if old else _append(text, brace, member)
        return text

    content = read(path)
    with naming(path):
        if name and name not in parse(content, path.parent).repos:
            raise Problem(f"{name} is no longer there. Run `order_taker add` in its clone.")
        edited = _edit(content, path, change)
    _replace(path.resolve(), edited)


def as_members(values: Mapping[str, object]) -> list[str]:
    """Each key with its value, as it stands inside an object."""
    return [json.dumps({key: value}, ensure_ascii=False)[1:-1] for key, value in values.items()]


def _edit(content: bytes, path: Path, change: Callable[[str], str]) -> bytes:
    """In the file's own encoding, and only if the result is a valid config."""
    encoding = json.detect_encoding(content)
    text = content.decode(encoding, "surrogatepass")
    if text.encode(encoding, "surrogatepass") != content:
        raise Problem("The file is not UTF-8 text. Save it as UTF-8.")
    edited = change(text).encode(encoding, "surrogatepass")
    parse(edited, path.parent)
    return edited


def _repos(text: str) -> int:
    return next(member.value for member in _members(text, text.index("{")) if spelled(member.key) == "repos")


def _append(text: str, brace: int, member: str) -> str:
    """After the object's last member, set off by the same white space as it is."""
    at = brace + 1
    if members := list(_members(text, brace)):
        before, at = text[: members[-1].start], members[-1].end
        member = f",{before[len(before.rstrip()) :] or ' '}{member}"
    return text[:at] + member + text[at:]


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
        raise Problem(f"{path} or its directory is read-only. Make it writable, or make the change where it is made.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as directory:
        draft = Path(directory, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, draft)
        draft.replace(path)
