"""Signs in as a GitHub App: its key signs a JWT, and the JWT buys an installation's token that lasts an hour."""

import threading
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from github.Auth import AppAuth
from msgspec import Struct

from order_taker.config import GitHub
from order_taker.errors import Problem
from order_taker.forge.errors import BadCredentials, Outage, Refused
from order_taker.forge.limits import Limits
from order_taker.github.client import Client

# Longer than git is given for a push. PyGithub's own refresh comes only 20 seconds early.
MARGIN_SECONDS = 20 * 60
RETRY_SECONDS = 30
# Older tokens have expired, and are no longer secrets.
KEPT_TOKENS = 24


class Profile(Struct):
    slug: str
    html_url: str


class Installation(Struct):
    id: int


class Grant(Struct):
    token: str
    expires_at: datetime
    permissions: dict[str, str] = {}


class Key:
    """The App's own credentials. The file is read each time, so a new key needs no restart."""

    source, problem = "github.private_key_file", ""

    def __init__(self, settings: GitHub) -> None:
        self._app_id, self._path = str(settings.app_id), Path(settings.private_key_file)

    def token(self) -> str:
        try:
            return AppAuth(self._app_id, self._path.read_text(encoding="utf-8-sig")).token
        except OSError as error:
            raise Problem(f"Cannot read {self.source}, {self._path}: {error.strerror}. Put the key there.") from None
        except Exception:
            # PyGithub, PyJWT and cryptography each have their own errors for a bad key.
            raise Problem(
                f"{self.source}, {self._path}, is not an RSA private key without a passphrase. "
                "Generate one on the App's settings page, and save the .pem file there."
            ) from None

    def secrets(self) -> list[str]:
        return []

    def renew(self) -> None:
        return

    def login(self) -> str:
        return ""


class App:
    """One installation of the App: that of the first watched repo that has one."""

    source = "the GitHub App"

    def __init__(self, settings: GitHub, api_url: str, repos: Iterable[str], clock: Callable[[], float]) -> None:
        key = Key(settings)
        # A bad key is reported at once, before any request.
        key.token()
        self.problem = ""
        # Those of the latest token: `read` or `write`, by name.
        self.permissions: dict[str, str] = {}
        self._id, self._repos, self._clock = settings.app_id, list(repos), clock
        self._client = Client(api_url, key, Limits(clock))
        self._lock = threading.Lock()
        self._profile: Profile | None = None
        self._tokens: list[str] = []
        self._refresh_at = self._expires_at = 0.0

    def token(self) -> str:
        with self._lock:
            if self._clock() >= self._refresh_at:
                try:
                    self._refresh()
                except Outage:
                    if self._clock() >= self._expires_at:
                        raise
                    self._refresh_at = min(self._clock() + RETRY_SECONDS, self._expires_at)
            return self._tokens[-1]

    def secrets(self) -> list[str]:
        return list(self._tokens)

    def renew(self) -> None:
        self._refresh_at = self._expires_at = 0.0

    def login(self) -> str:
        self.token()
        assert self._profile
        return f"{self._profile.slug}[bot]"

    def _refresh(self) -> None:
        try:
            self._profile = self._profile or self._client.get("/app").read(Profile)
            asked = self._clock()
            response = self._client.write("POST", f"/app/installations/{self._choose(self._profile)}/access_tokens")
        except Problem as problem:
            raise BadCredentials(str(problem)) from None
        except (BadCredentials, Refused) as error:
            raise BadCredentials(
                f"{str(error).removesuffix(' Put a valid one there.').rstrip('.')}. Check that the key is one of "
                f"App {self._id}'s (github.app_id), that the App is not suspended, and this machine's clock."
            ) from None
        grant = response.read(Grant)
        self.permissions = grant.permissions
        # By GitHub's clock, since ours may be off.
        life = grant.expires_at.timestamp() - response.time
        self._tokens = [*self._tokens, grant.token][-KEPT_TOKENS:]
        self._expires_at, self._refresh_at = asked + life, asked + life - min(MARGIN_SECONDS, life / 2)

    def _choose(self, profile: Profile) -> int:
        """A repo that the installation does not cover is reported, and does not stop the others."""
        found = {repo: self._installation(repo) for repo in self._repos}
        chosen = next(filter(None, found.values()), None)
        problems = []
        if missing := [repo for repo, installation in found.items() if not installation]:
            problems.append(
                f"The App {profile.slug} is not installed on {', '.join(missing)}. "
                f"Install it at {profile.html_url}/installations/new."
            )
        if apart := [repo for repo, installation in found.items() if installation not in (None, chosen)]:
            problems.append(
                f"The App {profile.slug} has another installation for {', '.join(apart)}, and a daemon signs in to "
                "only one. Watch each owner's repos from a daemon of its own, or sign in with a token."
            )
        if not chosen:
            raise Problem(" ".join(problems))
        self.problem = " ".join(problems)
        return chosen

    def _installation(self, repo: str) -> int | None:
        try:
            return self._client.get(f"/repos/{repo}/installation").read(Installation).id
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None
