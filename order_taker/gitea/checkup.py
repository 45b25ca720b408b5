"""Checks of the server, of the token's scopes, and of who else can edit what is said."""

import re
from collections.abc import Collection

from msgspec import Struct

from order_taker.config import Repo
from order_taker.core.intake.activity import Account
from order_taker.forge import checkup
from order_taker.forge.checkup import Results
from order_taker.forge.errors import NoRepo, Refused
from order_taker.forge.values import Repository
from order_taker.gitea import payloads
from order_taker.gitea.client import Client, LacksScope
from order_taker.gitea.credentials import SCOPES

TRIED = (1, 25)
MAX_NAMED = 20


class Version(Struct):
    version: str


class Checkup(checkup.Checkup):
    def __init__(self, client: Client) -> None:
        self._client = client

    def version(self) -> Results:
        return judge_version(self._client.get("/version").read(Version).version)

    def scopes(self, repos: Collection[str]) -> Results:
        """A token cannot list its scopes. Gitea looks at them before the body, and finds an empty one invalid."""
        lacking, has_passed = dict[str, None](), set[str]()
        for name, area in ((name, area) for name in repos for area in ("issues", "pulls")):
            try:
                if area not in has_passed:
                    self._client.write("POST", f"/repos/{name}/{area}", {})
            except LacksScope as error:
                lacking[error.scope] = None
            except NoRepo:
                continue  # The check of each repo's access says so.
            except Refused as refusal:
                has_passed |= {area} if refusal.status == 422 else set()
        if lacking:
            fix = f"Make one with {SCOPES}, under Settings, Applications."
            yield "failed", f"The token lacks {' and '.join(lacking)}. {fix}"
        elif len(has_passed) == 2:
            yield "ok", f"It has {SCOPES}."
        else:
            yield "skipped", "Not checked without a repo that takes issues and pull requests."

    def calls(self, repository: Repository, settings: Repo) -> Results:
        server, name = self._client.server, repository.full_name
        own = self._client.get(f"/repos/{name}").read(payloads.Repository).html_url.removesuffix(f"/{name}")
        if own.lower() != server.lower():
            cause = (
                f"The server calls itself {own}, and gitea.url is {server}, so its links and files are not followed."
            )
            yield "warning", f"{cause} Set gitea.url to the first, or mend the server's ROOT_URL."
        if not repository.has_pull_requests:
            yield "failed", "Pull requests are turned off. Turn them on in the repo's settings."
        if settings.fix_conflicts and settings.pull_request.draft:
            cause = "Gitea does not say whether a draft conflicts, so fix_conflicts waits until it is ready."
            yield "warning", f"{cause} Say `/sync` meanwhile, or turn pull_request.draft off."

    def writers(self, repository: Repository, settings: Repo, me: str) -> Results:
        """Those who may be assigned are those who may write, through a team too."""
        try:
            listed = self._client.whole(f"/repos/{repository.full_name}/assignees", Account)
        except Refused as refusal:
            yield "skipped", f"This token cannot list who may write. {refusal}."
            return
        known = {*settings.authorized_authors, me.lower()}
        if not (others := sorted(one.login for one in listed if one.login.lower() not in known)):
            yield "ok", "Everyone who may write here is authorized."
            return
        names = ", ".join(others[:MAX_NAMED]) + f" and {len(others) - MAX_NAMED} more" * (len(others) > MAX_NAMED)
        cause = f"These may write here, and are not authorized: {names}. A writer can edit anyone's text, and Gitea"
        fix = "Add them to authorized_authors, or make them readers. docs/security.md has what is at stake."
        yield "warning", f"{cause} does not say who did. {fix}"


def judge_version(version: str) -> Results:
    found, tried = re.match(r"v?(\d+)\.(\d+)", version), ".".join(map(str, TRIED))
    try_it = "`order_taker demo --on OWNER/REPO` tries the whole loop there."
    if "+gitea-" in version:
        yield "warning", f"It is Forgejo {version}, on which order_taker has not been run. {try_it}"
    elif not found or (int(found[1]), int(found[2])) < TRIED:
        yield (
            "warning",
            f"It is Gitea {version}, and order_taker has been run only on {tried}. Upgrade it, or else {try_it}",
        )
    else:
        yield "ok", f"It is Gitea {version}."
