"""Judges the commits that the origin does not yet have."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from order_taker.config import Settings
from order_taker.core import events as e
from order_taker.core.wording.messages import code

MAX_REASONS = 50
# Other spellings that a checkout on macOS or Windows takes for `.git`.
IGNORED_BY_FILESYSTEMS = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])


class Secret(Struct, frozen=True):
    """Where one is and what kind it is, but never its value."""

    kind: str
    commit: str
    # Empty for a commit's message.
    path: str = ""


class Pointer(Struct, frozen=True):
    """A submodule's pointer that is wrong, or seems so."""

    path: str
    fault: Literal["unlisted", "dangling", "backwards"]


class Patch(Struct, frozen=True):
    head: str
    # Every path that a new commit touches. A rename is both of its names.
    paths: list[str]
    size: int
    secrets: list[Secret]
    unscanned: list[str]
    # Between the candidate's base and its head, for people to read.
    changed: list[str]
    stat: str
    # The files to which it adds conflict markers.
    marked: list[str] = []
    pointers: list[Pointer] = []
    # Added and removed, in `changed`.
    lines: tuple[int, int] | None = None


def judge(patch: Patch, settings: Settings) -> e.PolicyChecked:
    doubts = tuple(_doubts(patch))[:MAX_REASONS]
    holds, blocks = (*doubts, *_holds(patch, settings)), tuple(dict.fromkeys(_blocks(patch, settings)))
    return e.PolicyChecked(
        patch.head, tuple(patch.changed), patch.stat, holds[:MAX_REASONS], blocks[:MAX_REASONS], doubts, patch.lines
    )


def _doubts(patch: Patch) -> Iterable[str]:
    """Nearly always mistakes, but now and then meant."""
    yield from (f"{code(path)} has new conflict markers" for path in patch.marked)
    for pointer in patch.pointers:
        if pointer.fault == "backwards":
            yield f"the submodule {code(pointer.path)} moves back to an older commit"


def _holds(patch: Patch, settings: Settings) -> Iterable[str]:
    """A person may release these."""
    policy = settings.policy
    if len(patch.paths) > policy.max_files:
        yield f"it touches {len(patch.paths)} files, and `policy.max_files` is {policy.max_files}"
    if patch.size > policy.max_bytes:
        yield f"it adds {patch.size:,} bytes, and `policy.max_bytes` is {policy.max_bytes:,}"
    # On a Mac, `.Claude/` is `.claude/`.
    protected = [pattern.casefold() for pattern in policy.protected_paths]
    yield from (f"{code(path)} is a protected path" for path in patch.paths if matches(path.casefold(), protected))


def _blocks(patch: Patch, settings: Settings) -> Iterable[str]:
    """Nobody may release these."""
    for secret in patch.secrets:
        if not (secret.path and matches(secret.path, settings.policy.allow_secrets_in)):
            where = code(secret.path) if secret.path else "the message"
            yield f"{where} in commit {secret.commit[:7]} holds {secret.kind}"
    for pointer in patch.pointers:
        if pointer.fault == "unlisted":
            yield f"{code(pointer.path)} is a pointer to a repository that `.gitmodules` lacks, not its files"
        elif pointer.fault == "dangling":
            yield f"the submodule {code(pointer.path)} is at a commit that its own origin lacks: push that there first"
    for path in patch.unscanned:
        yield f"{code(path)} is over 100 MiB, which is too large to check for secrets"
    for path in patch.paths:
        parts = path.casefold().translate(IGNORED_BY_FILESYSTEMS).replace("\\", "/").split("/")
        if any(part.rstrip(". ") in (".git", "git~1") for part in parts):
            yield f"{code(path)} puts a `.git` entry in a tree"


def matches(path: str, patterns: Iterable[str]) -> bool:
    """A pattern names a file, or a directory and all that is in it, from the repo's top. `*` also crosses `/`."""
    for pattern in patterns:
        stem = pattern.removeprefix("./").strip("/")
        for spelling in {stem, stem.removeprefix("**/")}:
            if path == spelling or fnmatchcase(path, spelling) or fnmatchcase(path, f"{spelling}/*"):
                return True
    return False
