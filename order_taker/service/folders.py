"""The folders that macOS lets a terminal read, and not a launchd agent."""

import os
from collections.abc import Iterator
from pathlib import Path

from order_taker.config import Config
from order_taker.service import launch
from order_taker.service.advice import Gap
from order_taker.service.launchd import Launchd
from order_taker.service.manager import Manager

# The last two in the home are iCloud Drive, and the likes of Dropbox. /Volumes has external and network disks.
GUARDED = (
    "~/Documents",
    "~/Desktop",
    "~/Downloads",
    "~/Library/Mobile Documents",
    "~/Library/CloudStorage",
    "/Volumes",
)


def guarded(config: Config | None, manager: Manager) -> Iterator[Gap]:
    if not isinstance(manager, Launchd):
        return
    for what, path in _needed(config, manager).items():
        if path and (folder := next((one for one in GUARDED if _is_in(Path(path), Path(one).expanduser())), "")):
            yield Gap(
                f"{what}, {path}, is in {folder}, which macOS may not let the service read.",
                "Move it elsewhere, such as under ~/code, and correct what names its path.",
            )


def _needed(config: Config | None, manager: Manager) -> dict[str, Path | str]:
    needed: dict[str, Path | str] = {
        "order_taker itself": launch.command(manager.job)[0],
        "The config": manager.paths.config,
        "The state directory": manager.paths.state,
    }
    if config:
        file = config.file
        needed |= {f"The clone of {name}": repo.clone for name, repo in config.repos.items()}
        needed |= {
            "env_file": file.env_file,
            f"{file.forge.kind.key}.token_file": file.forge.token_file,
            "github.private_key_file": file.github.private_key_file,
            "webhook.secret_file": file.webhook.secret_file if file.webhook else "",
        }
    return needed


def _is_in(path: Path, folder: Path) -> bool:
    """A link leads no way around it, and a Mac's disk usually ignores case."""
    inner, outer = (Path(os.path.realpath(one).casefold()) for one in (path, folder))
    return inner.is_relative_to(outer)
