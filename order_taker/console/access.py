"""Who may use the console: the access token, what is derived from it, and the names that it answers to."""

import hmac
import re
import secrets
from pathlib import Path
from urllib.parse import quote

from order_taker.errors import Problem
from order_taker.system.files import write_atomically
from order_taker.system.ports import own_address

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")
SESSION_SECONDS = 30 * 86_400
TOKEN = re.compile(r"[\w-]{32,200}", re.ASCII)


def access_token(path: Path) -> str:
    """Made at first use and then kept, so that a phone stays signed in across restarts."""
    if not path.exists():
        write_atomically(path, f"{secrets.token_urlsafe(32)}\n".encode())
    path.chmod(0o600)
    if not TOKEN.fullmatch(token := path.read_text(errors="replace").strip()):
        raise Problem(f"{path} does not hold an access token. Delete it, and a new one is made.")
    return token


def name_in(host: str) -> str:
    """A `Host` header without its port, or nothing if it is malformed."""
    return found[1].strip("[]") if (found := HOST.fullmatch(host.lower())) else ""


def local(path: str) -> str:
    """An address on the console, whatever was given."""
    return "/" + quote(path.lstrip("/"))


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


class Access:
    def __init__(self, token: str, host: str, public_host: str) -> None:
        if public_host and not name_in(public_host):
            raise Problem(
                f"console.public_host is {public_host!r}. Write a host name such as desk.example.ts.net, "
                "with a port if it needs one, and with no https:// or path."
            )
        self.token, self.public_host = token, public_host.lower()
        self._names = (LOOPBACK | {host.lower(), name_in(public_host)}) - {"", "0.0.0.0", "::"}
        # The browser keeps these in place of the token. Cookies ignore ports, so each console names its own.
        self.session, self.form_key = self._derive("session"), self._derive("form")
        self.cookie = f"order_taker_{self._derive('cookie')[:8]}"

    def _derive(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()

    def is_token(self, given: str) -> bool:
        """Alone, or in the link that it came in."""
        in_link = re.search(r"token=([\w-]+)", given)
        return matches(in_link[1] if in_link else given.strip(), self.token)

    def sign_in(self, now: float) -> str:
        """A cookie's value. Its end is signed, so that a copy of it lasts no longer than the browser's."""
        return self._lasting(str(int(now) + SESSION_SECONDS))

    def is_signed_in(self, cookie: str, now: float) -> bool:
        found = re.fullmatch(r"\w+\.(\d{1,12})\.\w+", cookie, re.ASCII)
        return found is not None and matches(cookie, self._lasting(found[1])) and now < int(found[1])

    def _lasting(self, until: str) -> str:
        # Each begins with `session`, so redacting that spoils them all.
        return f"{self.session}.{until}.{self._derive(f'until {until}')}"

    def answers_to(self, host: str) -> bool:
        """Any other name may be a stranger's, pointed at this machine. A tunnel may change the port."""
        return name_in(host) in self._names

    def is_own(self, origin: str, host: str) -> bool:
        """A proxy may have put its target's address in `Host`, and then the page's origin is the public one."""
        scheme, _, rest = origin.lower().partition("://")
        return scheme in ("http", "https") and rest in {host.lower(), self.public_host} - {""}

    def links(self, host: str, port: int) -> list[str]:
        """For this machine, then for the phone. Only a proxy can reach loopback, and it is taken to serve HTTPS."""
        own = own_address(host)
        origins = [f"http://[{own}]:{port}" if ":" in own else f"http://{own}:{port}"]
        if public := self.public_host:
            direct = public if re.search(r":\d+$", public) else f"{public}:{port}"
            origins.append(f"https://{public}" if host in LOOPBACK else f"http://{direct}")
        return [f"{origin}/?token={self.token}" for origin in dict.fromkeys(origins)]
