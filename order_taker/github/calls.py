"""Tries, on each repo, every kind of call that the enabled features need. None of them changes anything."""

from collections.abc import Callable
from urllib.parse import quote

from msgspec import Struct

from order_taker.config import Repo
from order_taker.forge.checkup import Results, Status
from order_taker.forge.errors import Refused
from order_taker.github import checks, documents
from order_taker.github.reads import Reader

STATUSES, CHECKS = "read access to Commit statuses", "read access to Checks"


class Listed(Struct):
    node_id: str
    number: int


class Trial:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        # By the permission that they need: what cannot be done, and the first refusal with how bad that is.
        self.refused: dict[str, tuple[list[str], Status, Refused]] = {}

    def attempt(self, purpose: str, permission: str, call: Callable[[], object], otherwise: Status = "failed") -> None:
        """Those that the daemon cannot do without come first."""
        try:
            call()
        except Refused as refusal:
            self.refused.setdefault(permission, ([], otherwise, refusal))[0].append(purpose)

    def read(self, purpose: str, permission: str, path: str, otherwise: Status = "failed") -> None:
        self.attempt(purpose, permission, lambda: self.reader.client.get(self._one(path)), otherwise)

    def newest(self, purpose: str, permission: str, path: str) -> list[Listed]:
        found: list[Listed] = []
        self.attempt(
            purpose, permission, lambda: found.extend(self.reader.client.get(self._one(path)).read(list[Listed]))
        )
        return found

    def query(self, purpose: str, permission: str, otherwise: Status, document: str, **variables: object) -> None:
        self.attempt(purpose, permission, lambda: self.reader.client.graphql(document, **variables), otherwise)

    def create_nothing(self, purpose: str, permission: str, path: str) -> None:
        """GitHub looks at the token before the body, and finds an empty one invalid."""

        def call() -> None:
            try:
                self.reader.client.write("POST", self.reader.root + path, {})
            except Refused as refusal:
                if refusal.status != 422:
                    raise

        self.attempt(purpose, permission, call)

    def _one(self, path: str) -> str:
        return f"{self.reader.root}{path}{'&' if '?' in path else '?'}per_page=1"


def needed(reader: Reader, settings: Repo, default_branch: str, is_app: bool, has_scopes: bool) -> Results:
    trial, is_fine_grained = Trial(reader), not (has_scopes or is_app)
    _try_all(trial, settings, default_branch, try_writes=is_fine_grained)
    for permission, (purposes, status, refusal) in trial.refused.items():
        cause = f"It cannot {' or '.join(purposes)}. {str(refusal).rstrip('.')}."
        # GraphQL refuses with a 200.
        if refusal.status not in (200, 403):
            yield "warning", f"{cause} Check that the repo has commits, and that this is turned on in its settings."
            continue
        fix = f"Give the {'App' if is_app else 'token'} {permission}."
        if permission == CHECKS and is_fine_grained:
            fix = "A fine-grained token never can, so it misses GitHub Actions. Use a classic token or an App."
        elif has_scopes:
            fix = "Check that the token has the repo scope, and that the repo's owner allows it."
        yield status, f"{cause} {fix}"
    if all(one in trial.refused and trial.refused[one][2].status == 403 for one in (STATUSES, CHECKS)):
        yield (
            "failed",
            "So no CI is watched, though fix_checks is on. Mend either of those, or set fix_checks to false.",
        )
    if not trial.refused:
        yield "ok", "GitHub allows the calls that its features need."


def _try_all(trial: Trial, settings: Repo, default_branch: str, try_writes: bool) -> None:
    """Scopes and an App's permissions are listed, so only a fine-grained token's writes need trying."""
    issues, pulls, contents = "write access to Issues", "write access to Pull requests", "write access to Contents"
    owner, name = trial.reader.name.split("/")
    branch = quote(default_branch)
    newest_issue = trial.newest("list issues", issues, "/issues?state=all")
    trial.read("list comments", issues, "/issues/comments")
    newest_pull = trial.newest("list pull requests", pulls, "/pulls?state=all")
    trial.read("list review comments", pulls, "/pulls/comments")
    if try_writes:
        trial.create_nothing("write to issues", issues, "/issues")
        trial.create_nothing("open pull requests", pulls, "/pulls")
    for issue in newest_issue:
        trial.query("ask who edited a comment", issues, "failed", documents.EDITORS, ids=[issue.node_id])
        trial.read("ask who labelled or assigned an issue", issues, f"/issues/{issue.number}/events", "warning")
    number = next((issue.number for issue in newest_issue), 1)
    links = {"owner": owner, "name": name, "number": number}
    trial.query("find sub-issues and linked branches", issues, "warning", documents.LINKS, **links)
    for pull in newest_pull:
        trial.read("list reviews", pulls, f"/pulls/{pull.number}/reviews")
        trial.query("list review threads", pulls, "warning", documents.THREADS, id=pull.node_id)
    trial.read("ask who pushed to a linked branch", contents, "/activity", "warning")
    if settings.fix_checks or settings.fix_conflicts:
        trial.read("compare commits", contents, f"/compare/{branch}...{branch}", "warning")
    if not settings.fix_checks:
        return
    trial.read("watch commit statuses", STATUSES, f"/commits/{branch}/status", "warning")
    trial.read("watch check runs", CHECKS, f"/commits/{branch}/check-runs", "warning")
    if CHECKS not in trial.refused:
        # A job's log needs the same permission as this list, and there may be no job to ask for.
        trial.read("read the log of a failed job", "read access to Actions", "/actions/runs", "warning")
        for pull in newest_pull if STATUSES not in trial.refused else ():
            permission = "read access to Actions, Checks and Commit statuses"
            trial.query("ask which checks are required", permission, "warning", checks.REQUIRED, id=pull.node_id)
