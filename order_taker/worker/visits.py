"""A person's `resume` arrives here by ssh, with a shell that has nothing of the worker's environment."""

import os
import signal
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from order_taker import config, forges
from order_taker.errors import Problem
from order_taker.host import api
from order_taker.hosts import local_host
from order_taker.paths import Paths
from order_taker.system.env_file import with_env_file
from order_taker.system.files import write_atomically
from order_taker.system.variables import is_plain


class Visit(Struct, frozen=True):
    session: api.OpenSession
    config: str
    state: str
    # Those of the worker's variables that hold no secret.
    environ: dict[str, str]


def prepare(name: str, paths: Paths, environ: Mapping[str, str], session: api.OpenSession) -> list[str]:
    directory, slug = paths.state / "visits", session.scope.key.slug
    directory.mkdir(exist_ok=True)
    for unused in directory.glob(f"{slug}.*"):
        unused.unlink(missing_ok=True)
    plain = {variable: value for variable, value in environ.items() if is_plain(variable, value)}
    file = directory / f"{slug}.{uuid.uuid4().hex}"
    write_atomically(file, msgspec.json.encode(Visit(session, str(paths.config), str(paths.state), plain)))
    return [sys.executable, "-P", "-m", "order_taker", "worker", name, "--visit", str(file)]


def receive(name: str, file: Path) -> int:
    """Returns the agent's exit status."""
    try:
        visit = msgspec.json.decode(file.read_bytes(), type=Visit)
        file.unlink()
    except (OSError, msgspec.DecodeError):
        raise Problem(f"Cannot use {file}. Check that `ssh {name}` signs in as the worker's user, there.") from None
    paths, key = Paths(Path(visit.config), Path(visit.state)), visit.session.scope.key
    os.environ.update(visit.environ)
    settings = config.load(paths.config)
    environ = with_env_file(settings, os.environ)
    secrets: list[str] = []
    with suppress(Problem):
        secrets = forges.token(settings.file.forge, environ).secrets()
    host = local_host(paths, environ, lambda: settings, str, lambda: secrets)
    if not host.ask(api.Lock(key)):
        print(f"A run or another terminal on {name} has this thread. Waiting for it to finish.", file=sys.stderr)
        host.ask(api.Lock(key, wait=True))
    # The terminal is lost with ssh, as after a `/stop`, and an agent may pay that no heed.
    signal.signal(signal.SIGHUP, lambda *_: host.ask(api.Cancel(key)))
    return host.ask(visit.session)
