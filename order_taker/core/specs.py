"""Which files are specs, and where their plans go."""

import re
from collections.abc import Sequence

from order_taker.config import Repo

PLAN_SUFFIX = ".plan.md"


def plan_path(spec: str) -> str:
    return re.sub(r"\.\w+$", "", spec) + PLAN_SUFFIX


def specs_among(added: Sequence[str], settings: Repo) -> list[str]:
    folder = settings.specs_dir.removeprefix("./").strip("/") + "/"
    names = (name for name in added if name.startswith(folder) and not name.endswith(PLAN_SUFFIX))
    # Finder and git leave such files behind, and nobody means them.
    return [name for name in names if not name.rpartition("/")[2].startswith(".")]
