"""What the files of `copy_files` hold, so that it can be kept out of comments, commits and rescue refs."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from order_taker.config import Repo

# Shorter values, such as `true` or a port, are all over ordinary text.
MIN_VALUE = 16
MAX_READ = 1_048_576
VALUE = re.compile(
    r"""^[ \t]*(?:export )?["']?[\w.-]+["']?[ \t]*[=:][ \t]*(.*)|^[ \t]*([^\s#]\S*)[ \t\r]*$""", re.MULTILINE
)
QUOTED = re.compile(r""""([^"\n]*)"(?!\s*:)|'([^'\n]*)'""")
SECRETS_NAME = re.compile(r"""(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|salt)["']?[ \t]*[=:]""", re.IGNORECASE)
WORD = re.compile(r"[A-Za-z0-9+=]{16,}")


class Copy(NamedTuple):
    """One file. Of a large or unreadable one, only the name is known."""

    name: str
    content: bytes = b""
    values: frozenset[str] = frozenset()
    # Redacting an address such as http://localhost:3000 costs little, but blocking every commit that has it would.
    secrets: frozenset[str] = frozenset()


def listed_files(settings: Repo) -> Iterator[Path]:
    """Each file that is there to copy, relative to the clone."""
    for name in settings.copy_files:
        source = settings.clone / name
        found = sorted(source.rglob("*")) if source.is_dir() else [source]
        yield from (path.relative_to(settings.clone) for path in found if path.is_file())


def read_copies(settings: Repo) -> list[Copy]:
    return [_copy(settings.clone, name) for name in listed_files(settings)]


def names(settings: Repo) -> list[str]:
    return [str(name) for name in listed_files(settings)]


def digests(settings: Repo) -> dict[str, str]:
    return {name: digest(settings.clone / name) for name in names(settings)}


def digest(path: Path) -> str:
    """Empty for a file that cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _copy(clone: Path, name: Path) -> Copy:
    # One file that cannot be read must not leave the others' values unguarded.
    with suppress(OSError):
        if (stat := (clone / name).stat()).st_size <= MAX_READ:
            return _read(clone, name, stat.st_mtime_ns)
    return Copy(str(name))


@lru_cache(maxsize=1024)
def _read(clone: Path, name: Path, changed: int) -> Copy:
    content = (clone / name).read_bytes().strip()
    lines = {line: _values(line) for line in content.decode("utf-8-sig", errors="replace").splitlines()}
    values = frozenset(value for found in lines.values() for value in found)
    secrets = frozenset(value for line, found in lines.items() for value in found if _is_secret(line, value))
    return Copy(str(name), content if len(content) >= MIN_VALUE else b"", values, secrets)


def _values(line: str) -> list[str]:
    bare = [re.split(r"\s+#", value)[0].strip(" \t\r,\"'") for pair in VALUE.findall(line) for value in pair]
    quoted = [value for pair in QUOTED.findall(line) for value in pair]
    return [value for value in bare + quoted if len(value) >= MIN_VALUE]


def _is_secret(line: str, value: str) -> bool:
    """By what it is called, or because part of it looks random."""
    is_random = any(re.search(r"\d", word) and re.search("[A-Za-z]", word) for word in WORD.findall(value))
    return is_random or bool(SECRETS_NAME.search(line))
