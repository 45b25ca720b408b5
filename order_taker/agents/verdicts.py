"""The JSON schemas that verdicts are held to."""

import json

import msgspec

from order_taker.agents.base import Json, whole
from order_taker.core.values import Verdict


def _object(**properties: Json) -> Json:
    # OpenAI's server wants every property required and no others allowed; optional ones are nullable.
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


WORK = _object(
    status={"type": "string", "enum": ["done", "needs_input", "failed"]},
    reply={"type": "string", "description": "Markdown for the person on GitHub."},
    title={"type": ["string", "null"], "description": "A title for the pull request, if one is to be opened."},
)


def read_verdict(structured: object) -> Verdict | None:
    """Neither program can be relied on to have held its answer to the schema."""
    try:
        return msgspec.json.decode(whole(json.dumps(structured, ensure_ascii=False)), type=Verdict)
    except msgspec.DecodeError:
        return None
