"""Tries the sandbox of each repo that has one, since only running something shows whether it can start."""

import tempfile
from pathlib import Path

from order_taker.doctor.exam import Exam, Results, each_clone
from order_taker.host.sandbox.site import box_for, private_paths

PROBE = """test -s "$1" && echo exposed
shift
for program; do "$program" --version >/dev/null 2>&1 || echo "$program"; done"""


def repos(exam: Exam) -> list[str]:
    return [name for name in each_clone(exam) if exam.config.repos[name].sandbox]


def reach(exam: Exam, _: str) -> Results:
    if bare := [name for name, repo in exam.config.repos.items() if not repo.sandbox] if exam.loaded else []:
        where = "" if len(bare) == len(exam.config.repos) else f" in {', '.join(bare)}"
        reached = "all that you can: your files, your SSH keys and logins, and the network"
        yield "ok", f'It is off{where}, so a working agent can reach {reached}. `"sandbox": true` confines it.'


def confinement(exam: Exam, name: str) -> Results:
    settings = exam.config.repos[name]
    with tempfile.TemporaryDirectory(prefix="order_taker-") as home:
        box = box_for(settings, exam.paths, exam.child_environ, private_paths(exam.config), Path(home))
        programs = ("git", settings.default_agent)
        found = box.probe(PROBE, str(exam.paths.config), programs=programs).split()
    if "exposed" in found:
        yield "failed", f"The sandbox can read {exam.paths.config}. Take it out of sandbox_allow."
    elif found:
        yield (
            "failed",
            f"{' and '.join(found)} cannot start in the sandbox. Add where it is installed to sandbox_allow.",
        )
    else:
        yield "ok", f"It started, hid the config, and ran git and {settings.default_agent}."
    if settings.setup and not box.domains:
        yield (
            "warning",
            "`setup` can reach no server from it. If it installs packages, add their registry to sandbox_allow.",
        )
