"""Looks up the fork that `push_repo` names."""

from order_taker.errors import Problem
from order_taker.github.client import Client
from order_taker.github.errors import Refused
from order_taker.github.payloads import Repository
from order_taker.github.reads import Reader


def find_fork(client: Client, name: str, watched: Repository) -> Repository:
    """GitHub opens a pull request only between two repos of one family."""
    mend = f"Fork {watched.full_name} on GitHub, and name that fork as push_repo in the config."
    try:
        fork = Reader(client, name).repository()
    except Refused as refusal:
        raise Problem(f"push_repo is {name}, which cannot be read. {refusal}.\n{mend}") from None
    if fork.family != watched.family:
        raise Problem(f"push_repo is {name}, which is not a fork of {watched.full_name}.\n{mend}")
    return fork
