"""The JSON schemas that verdicts are held to."""

import json
from typing import TypeVar

import msgspec

from order_taker.agents import CLIS
from order_taker.agents.base import Json, whole
from order_taker.core.steps.epics import may_split
from order_taker.core.thread import Thread
from order_taker.core.values import Stage, ThreadOutcome, Verdict

T = TypeVar("T")


def _object(**properties: Json) -> Json:
    # OpenAI's server wants every property required and no others allowed; optional ones are nullable.
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _choice(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def for_session(thread: Thread, stage: Stage) -> Json | None:
    if stage == "work":
        # A review can arrive while a turn is under way.
        may_come = thread.pull and thread.agent and CLIS[thread.agent].is_steerable
        return work(bool(thread.feedback or may_come), may_split(thread), thread.wants_evidence, bool(thread.own_pull))
    return _object(status=_choice("done", "needs_input"), reply={"type": "string"}) if stage == "triage" else None


def work(with_threads: bool, with_parts: bool = False, with_evidence: bool = False, with_pull: bool = False) -> Json:
    parts = {"type": ["array", "null"], "items": _object(title={"type": "string"}, body={"type": "string"})}
    outcome = _choice("fixed", "deferred", "rejected", "needs_human")
    threads = {"type": "array", "items": _object(id={"type": "integer"}, outcome=outcome, reply={"type": "string"})}
    return _object(
        status=_choice("done", "needs_input", "failed"),
        reply={"type": "string", "description": "Markdown for the person who asked."},
        title={"type": ["string", "null"], "description": "One line, as the prompt asks."},
        **({"description": {"type": ["string", "null"]}} if with_pull else {}),
        **({"threads": threads} if with_threads else {}),
        **({"parts": parts} if with_parts else {}),
        **({"evidence": {"type": ["string", "null"]}} if with_evidence else {}),
    )


def review() -> Json:
    objection = _object(
        severity=_choice("low", "medium", "high", "critical"),
        file={"type": ["string", "null"]},
        line={"type": ["integer", "null"]},
        reason={"type": "string"},
    )
    return _object(
        status=_choice("done", "failed"), reply={"type": "string"}, objections={"type": "array", "items": objection}
    )


def read_verdict(structured: object, stage: Stage = "work") -> Verdict | None:
    """Neither program can be relied on to have held its answer to the schema."""
    # A reviewer that leaves its objections out has not said that it has none.
    if not isinstance(structured, dict) or (stage == "review" and "objections" not in structured):
        return None
    given = json.loads(whole(json.dumps(structured, ensure_ascii=False)))
    # One malformed outcome counts as a missing one, and holds nothing back.
    threads = given.get("threads") if isinstance(given.get("threads"), list) else []
    outcomes = [one for one in threads if _read(one, ThreadOutcome)]
    return _read(given | {"threads": outcomes, "parts": given.get("parts") or []}, Verdict)


def _read(value: object, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.DecodeError:
        return None
