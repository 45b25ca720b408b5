"""The config's JSON Schema, for editors."""

from typing import Any

import msgspec

from order_taker.config.settings import ConfigFile

IGNORED = r"^(_[^/]*|\$schema)$"


def json_schema() -> dict[str, Any]:
    definitions = msgspec.json.schema(ConfigFile)["$defs"]
    _allow_comments(definitions)
    top = definitions.pop(ConfigFile.__name__) | {"title": "order_taker"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **top, "$defs": definitions}


def _allow_comments(node: object) -> None:
    if isinstance(node, dict) and node.get("type") == "object":
        node["patternProperties"] = {IGNORED: {}}
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        _allow_comments(child)
