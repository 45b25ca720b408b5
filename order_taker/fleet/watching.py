"""Keeps one question open with a worker. Temporal's timeouts on it tell the daemon when the worker is away."""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from order_taker.core.outlook import Presence
from order_taker.errors import Problem
from order_taker.fleet.remote import RemoteHost
from order_taker.fleet.requests import Describe
from order_taker.host import api

# Each answer renews the worker's leave to push, so twice this is less than `PUSH_LEASE`.
WAIT = 15
# Only a server that is gone lets an answer be this late.
LATE = 15
RETRY_SECONDS = 1


def watch(
    host: RemoteHost, clock: Callable[[], float], tell: Callable[[Presence], None], over: threading.Event
) -> None:
    presence, known = Presence(since=clock()), None
    while not over.is_set():
        try:
            known = host.ask(Describe(known, WAIT), WAIT * bool(known) + LATE)
        except Exception as error:
            cause = str(error) if isinstance(error, api.Away | Problem) else f"{type(error).__name__}: {error}"
            found, known = replace(presence, state="away", cause=cause), None
        else:
            host.vouch()
            repos, sandboxed = frozenset(known.repos), frozenset(known.sandboxed)
            found = Presence("up", presence.since, known.slots, known.agents, repos, known.version, sandboxed)
        if found != presence:
            tell(presence := found if found.state == presence.state else replace(found, since=clock()))
        if not (known or over.is_set()):
            host.give_up()
            over.wait(RETRY_SECONDS)
