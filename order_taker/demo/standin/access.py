"""Tokens, the App, and the primary rate limit."""

import base64
import json
import secrets
import time
from dataclasses import dataclass

from .clock import Clock
from .model import Account
from .wire import Refused


@dataclass(frozen=True)
class Grant:
    token: str
    account: Account
    expires_at: int | None = None

    @property
    def installation(self) -> bool:
        return self.expires_at is not None


@dataclass
class App:
    id: int
    slug: str
    installation_id: int
    token_seconds: int = 3600

    def verify(self, jwt: str) -> None:
        """The claims only: the standard library has no RSA."""
        try:
            _, encoded, _ = jwt.split(".")
            claims = json.loads(base64.urlsafe_b64decode(encoded + "=="))
            # The machine's clock, so that shifting ours expires installation tokens without locking the App out.
            good = str(claims["iss"]) == str(self.id) and 0 < claims["exp"] - time.time() <= 600
        except (ValueError, KeyError, TypeError):
            good = False
        if not good:
            raise Refused(401, "A JSON web token could not be decoded")


@dataclass
class Quota:
    limit: int = 5000
    used: int = 0
    reset: int = 0
    refusal: int = 403

    def figures(self) -> dict[str, int]:
        return {"limit": self.limit, "remaining": self.limit - self.used, "used": self.used, "reset": self.reset}


class Access:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.grants: dict[str, Grant] = {}
        self._quotas: dict[tuple[int, str], Quota] = {}

    def issue(self, account: Account, seconds: int | None = None) -> Grant:
        token = ("ghp_" if seconds is None else "ghs_") + secrets.token_hex(18)
        self.grants[token] = Grant(token, account, None if seconds is None else self._clock.now() + seconds)
        return self.grants[token]

    def grant(self, token: str) -> Grant:
        grant = self.grants.get(token)
        if grant is None or (grant.expires_at is not None and grant.expires_at <= self._clock.now()):
            raise Refused(401, "Bad credentials" if token else "Requires authentication")
        return grant

    def quota(self, account: Account, resource: str = "core") -> Quota:
        quota = self._quotas.setdefault((account.id, resource), Quota())
        if quota.reset <= self._clock.now():
            quota.used, quota.reset = 0, self._clock.now() + 3600
        return quota
