"""One sandbox: what it may touch, and the command line that starts something inside it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from order_taker.agents import CLIS
from order_taker.errors import Problem
from order_taker.host.site import Launch

INSTALL = "npm install -g @anthropic-ai/sandbox-runtime@0.0.78"
FIX = (
    f"Install it with `{INSTALL}`. On Linux it also needs bubblewrap, socat, ripgrep and unprivileged user "
    "namespaces. `order_taker doctor` tries it. Nothing was run outside the sandbox."
)
PROBE_SECONDS = 60
INHERITED = re.compile(
    r"PATH|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_(ALL|CTYPE|COLLATE|MESSAGES)|TERM|COLORTERM"
    r"|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS"
)
# srt goes out through these, and gives the sandbox its own instead.
PROXIES = re.compile(r"(HTTPS?|NO)_PROXY", re.IGNORECASE)
# These must start in any sandbox, even when they are installed in the home directory.
PROGRAMS = ("srt", "node", "bash", "socat", "git", "rg")
# srt lets every sandbox write here, where one could leave something for another.
SHARED = Path("/tmp/claude")

# srt leaves sockets behind, and needs them under a short path that is not hidden. It also exits with 0 when it is
# terminated, so success travels through it as another status.
OUTSIDE = """TMPDIR=$(command -p mktemp -d /tmp/order_taker-XXXXXXXX) && export TMPDIR || exit
trap 'command -p rm -rf "$TMPDIR"' EXIT; trap 'exit 143' TERM HUP; trap : INT
"$@"; status=$?; case $status in 213) exit 0;; 0) exit 143;; esac; exit $status"""
FIRST_FILES = "\n".join(
    f'[ -e "$HOME/{name}" ] || echo {shlex.quote(content)} >"$HOME/{name}"'
    for cli in CLIS.values()
    for name, content in cli.first_files.items()
)
# On Linux srt starts its proxy's listeners, on 3128 and 1080, and does not wait for them. This does, for 2 s at most.
AWAIT_PROXY = """for port in 0C38 0438; do tries=0
while [ -r /proc/net/tcp ] && [ $((tries += 1)) -le 50 ] && ! grep -qs ":$port 0*:0000 0A" /proc/net/tcp /proc/net/tcp6
do sleep 0.02; done; done"""
# Without `localhost` in NO_PROXY, tests could not reach servers of their own. With srt's, no model on 127.0.0.1 is.
INSIDE = f"""export HOME="$1" TMPDIR="$1/tmp" CLAUDE_CODE_TMPDIR="$1/tmp" NO_PROXY=localhost no_proxy=localhost
mkdir -p "$TMPDIR" && cd "$2" && shift 2 || exit
{FIRST_FILES}
{AWAIT_PROXY}
"$@"; status=$?; case $status in 0) exit 213;; 213) exit 1;; esac; exit $status"""


@dataclass(frozen=True, kw_only=True)
class Box:
    # The user's environment, of which little is passed on.
    environ: Mapping[str, str]
    hidden: list[Path]
    home: Path
    readable: list[Path] = field(default_factory=list)
    writable: list[Path] = field(default_factory=list)
    # Writable too, but no clone.
    scratch: list[Path] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)
    terminal: bool = False

    def wrap(self, launch: Launch) -> Launch:
        if not (srt := shutil.which("srt", path=self.environ.get("PATH"))):
            raise Problem(f"The sandbox cannot start, because srt is not on PATH. {FIX}")
        # srt plants files where it starts, and opens paths beneath its own HOME: neither may be the sandbox's.
        start, settings = launch.directory / "empty", launch.directory / "sandbox.json"
        for directory in (start, self.home):
            directory.mkdir(parents=True, exist_ok=True)
        settings.write_text(json.dumps(self._settings(launch), indent=1))
        inside = ["/bin/sh", "-c", INSIDE, "sandbox", str(self.home), str(launch.cwd), self._locate(launch.argv[0])]
        argv = ["/bin/sh", "-c", OUTSIDE, "sandbox", srt, "--settings", str(settings), "--", *inside, *launch.argv[1:]]
        env = {
            name: value
            for name, value in self.environ.items()
            if INHERITED.fullmatch(name) or (self.domains and PROXIES.fullmatch(name) and "@" not in value)
        }
        env |= launch.env | {"HOME": str(start)}
        return Launch(argv=argv, cwd=start, env=env, directory=launch.directory)

    def probe(self, script: str = ":", *args: str, programs: tuple[str, ...] = ()) -> str:
        """What a shell script prints in here. The programs' paths follow its arguments."""
        box = replace(
            self, readable=[*self.readable, *(path for name in programs for path in self._installation(name))]
        )
        with tempfile.TemporaryDirectory(prefix="order_taker-") as scratch:
            argv = ["/bin/sh", "-c", script, "probe", *args, *map(self._locate, programs)]
            launch = box.wrap(Launch(argv=argv, cwd=self.home, env={}, directory=Path(scratch)))
            try:
                done = subprocess.run(
                    launch.argv, cwd=launch.cwd, env=launch.env, input=b"", capture_output=True, timeout=PROBE_SECONDS
                )
            except subprocess.TimeoutExpired:
                raise cannot_start(f"nothing in {PROBE_SECONDS} seconds") from None
        if done.returncode:
            raise cannot_start(done.stderr.decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def _locate(self, program: str) -> str:
        """A link on PATH may be hidden, as the one in ~/.local/bin is."""
        found = shutil.which(program, path=self.environ.get("PATH"))
        hidden = found and any(Path(found).is_relative_to(path) for path in self.hidden)
        return os.path.realpath(found) if found and hidden else program

    def _settings(self, launch: Launch) -> dict[str, object]:
        programs = [path for name in (*PROGRAMS, launch.argv[0]) for path in self._installation(name)]
        # Someone who looks into the workspace with their own git should not run what the agent put there.
        sealed = [path / ".git" / name for path in self.writable for name in ("config", "hooks")]
        return {
            "network": {"allowedDomains": self.domains, "deniedDomains": []},
            "filesystem": {
                "denyRead": _literal(self.hidden),
                "allowRead": _literal([launch.directory, *programs, *self.readable]),
                "allowWrite": _literal([self.home, *self.writable, *self.scratch]),
                "denyWrite": _literal(sealed + ([SHARED] if SHARED.exists() else [])),
            },
            "allowPty": self.terminal,
        }

    def _installation(self, program: str) -> list[Path]:
        if not (found := shutil.which(program, path=self.environ.get("PATH"))):
            return []
        real = Path(found).resolve()
        return [next((parent for parent in reversed(real.parents) if parent.name == "node_modules"), real)]


def cannot_start(said: str) -> Problem:
    return Problem(f"The sandbox cannot start. srt said: {said.strip()[-1500:] or 'nothing'}\n{FIX}")


def _literal(paths: Iterable[Path]) -> list[str]:
    """Only the directories are resolved: the last name may be one that a sandbox has made a link."""
    names = list(dict.fromkeys(str(path.parent.resolve() / path.name) for path in paths))
    for name in names:
        if re.search(r"[*?\[\]]", name):
            raise Problem(f"The sandbox would read {name} as a pattern. Use a path without *, ? or square brackets.")
    return names
