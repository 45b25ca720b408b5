"""Where Gitea's API is, and where its token comes from."""

from order_taker.errors import Problem
from order_taker.forge import credentials

API = "/api/v1"
SCOPES = "write:issue, write:repository and read:user"


class Token(credentials.Token):
    def _find_elsewhere(self) -> tuple[str, str]:
        name = self._settings.kind.token_variable
        if token := self._environ.get(name, "").strip():
            return token, name
        raise Problem(
            f"No Gitea token was found. Make one with {SCOPES}, under Settings, Applications. "
            f"Set {name} to it, or set gitea.token_file."
        )
