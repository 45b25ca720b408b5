"""Says what will be created, asks, plays, tidies up, and reports."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from order_taker import config, forges
from order_taker.config import Agent
from order_taker.demo import world
from order_taker.demo.on_repo.person import Person
from order_taker.demo.on_repo.target import Target, find_target
from order_taker.demo.on_repo.traces import Traces
from order_taker.demo.play import REAL, SCRIPTED
from order_taker.demo.screen import Screen
from order_taker.errors import Problem
from order_taker.forge.errors import ForgeError
from order_taker.forge.measures import Seen
from order_taker.host.clone import Clone
from order_taker.host.git import Git, GitError, Origin
from order_taker.paths import Paths
from order_taker.poller.admission import DEMO_SEAL
from order_taker.system.env_file import adopt
from order_taker.system.environment import without_tokens
from order_taker.views.text import printable

PLAN = """This plays the demo on {url}, a {visibility} repo. The account {login}, with the token from {source}, \
is both the person and the daemon. It will create:

  - the branch {base}, which holds only a toy project
  - one issue, with a few comments and reactions
  - a branch for that issue, named {prefix}issue-NUMBER
  - one pull request between those two branches, which it reviews and merges

Then it deletes both branches, even after Ctrl-C. The issue and the pull request stay, closed. Those who watch the \
repo may be notified, and workflows or apps that react to issues and pull requests may run.

It does not touch {default}, other issues, or your clone, config and state.
"""
# What it takes to reach a server from behind a proxy, or one with a certificate of a company's own.
NETWORK = (
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"),
)
VERDICTS = {True: "yes", False: "NO", None: "unknown"}
NOT_REACHED = Seen(None, "The demo did not get this far.")


def play_on(name: str, agent: Agent | None, agreed: Callable[[], bool]) -> None:
    screen = Screen()
    world.require_programs(agent)
    paths = Paths.default()
    settings, environ = _way_to_forge(paths)
    try:
        target = find_target(name, paths, settings, environ)
        _announce(screen, target, agent)
        if agreed():
            _play(screen, target, agent, settings, environ)
        else:
            screen.tell("Nothing was created.")
    except (ForgeError, GitError) as error:
        raise Problem(f"The demo could not go on. {error}") from None


def _way_to_forge(paths: Paths) -> tuple[config.ForgeSettings, Mapping[str, str]]:
    """The server and the token, from the user's config."""
    if not paths.config.exists():
        return config.GitHub(), os.environ
    own = config.load(paths.config)
    return own.file.forge, adopt(own, os.environ)


def _announce(screen: Screen, target: Target, agent: Agent | None) -> None:
    screen.tell("order_taker demo\n", "bold")
    screen.tell(
        PLAN.format(
            url=target.url,
            visibility="private" if target.repo.private else "public",
            login=target.me.login,
            source=target.forge.credentials.source,
            base=target.base,
            prefix=target.prefix,
            default=target.repo.default_branch,
        )
    )
    screen.tell(f"{REAL.format(agent=agent) if agent else SCRIPTED}\n", "yellow")


def _play(
    screen: Screen, target: Target, agent: Agent | None, section: config.ForgeSettings, environ: Mapping[str, str]
) -> None:
    forge, measures = target.forge, target.forge.measures(target.repo.full_name)
    seen: dict[str, Seen] = {}
    with world.scratch() as (root, stack):
        env = world.environment(root, agent, {section.kind.token_variable: forge.credentials.token()})
        env |= {name: value for name, value in environ.items() if name.upper() in NETWORK}
        backend = world.furnish(root, stack, env | {DEMO_SEAL: target.marker})
        clone = _new_clone(root / "tab", target, env)
        traces = Traces(target, clone, backend.store)
        stack.callback(_finish, screen, forge.title, traces, measures.assumptions, seen)

        with screen.waiting("Setting up"):
            # Before the daemon starts, since it spends the same quota.
            seen |= measures.at_rest()
            traces.push_base()
            settings = {
                "authorized_authors": [target.me.login],
                # The account that replies is the person's too, and has to be heard.
                "own_account": "person",
                "go_word": target.go_word,
                "base_branch": target.base,
                "branch_prefix": target.prefix,
                "poll_interval_seconds": 1,
                # The repo's own checks know nothing of the toy project.
                "fix_checks": False,
                section.kind.key: forges.section(section, environ),
            }
            world.configure(backend.paths, target.repo.full_name, clone.git.cwd, agent, settings)
            desk = world.start_daemon(root, stack, backend, agent)
            [watched] = backend.store.machine().repos.values()
            # What is as old as the first poll may be left alone.
            target.wait_past(watched.baseline.issues)
        Person(target, desk, clone, traces, screen, seen).play()
    if traces.left:
        raise Problem("The demo could not remove all that it made. What remains is named above.")
    if wrong := [assumption for assumption, one in seen.items() if one.holds is False]:
        raise Problem(f"Not all that order_taker assumes held here: {'; '.join(wrong)}. The table has what was seen.")


def _new_clone(path: Path, target: Target, env: Mapping[str, str]) -> Clone:
    """Nothing of the repo is fetched into it."""
    credentials = target.forge.credentials
    path.mkdir()
    git = Git(path, without_tokens(env, credentials.secrets()))
    git("init", "--quiet", f"--initial-branch={target.base}")
    git("remote", "add", "origin", f"{target.url}.git")
    return Clone(git, Origin(target.forge.server, target.repo.full_name, credentials.token))


def _finish(screen: Screen, forge: str, traces: Traces, assumptions: tuple[str, ...], seen: Mapping[str, Seen]) -> None:
    # The terminal or the pipe may be gone, at which rich exits.
    with suppress(OSError, SystemExit):
        screen.tell(f"\nTidying up on {forge}.")
    traces.remove()
    with suppress(OSError, SystemExit):
        for line in traces.done:
            screen.aside(line)
        if traces.issue_url:
            screen.tell(f"The thread is at {traces.issue_url}")
        rows = [(assumption, seen.get(assumption, NOT_REACHED)) for assumption in assumptions]
        screen.tell()
        screen.table(("We assume", "It saw", "Holds"), [(name, one.text, VERDICTS[one.holds]) for name, one in rows])
    with suppress(OSError):
        for line in traces.left:
            print(printable(line), file=sys.stderr, flush=True)
