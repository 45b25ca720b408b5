"""A server's address, in one spelling."""

import re

ADDRESS = re.compile(
    r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[\w:.]+\])(?::(?P<port>[0-9]{0,5}))?(?P<path>/\S*)?", re.IGNORECASE
)
PORTS = {"http": 80, "https": 443}


def canonical(url: str) -> str:
    """As a server spells it in its links, which are followed only to the same host and port. Empty if it is none."""
    if not (found := ADDRESS.fullmatch(url)) or int(found["port"] or 0) > 65535:
        return ""
    scheme, port = found["scheme"].lower(), int(found["port"] or 0)
    host = found["host"].lower().removesuffix(".") + (f":{port}" if port not in (0, PORTS[scheme]) else "")
    return f"{scheme}://{host}" + re.sub("/+", "/", found["path"] or "").rstrip("/")
