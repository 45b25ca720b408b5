"""What differs between `claude` and `codex`: argv, stdin, the event stream and its failures."""

from order_taker.agents.base import Cli, Stream, Turn
from order_taker.agents.claude import Claude
from order_taker.agents.codex import Codex
from order_taker.config import Agent

CLIS: dict[Agent, Cli] = {"claude": Claude(), "codex": Codex()}

__all__ = ["CLIS", "Cli", "Stream", "Turn"]
