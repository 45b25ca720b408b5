"""Who is heard in a repo."""

from msgspec import Struct

from order_taker.config import ConfigFile, Repo
from order_taker.core.intake.activity import NOBODY, Account
from order_taker.core.machine import Machine
from order_taker.core.outlook import Machines


class Door(Struct, frozen=True):
    settings: Repo
    authorized: frozenset[int]
    bots: frozenset[int] = frozenset()
    me: Account = NOBODY
    # The marker that `demo --on` seals its person's words with. Its daemon hears those alone, and no other hears them.
    demo: str = ""
    # The authorized handles that a comment can be meant for instead of the agent.
    people: frozenset[str] = frozenset()
    # All that comes through it is meant for the agent, as from `say` or `take`.
    is_addressed: bool = False
    # Set when it is also a go, to how that was given.
    go: str = ""
    machines: Machines = {}

    @property
    def assignee(self) -> str:
        """The login whose assignment is ours. On a shared account it is the person's, unless `start_on` says so."""
        is_shared = self.me.id in self.authorized and "assigned" not in self.settings.start_on
        return "" if is_shared else self.me.login.casefold()


def door_of(settings: Repo, file: ConfigFile, machine: Machine, me: Account) -> Door:
    unheard = {me.id} if is_bot(settings, file, machine.ruby is not None, me.login) else set()
    authorized, bots = machine.authorized(settings) - unheard, machine.review_bots(settings) - unheard
    people = frozenset(
        handle for handle in settings.authorized_authors if machine.pins.get(handle) in authorized - {me.id}
    )
    return Door(settings, authorized, bots, me, people=people)


def is_bot(settings: Repo, file: ConfigFile, after_ruby: bool, login: str) -> bool:
    """Whether the account that replies is nobody's own."""
    if file.own_account:
        return file.own_account == "bot"
    # An account that is the only author is a person's, or nobody could be heard at all.
    others = set(settings.authorized_authors) - {login.lower()}
    return bool(file.github.app_id or (after_ruby and others))
