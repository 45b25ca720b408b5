"""The shell scripts that a repo's commands run in, and what they are told."""

from pathlib import Path

from order_taker.host.site import Site

RUN = 'exec 2>&1; exec sh -c "$1"'
# The copying is part of the run, so that under a sandbox the host never writes where the candidate's code has run.
COPY_AND_RUN = 'exec 2>&1; [ ! -d "$2" ] || cp -Rp "$2/." . || exit; exec sh -c "$1"'
# Verification gets a workspace of its own, made and ended like any other.
VERIFY = """exec 2>&1
[ -z "$5" ] || printf '%s\\n' "$5"
[ ! -d "$4" ] || cp -Rp "$4/." . || exit
sh -c "$2" && sh -c "$1"
status=$?
sh -c "$3" >/dev/null 2>&1
exit $status
"""
# Either would have a shell read a file that an agent wrote.
NO_STARTUP_FILES = {"ENV": "", "BASH_ENV": ""}


def hook_env(site: Site, stage: str, cwd: Path, head: str = "") -> dict[str, str]:
    return {
        "ORDER_TAKER_STAGE": "verify" if stage == "recheck" else stage,
        "ORDER_TAKER_REPO": site.origin.name,
        "ORDER_TAKER_NUMBER": str(site.key.number),
        "ORDER_TAKER_BRANCH": site.workspace.branch,
        "ORDER_TAKER_BASE_BRANCH": site.workspace.base,
        "ORDER_TAKER_CLONE": str(site.settings.clone),
        "ORDER_TAKER_WORKSPACE": str(cwd),
        **({"ORDER_TAKER_HEAD": head} if head else {}),
        **NO_STARTUP_FILES,
    }
