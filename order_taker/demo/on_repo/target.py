"""Finds the user's repo, and refuses one that the demo cannot or must not be played on. It only reads."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from order_taker import config, forges
from order_taker.config.settings import BRANCH_PREFIX
from order_taker.core.intake.activity import Account
from order_taker.core.text.marker import marker_id, seal
from order_taker.errors import Problem
from order_taker.forge.api import Forge, Writer
from order_taker.forge.errors import NoRepo, Refused
from order_taker.forge.measures import eventually
from order_taker.forge.values import Repository
from order_taker.health import read_health
from order_taker.paths import Paths
from order_taker.service.launchd import RUBY_LABEL, plist_of
from order_taker.system.presence import daemon_pid


@dataclass(frozen=True)
class Target:
    forge: Forge
    repo: Repository
    me: Account
    # The forge's time before anything was created.
    since: int
    # Keeps this demo's branch and words apart from any other's.
    tag: int = field(default_factory=lambda: 10**7 + secrets.randbelow(9 * 10**7))
    prefix: str = BRANCH_PREFIX

    @property
    def writer(self) -> Writer:
        return self.forge.open(self.repo.full_name)

    @property
    def url(self) -> str:
        return f"{self.forge.server}/{self.repo.full_name}"

    @property
    def base(self) -> str:
        return f"{self.prefix}demo-{self.tag}"

    @property
    def go_word(self) -> str:
        """No word that the user may have chosen for a tool of their own."""
        return f"go{self.tag}"

    @property
    def marker(self) -> str:
        """It names no thread and no write, so no daemon takes it for an answer."""
        return marker_id(0, 0, self.tag)

    def wait_past(self, time: int) -> None:
        """A forge counts in whole seconds."""
        eventually(lambda: self.forge.identify(self.repo.full_name, 0, {}).time > time)

    def sealed(self, text: str) -> str:
        return seal(text, self.marker)


def find_target(name: str, paths: Paths, settings: config.ForgeSettings, environ: Mapping[str, str]) -> Target:
    # An address would name a server too, and the config alone says which that is.
    if not name or config.repo_name(name) != name.lower():
        raise Problem(f"{name!r} does not name a repo. Write it as OWNER/REPO.")
    # With a token even where the daemon is an App, since a person has to be played.
    forge = forges.connect(settings, environ, forges.token(settings, environ))
    try:
        repo, since, _ = forge.identify(name, 0, {})
    except Refused as refusal:
        raise refusal.of_repo(name) from None
    assert repo
    faults = (
        (repo.archived, "is archived"),
        (not repo.has_issues, "has issues turned off"),
        (not repo.has_pull_requests, "has pull requests turned off"),
        (repo.may_push is False, f"takes no pushes with the token from {forge.credentials.source}"),
    )
    if fault := next((text for found, text in faults if found), ""):
        raise Problem(f"{repo.full_name} {fault}, so the demo cannot be played there. Name another repo.")
    _refuse_if_watched(forge, repo, paths)
    return Target(forge, repo, forge.account(), since, prefix=_prefix(paths, name))


def _prefix(paths: Paths, name: str) -> str:
    """The user's own, since the repo's rules may allow no other."""
    if not paths.config.exists():
        return BRANCH_PREFIX
    own = config.load(paths.config)
    return own.repos.get(name.lower(), own.file).branch_prefix


def _refuse_if_watched(forge: Forge, repo: Repository, paths: Paths) -> None:
    def is_it(name: str) -> bool:
        """A config may have it under a name that it had before."""
        with suppress(Refused, NoRepo):
            return forge.open(name).repository().id == repo.id
        return False

    for daemon, names in _daemons(paths):
        if repo.full_name.lower() in names or any(map(is_it, names)):
            raise Problem(f"{daemon} watches {repo.full_name}. Stop it for the demo, or name another repo.")


def _daemons(paths: Paths) -> Iterator[tuple[str, set[str]]]:
    """Those on this machine, each with its repos. A service may lack this shell's `XDG_*`, so the home counts too."""
    home = Paths.by_ruby()
    for place in (paths, home):
        if pid := daemon_pid(place):
            yield f"A running daemon, process {pid},", _watched(place)
    if (agent := plist_of(RUBY_LABEL)).exists() and home.config.exists():
        yield f"The Ruby tool, whose launchd agent is {agent},", set(config.load(home.config).repos)


def _watched(paths: Paths) -> set[str]:
    """With a broken config a daemon keeps its last good one, and only its report says which repos that has."""
    reported = set(read_health(paths).repos)
    try:
        return reported | set(config.load(paths.config).repos)
    except Problem:
        if not reported:
            raise
        return reported
