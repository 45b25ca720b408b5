"""How Gitea ties files to a text: by a relative link, or by no link at all."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from order_taker.core.text.images import image_addresses

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
RELATIVE = re.compile(rf"\]\(/?attachments/({UUID})\)")
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
IN_A_REPO = re.compile(r"/[^/]+/[^/]+/(?:issues|pulls)/\d+(?:#.*)?$")


class Asset(Struct):
    uuid: str
    name: str = ""
    created_at: datetime | None = None

    def came_after(self, moment: int) -> bool:
        """An edit that only adds a file leaves the text's own times as they were."""
        return bool(self.created_at and int(self.created_at.timestamp()) > moment)


def attached(body: str, assets: Sequence[Asset], page: str) -> str:
    """Markdown that leads to each file which the body does not lead to by itself. `page` is where the text stands."""
    names = dict.fromkeys(RELATIVE.findall(body), "") | {asset.uuid: asset.name for asset in assets}
    if not names:
        return ""
    shown, server = " ".join(image_addresses(body)), IN_A_REPO.sub("", page)
    addresses = {f"{server}/attachments/{uuid}": name for uuid, name in names.items() if uuid not in shown}
    return "\n".join(_link(address, name) for address, name in addresses.items() if address not in body)


def _link(address: str, name: str) -> str:
    if name.lower().endswith(IMAGES):
        return f"![]({address})"
    # As code, so that no word in a file's name is taken for spoken.
    plain = re.sub(r"[^\w.-]+", "_", name) or "file"
    return f"[`{plain}`]({address})"
