"""A thread's site when it is sandboxed."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NoReturn

from order_taker.config import Config
from order_taker.errors import Problem
from order_taker.host.site import Site


def private_paths(config: Config) -> tuple[Path, ...]:
    """What the config names that no sandbox may read."""
    keys = (config.file.github.token_file, config.file.github.private_key_file)
    return (*(Path(key) for key in keys if key), *(repo.clone for repo in config.repos.values()))


@dataclass(frozen=True)
class SandboxedSite(Site):
    hidden: tuple[Path, ...] = ()

    confines: ClassVar[bool] = True

    def _refuse(self, *args: object, **options: object) -> NoReturn:
        raise Problem("This version has no sandbox, and nothing runs without one. Upgrade order_taker.")

    planning_directory = open = make_candidate = prepare_proving_ground = clean_up = command = _refuse
