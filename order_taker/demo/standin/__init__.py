"""A local stand-in for GitHub: REST, GraphQL and git over HTTP, on loopback."""

from .app import StandIn
from .boards import Board
from .clock import Clock
from .faults import Fault
from .model import Account, Check, Comment, Inline, Issue, Item, Note, Pull, Repo, Review
from .wire import Refused, Request

__all__ = [
    "Account",
    "Board",
    "Check",
    "Clock",
    "Comment",
    "Fault",
    "Inline",
    "Issue",
    "Item",
    "Note",
    "Pull",
    "Refused",
    "Repo",
    "Request",
    "Review",
    "StandIn",
]
