"""Small file operations that must survive a crash."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """Readers see the old file or the whole new one, private to the user."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        if durable:
            os.fsync(file.fileno())
    draft.replace(path)


def tail(path: Path, size: int = 8000) -> str:
    """The last whole lines of a file, so that no secret is cut in two and missed by redaction."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - size))
        text = file.read(size).decode(errors="replace")
    return (text.partition("\n")[2] or text.partition(" ")[2]) if start else text
