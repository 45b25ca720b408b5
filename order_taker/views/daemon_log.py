"""Reads the daemon's log as it grows, across rotation."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

Record = dict[str, Any]


class LogReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        # Held open, so that it is still known after it has been renamed.
        self._file: BinaryIO | None = None

    def read(self) -> list[bytes]:
        """The whole lines written since the last call, oldest first."""
        lines: list[bytes] = []
        for newer in self._newer_files():
            if self._file:
                with self._file:
                    lines += self._file.readlines()
            self._file = newer
        if self._file and (last := self._file.readlines()):
            if not last[-1].endswith(b"\n"):
                self._file.seek(-len(last.pop()), os.SEEK_CUR)
            lines += last
        return lines

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _newer_files(self) -> list[BinaryIO]:
        # Rotation moves files to higher numbers, so looking in that order misses none, though it may meet one twice.
        backups = [path for path in self._path.parent.glob(f"{self._path.name}.*") if path.suffix[1:].isdecimal()]
        highest = max((int(path.suffix[1:]) for path in backups), default=0)
        found: list[BinaryIO] = []
        for suffix in ("", *(f".{number}" for number in range(1, min(highest, 100) + 2))):
            with suppress(FileNotFoundError):
                file = self._path.with_name(self._path.name + suffix).open("rb")
                if self._file and os.path.sameopenfile(file.fileno(), self._file.fileno()):
                    file.close()
                    break
                if any(os.path.sameopenfile(file.fileno(), other.fileno()) for other in found):
                    file.close()
                else:
                    found.insert(0, file)
        return found


def record(line: bytes) -> Record:
    """A line that a full disk cut short is shown as it is."""
    text = line.decode(errors="replace").strip()
    with suppress(ValueError):
        # Encoded again to mend halves of emoji, which JSON allows and text does not.
        if isinstance(
            found := json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")), dict
        ):
            return found
    return {"event": text}
