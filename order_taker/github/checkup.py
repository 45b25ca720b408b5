"""Checks of the server, and of what the token may do as far as GitHub lists that."""

from collections.abc import Collection

from order_taker.config import Repo
from order_taker.core.wording.pushes import WORKFLOWS_FOR_A_TOKEN, WORKFLOWS_FOR_AN_APP
from order_taker.errors import Problem
from order_taker.forge import checkup
from order_taker.forge.checkup import Results
from order_taker.forge.values import Repository
from order_taker.github import calls
from order_taker.github.app import App
from order_taker.github.client import Client
from order_taker.github.enterprise import is_old
from order_taker.github.reads import Reader

# What a fine-grained token or an App must be able to write, by its name in the API and in GitHub's settings.
WRITES = {"contents": "Contents", "issues": "Issues", "pull_requests": "Pull requests"}


class Checkup(checkup.Checkup):
    def __init__(self, client: Client) -> None:
        self._client, self._is_app = client, isinstance(client.credentials, App)
        # None for an App or a fine-grained token, which have permissions instead.
        self._scopes: list[str] | None = None

    def sign_in(self) -> None:
        header = None if self._is_app else self._client.get("/user").headers.get("x-oauth-scopes")
        self._scopes = None if header is None else header.replace(",", " ").split()

    def enterprise(self) -> Results:
        version = self._client.enterprise
        if is_old(version):
            cause = f"{version} has no REST API for boards or sub-issues, so it cannot use a board as the queue."
            yield "warning", f"{cause} Epics work, but their parts are not linked. Link them by hand, if you want that."
        elif version:
            yield "ok", f"It is {version}. If its REST API lacks sub-issues, epics work without the links."

    def scopes(self, repos: Collection[str]) -> Results:
        if isinstance(app := self._client.credentials, App):
            if missing := [title for name, title in WRITES.items() if app.permissions.get(name) != "write"]:
                fix = "Give it that in its settings on GitHub, and accept the change on its installation."
                yield "failed", f"The App lacks write access to {', '.join(missing)}. {fix}"
            else:
                yield "ok", f"The App may write to {', '.join(WRITES.values())}."
            return
        if self._scopes is None:
            yield "skipped", "A fine-grained token lists none, so what it needs is tried on each repo."
            return
        fix = "Add the repo scope in the token's settings on GitHub, or run `gh auth refresh --scopes repo`."
        listed = ", ".join(self._scopes)
        if "repo" in self._scopes:
            yield "ok", f"{listed}."
        elif "public_repo" in self._scopes:
            yield "warning", f"With public_repo, the token works on public repos only. {fix}"
        else:
            yield "failed", f"The token lacks the repo scope (it has {listed or 'none'}). {fix}"

    def workflows(self) -> Results:
        refused = "GitHub will refuse a push that changes .github/workflows"
        if isinstance(app := self._client.credentials, App):
            if app.permissions.get("workflows") != "write":
                cause = f"{refused}, and may refuse one that only merges a base branch whose workflows changed."
                yield "warning", f"{cause} {WORKFLOWS_FOR_AN_APP}"
                return
        elif self._scopes is None:
            yield "skipped", f"GitHub does not say whether this token has write access to Workflows. If not, {refused}."
            return
        elif "workflow" not in self._scopes:
            yield "warning", f"The token lacks the workflow scope, so {refused}. {WORKFLOWS_FOR_A_TOKEN}"
            return
        yield "ok", "Changes to .github/workflows may be pushed."

    def calls(self, repository: Repository, settings: Repo) -> Results:
        reader = Reader(self._client, repository.full_name)
        return calls.needed(reader, settings, repository.default_branch, self._is_app, self._scopes is not None)

    def require_boards(self) -> None:
        # No scope would help on a server that has no API for boards.
        if not is_old(self._client.enterprise) and self._scopes is not None and "project" not in self._scopes:
            fix = "Add it in the token's settings on GitHub, or run `gh auth refresh --scopes project`."
            raise Problem(f"The token lacks the project scope (it has {', '.join(self._scopes) or 'none'}). {fix}")
