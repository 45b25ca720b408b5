"""Chooses the code that planning reads, and fetches it."""

from contextlib import suppress

from msgspec.structs import replace

from order_taker.core.values import Pull, Reading
from order_taker.host import api
from order_taker.host.clone import Clone, NoBase
from order_taker.host.git import GitError
from order_taker.host.site import Site

MAX_CAUSE = 200


def choose(site: Site, asked: api.ChooseReading) -> Reading:
    settings, clone = site.settings, site.unlocked_clone()
    # An agent that may write must never run where a stranger's files are.
    if settings.plan_in == "clone" or settings.plan_access == "full":
        return Reading()
    try:
        reading = _current(site, clone, asked.base, asked.pull)
    except GitError as error:
        cause = next(iter(str(error).strip().splitlines()), "git failed")
        reading = replace(_last_known(site, clone, asked.base, asked.pull), offline=cause[:MAX_CAUSE])
    if not reading.commit or (settings.plan_in == "auto" and not reading.pull and _has(clone, reading)):
        return Reading(offline=reading.offline)
    if not site.planning.holds(reading):
        with suppress(GitError), site.clone() as locked:
            locked.fill(reading.commit)
            if not reading.pull:
                site.stores(locked, reading.commit).stock(reading.commit)
    return reading


def _current(site: Site, clone: Clone, base: str, pull: Pull | None) -> Reading:
    """Usually nothing is new, and then it waits for no other thread's use of the clone."""
    clone.require_no_stall()
    branch = pull.head if pull else base
    tip = "" if pull and pull.fork else clone.remote_branches(branch).get(branch, "")
    if not tip or clone.git.commit_of(tip) != tip:
        with site.clone() as locked:
            tip = locked.fetch_head(pull) if pull else locked.fetch(base)
    if not tip:
        raise GitError("The origin has no such pull request.") if pull else NoBase(base)
    return Reading(tip, branch, pull.number if pull else 0)


def _last_known(site: Site, clone: Clone, base: str, pull: Pull | None) -> Reading:
    last, git = site.planning.last, clone.git
    if pull and last.pull == pull.number and git.commit_of(last.commit):
        return last
    if pull and not pull.fork and (tip := git.commit_of(clone.tracking(pull.head))):
        return Reading(tip, pull.head, pull.number)
    return Reading(git.commit_of(clone.tracking(base)), base)


def _has(clone: Clone, reading: Reading) -> bool:
    git = clone.git
    return git("branch", "--show-current") == reading.branch and git.contains("HEAD", reading.commit)
