"""What a worker is asked beyond `host/api.py`."""

from msgspec import Struct

from order_taker.config import Agent
from order_taker.host.api import OpenSession, Request, Terms


class Description(Struct, frozen=True):
    version: str
    slots: int
    agents: tuple[Agent, ...]
    # Those that it has a clone of.
    repos: tuple[str, ...]
    sandboxed: tuple[str, ...]


class Describe(Request[Description], frozen=True):
    """The answer comes when it differs from `known`, or after `wait` seconds."""

    known: Description | None = None
    wait: float = 0


class Examine(Request[list[tuple[str, str, str]]], frozen=True):
    """`doctor`'s checks of these repos and of the agents, there. Each finding is a subject, a status and a message."""

    repos: dict[str, Terms]
    agents: tuple[Agent, ...]
    # The daemon's forge.
    server: str


class PrepareVisit(Request[list[str]], frozen=True):
    """The command that opens this session there, once."""

    session: OpenSession
