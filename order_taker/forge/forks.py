"""Looks up the fork that `push_repo` names."""

from order_taker.errors import Problem
from order_taker.forge.api import Forge
from order_taker.forge.errors import Refused
from order_taker.forge.values import Repository


def find_fork(forge: Forge, name: str, watched: Repository) -> Repository:
    """A pull request is opened only between two repos of one family."""
    mend = f"Fork {watched.full_name} on {forge.title}, and name that fork as push_repo in the config."
    try:
        fork = forge.open(name).repository()
    except Refused as refusal:
        raise Problem(f"push_repo is {name}, which cannot be read. {refusal}.\n{mend}") from None
    if not fork.is_kin_of(watched):
        raise Problem(f"push_repo is {name}, which is not a fork of {watched.full_name}.\n{mend}")
    return fork
