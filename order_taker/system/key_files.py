"""Reads the files that `temporal` names. No error quotes one."""

import shlex
import stat
from contextlib import suppress
from pathlib import Path

from order_taker.config import Config
from order_taker.config.settings import Temporal
from order_taker.errors import Problem

MIN_KEY, MIN_KINDS, MAX_BYTES = 32, 10, 1_048_576


def read(name: str, setting: str) -> bytes:
    path = Path(name)
    try:
        # Opening a pipe would wait for its writer.
        if not stat.S_ISREG((status := path.stat()).st_mode) or status.st_size > MAX_BYTES:
            raise Problem(f"temporal.{setting}, {path}, is not a small, regular file. Check that it is the right one.")
        return path.read_bytes().strip()
    except OSError as error:
        raise Problem(f"Cannot read temporal.{setting}, {path}: {error.strerror}. Put the file there.") from None


def fleet_key(settings: Temporal) -> bytes:
    key, path = read(settings.key_file, "key_file"), shlex.quote(settings.key_file)
    if len(key) < MIN_KEY or len(set(key)) < MIN_KINDS:
        raise Problem(
            f"temporal.key_file, {settings.key_file}, must hold at least {MIN_KEY} random characters. "
            f"Run `(umask 077; openssl rand -hex 32 > {path})`, and copy that file to every machine."
        )
    if (mode := stat.S_IMODE(Path(settings.key_file).stat().st_mode)) & 0o077:
        raise Problem(f"temporal.key_file has mode {mode:04o}, which lets others in. Run `chmod 600 {path}`.")
    return key


def private(config: Config) -> list[Path]:
    temporal = config.file.temporal
    names = (temporal.key_file, temporal.api_key_file, temporal.tls_key_file) if temporal else ()
    return [Path(name) for name in names if name]


def secrets(config: Config) -> set[str]:
    """What to redact. An agent outside the sandbox can read these files."""
    found: set[str] = set()
    for path in private(config):
        with suppress(Problem):
            lines = read(str(path), "").decode(errors="replace").splitlines()
            found |= {line.strip() for line in lines if len(line) >= MIN_KEY // 2 and not line.startswith("-----")}
    return found
