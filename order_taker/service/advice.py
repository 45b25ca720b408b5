"""What works in the installing shell and will not in the service."""

import re
import shutil
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from order_taker.config import AGENTS, Config, ForgeSettings, GitHub
from order_taker.errors import Problem
from order_taker.forges import sign_in
from order_taker.paths import Paths
from order_taker.service import launch
from order_taker.system.environment import INHERITED, TOKENS
from order_taker.system.variables import OF_A_MODEL, PLAIN

# These describe one terminal or login, so no service misses them.
OF_A_TERMINAL = re.compile(
    r"_.*|(OLD)?PWD|SHLVL|TMPDIR|PS\d|PROMPT.*|HIST.*|HOSTNAME|MAIL|MOTD_SHOWN|(MAN|INFO|F)PATH|EDITOR|VISUAL|PAGER"
    r"|LESS.*|COLUMNS|LINES|LS_?COLORS|(NO_|CLI)COLOR|COLOR(TERM|FGBG)|(LC_|I)?TERM.*|TMUX.*|STY|WINDOW.*|ZSH|ZDOTDIR"
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY|(XDG|DBUS|GNOME|KDE|GTK|QT|VTE|XPC|VSCODE|KITTY|GHOSTTY|BASH_FUNC)_.*"
    r"|SSH_(CLIENT|CONNECTION|TTY|AGENT_PID)|GPG_TTY|COMMAND_MODE|SECURITYSESSIONID|LaunchInstanceID|DESKTOP_SESSION"
)
# Where ssh-agent and a forwarded agent put a socket whose name is new each time.
PASSING_SOCKET = re.compile(r"/ssh-[^/]+/agent\.\d+$|/\.ssh/agent/s\.[^/]+$")


class Gap(NamedTuple):
    cause: str
    fix: str


def gaps(config: Config | None, paths: Paths, shell: Mapping[str, str], service: Mapping[str, str]) -> Iterator[Gap]:
    """Those that are likely to stop work. `service` is the whole of its environment, with env_file."""
    forge = config.file.forge if config else GitHub()
    if not (forge.token_file or (config and config.file.github.app_id)):
        yield from _token_gaps(forge, paths, shell, service)
    missing, kept = _missing(shell, service), launch.environment(shell)
    if names := [name for name in missing if name in kept]:
        yield Gap(f"The service was installed without {', '.join(names)}.", "Run `order_taker install` again.")
    if names := [name for name in missing if name not in kept and _matters(name)]:
        yield Gap(
            f"The service will not have {', '.join(names)}, since its file holds no secret.", _give(config, paths)
        )
    for program in ("git", *AGENTS):
        here, there = (shutil.which(program, path=one.get("PATH")) for one in (shell, service))
        if here and not there:
            fix = "Run `order_taker install` again, or correct PATH if env_file sets it."
            yield Gap(f"The service's PATH has no {program}, though this shell's does.", fix)
    if PASSING_SOCKET.search(service.get("SSH_AUTH_SOCK", "")):
        yield Gap(
            "SSH_AUTH_SOCK names a socket that ends with this login, and the service then loses your SSH keys.",
            "Use an agent with a fixed socket (`ssh-agent -a PATH`), and run `order_taker install` again.",
        )


def others(config: Config | None, paths: Paths, shell: Mapping[str, str], service: Mapping[str, str]) -> Iterator[Gap]:
    """The rest of what is left behind. Only the user knows whether a build or an agent needs it."""
    if names := [name for name in _missing(shell, service) if not _matters(name)]:
        fix = _give(config, paths)
        yield Gap(f"Not known to be free of secrets, and so left out of the service: {', '.join(names)}.", fix)


def _missing(shell: Mapping[str, str], service: Mapping[str, str]) -> list[str]:
    names = sorted(name for name, value in shell.items() if value and name not in (*service, *TOKENS, *INHERITED))
    return [name for name in names if PLAIN.fullmatch(name) or not OF_A_TERMINAL.fullmatch(name)]


def _matters(name: str) -> bool:
    return bool(PLAIN.fullmatch(name) or OF_A_MODEL.fullmatch(name))


def _give(config: Config | None, paths: Paths) -> str:
    if config and config.file.env_file:
        where = f"env_file, {config.file.env_file}"
    else:
        where = f"a file of mode 0600, set env_file to its path in {paths.config}"
    return f"Put what it needs as NAME=value lines in {where}, and run `order_taker restart`."


def _token_gaps(
    forge: ForgeSettings, paths: Paths, shell: Mapping[str, str], service: Mapping[str, str]
) -> Iterator[Gap]:
    fix = (
        f"Put the token in a file that only you can read, set {forge.kind.key}.token_file to its path in "
        f"{paths.config}, and run `order_taker restart`. "
        f"A line {forge.kind.token_variable}=VALUE in env_file works too."
    )
    (here, source), (there, its_source) = _token(forge, shell), _token(forge, service)
    if not there and not here:
        yield Gap(f"No {forge.kind.title} token was found, so the service cannot sign in.", fix)
    elif not there:
        yield Gap(f"The token exists only in this shell's environment ({source}), so the service cannot sign in.", fix)
    elif here and here != there and its_source not in TOKENS:
        yield Gap(f"The service will not have {source}. It will use `gh`'s token, which may be another account's.", fix)


def _token(forge: ForgeSettings, environ: Mapping[str, str]) -> tuple[str, str]:
    try:
        credentials = sign_in(forge, environ)
    except Problem:
        return "", ""
    return credentials.token(), credentials.source
