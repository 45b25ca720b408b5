"""Reads a commit's statuses, which are all that Gitea has of checks, and whether a pull request conflicts."""

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import partial
from itertools import count
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from order_taker.forge.api import Attempt
from order_taker.forge.downloads import Unavailable
from order_taker.forge.errors import Refused
from order_taker.forge.values import RED, Check, ChecksPage, End, Job, PullState
from order_taker.gitea.payloads import PullRequest
from order_taker.gitea.reads import Reader

# `mergeable` is false while Gitea works it out too, so a conflict is believed once it has stood this long.
SETTLED_SECONDS = 30
NO_JOBS = "the jobs of Gitea Actions are not read"


class Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""


class Statuses(Struct):
    statuses: list[Status] | None = None


class Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class Comparison(Struct):
    total_commits: int = 0


class Checks:
    def __init__(self, reader: Reader) -> None:
        self._client, self._root = reader.client, reader.root

    def pull_state(self, number: int, memo: str) -> tuple[PullState | None, str]:
        """The memo says since when these two commits have seemed to conflict."""
        pull, now = self._client.get(f"{self._root}/pulls/{number}").read(PullRequest), self._client.limits.clock()
        state = PullState("", End(pull.head.label, pull.head.sha), End(pull.base.label, pull.base.sha), pull.state)
        if pull.mergeable or pull.draft or pull.merge_base == pull.base.sha:
            return replace(state, mergeable=pull.mergeable or None), ""
        commits = f"{pull.head.sha}:{pull.base.sha}@"
        first = float(memo.removeprefix(commits)) if memo.startswith(commits) else now
        return replace(state, mergeable=False if now >= first + SETTLED_SECONDS else None), f"{commits}{first}"

    def pages(
        self, head: str, before: dict[str, ChecksPage], attempt: Attempt, shorten: Callable[[str], str]
    ) -> dict[str, ChecksPage]:
        found = attempt(f"the statuses of {head}", partial(self._checks, head)) or []
        return {head: ChecksPage([replace(one, summary=shorten(one.summary)) for one in found])}

    def _checks(self, ref: str) -> list[Check]:
        """Those that are red or still running."""
        statuses: list[Status] = []
        size = self._client.page_size
        for page in count(1):
            url = f"{self._root}/commits/{quote(ref, safe='')}/status?limit={size}&page={page}"
            statuses += (listed := self._client.get(url).read(Statuses).statuses or [])
            if len(listed) < size:
                break
        return [
            Check(one.id, one.context, "red" if one.status in RED else "running", one.description)
            for one in statuses
            if one.status in ("pending", *RED)
        ]

    def red_names(self, ref: str) -> set[str]:
        try:
            return {check.name for check in self._checks(ref) if check.state == "red"}
        except Refused:
            return set()

    def required_names(self, pull: PullState, red: Collection[Check]) -> set[str]:
        """A branch's rule names them by globs."""
        try:
            branch = self._client.get(f"{self._root}/branches/{quote(pull.base.ref)}").read(Branch)
        except Refused:
            return set()
        globs = set(branch.status_check_contexts or ()) if branch.enable_status_check else set()
        return globs | {check.name for check in red if any(fnmatchcase(check.name, glob) for glob in globs)}

    def is_behind(self, commit: str, other: str) -> bool:
        def ahead(one: str, of: str) -> int:
            return self._client.get(f"{self._root}/compare/{of}...{one}").read(Comparison).total_commits

        return not ahead(commit, other) and bool(ahead(other, commit))

    def job(self, identity: int) -> Job:
        raise Unavailable(NO_JOBS)

    def jobs(self, run: int, most: int) -> list[Job]:
        raise Unavailable(NO_JOBS)

    def job_log(self, job: int, cap: int) -> str:
        return ""

    def never_started(self, job: int) -> bool:
        return False
