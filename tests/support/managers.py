"""A `launchctl` and a `systemctl` that record their calls and start nothing."""

import os
import shutil
import sys
from collections import namedtuple
from unittest import mock

import pytest

from order_taker.cli import main
from tests.support.programs import unavailable

Done = namedtuple("Done", "status out err")

# Builtins only, since these run with nothing else on PATH. A job is loaded while its file is not empty.
RECORD = """#!/bin/sh
here=${0%/*}
echo "$*" >>"$here/calls"
if read -r refused <"$here/refused"; then
  case "$*" in *"$refused"*) echo "Operation not permitted" >&2; exit 1 ;; esac
fi
"""
PROGRAMS = {
    "launchctl": """
case $1 in
  print) [ -s "$here/job-${2##*/}" ] || exit 113; echo "state = running" ;;
  bootout) [ -s "$here/job-${2##*/}" ] || exit 3; : >"$here/job-${2##*/}" ;;
  bootstrap) job=${3##*/}; job=$here/job-${job%.plist}; [ -f "$3" ] && [ ! -s "$job" ] || exit 5; echo on >"$job" ;;
  getenv) [ ! -f "$here/env-$2" ] || { read -r value <"$here/env-$2"; printf '%s\\n' "$value"; } ;;
  kickstart) [ -s "$here/job-${3##*/}" ] || exit 113 ;;
esac
""",
    "systemctl": """
case $2 in
  is-active) [ -s "$here/job-$3" ] || exit 3 ;;
  show-environment) while read -r line; do printf '%s\\n' "$line"; done <"$here/shown" ;;
  restart) echo on >"$here/job-$3" ;;
  disable) : >"$here/job-$4" ;;
esac
""",
}


class RecordingManager:
    """Make `directory` the only one on PATH, so that the machine's own service manager is out of reach."""

    def __init__(self, directory, program):
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        (directory / program).write_text(RECORD + PROGRAMS[program])
        (directory / program).chmod(0o755)
        for name in ("calls", "refused", "shown"):
            (directory / name).write_text("")

    def changes(self):
        """The calls that were not questions, since this was last asked."""
        calls = (self.directory / "calls").read_text().splitlines()
        (self.directory / "calls").write_text("")
        return [call for call in calls if not call.startswith(("print", "getenv", "--user is-", "--user show-"))]

    def loaded(self):
        return {job.name.removeprefix("job-") for job in self.directory.glob("job-*") if job.read_text()}

    def set_loaded(self, job, loaded=True):
        (self.directory / f"job-{job}").write_text("on" if loaded else "")

    def setenv(self, **values):
        """What the manager gives every job. systemctl shows a value as $'...' unless it is one plain word."""
        for name, value in values.items():
            (self.directory / f"env-{name}").write_text(f"{value}\n")
            shown = value if value.isalnum() else "$'{}'".format(value.replace("'", "\\'"))
            with (self.directory / "shown").open("a") as file:
                file.write(f"{name}={shown}\n")

    def refuse(self, word):
        (self.directory / "refused").write_text(f"{word}\n")


def required(program):
    return shutil.which(program) or unavailable(f"{program} is not installed.")


def command_line(capsys, env, *args, launcher="__main__.py"):
    """Run a command in this process, which is cheap, with exactly this environment."""
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch.object(sys, "argv", [str(launcher), *args]),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Done(ended.value.code, *capsys.readouterr())
