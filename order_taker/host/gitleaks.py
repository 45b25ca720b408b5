"""Asks gitleaks about the new commits, where it is installed."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from order_taker.core.text.job_logs import plain
from order_taker.host.git import TIMEOUT_SECONDS, Git, GitError

# It parses `git log -p`, which the user's settings reshape: with `color.ui=always` it finds nothing, and succeeds.
LOG = (
    *("--no-color", "--pretty=medium", "--date=default", "--no-abbrev-commit", "--no-show-signature"),
    *("--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "--no-renames", "--diff-merges=first-parent", "--root"),
)


class Leak(Struct, frozen=True, rename={"rule": "RuleID", "path": "File", "commit": "Commit", "value": "Secret"}):
    rule: str
    path: str
    commit: str = ""
    value: str = ""


def leaks(git: Git, span: list[str]) -> list[Leak]:
    if not (program := shutil.which("gitleaks", path=git.env.get("PATH"))):
        return []
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [program, "detect", "--source", str(git.cwd), f"--log-opts={' '.join([*LOG, *span])}", "--no-banner"]
        command += ["--report-format", "json", "--report-path", str(report)]
        env = {**git.env, "GIT_NO_REPLACE_OBJECTS": "1"}
        try:
            # An agent can write a `gitleaks:allow` comment, so those are not honoured. Debian's 8.16 lacks the flag.
            for strict in (["--ignore-gitleaks-allow"], []):
                done = subprocess.run(
                    [*command, *strict], env=env, input=b"", capture_output=True, timeout=TIMEOUT_SECONDS
                )
                if b"unknown flag" not in done.stderr:
                    break
            found = msgspec.json.decode(report.read_bytes() or b"[]", type=list[Leak]) if report.exists() else []
        except (OSError, subprocess.TimeoutExpired, msgspec.DecodeError) as error:
            raise _failed(str(error)) from None
    # Its status is 1 both for a leak and for a scan that broke off.
    if done.returncode and (not found or b"partial scan" in done.stderr):
        raise _failed(plain(done.stderr.decode(errors="replace")))
    return found


def _failed(said: str) -> GitError:
    return GitError(f"gitleaks failed: {said[-1000:]}\nMend it, or take it off the daemon's PATH.")
