from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from order_taker.paths import Paths

if TYPE_CHECKING:
    from order_taker.fleet.requests import Examine


@click.command()
@click.argument("name")
# What `resume` runs here, through ssh.
@click.option("--visit", type=click.Path(path_type=Path), hidden=True)
def worker(name: str, visit: Path | None) -> None:
    """Run agents here for a daemon on another machine.

    NAME is what that daemon's `run_on` calls this machine. A worker neither polls nor posts.
    """
    from order_taker.config.machines import worker_name

    if visit:
        from order_taker.worker.visits import receive

        raise SystemExit(receive(worker_name(name), visit))
    from order_taker.worker.main import run

    run(worker_name(name), Paths.default(), _examine)


def _examine(paths: Paths, environ: Mapping[str, str], asked: "Examine") -> list[tuple[str, str, str]]:
    from order_taker.doctor import examine_worker

    return examine_worker(paths, environ, asked)
