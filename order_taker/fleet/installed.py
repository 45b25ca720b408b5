"""Temporal's SDK is an extra, and slow to import, so the engine is reached through here."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from order_taker.config import Config
from order_taker.errors import Problem

if TYPE_CHECKING:
    from order_taker.fleet.engine import Server


def server_of(config: Config) -> "Server":
    if not config.file.temporal:
        raise Problem("The config has no temporal, so no worker can be reached. Add it, with address and key_file.")
    if not find_spec("temporalio"):
        raise Problem("The config has temporal, but its package is not installed. Install `order_taker[temporal]`.")
    from order_taker.fleet.engine import Server

    return Server(config.file.temporal)
