"""Holds parsed JSON to a type, forgiving what people type and naming what is wrong by its key's full path."""

import json
import math
from difflib import get_close_matches

from msgspec import inspect as types

from order_taker.errors import Problem


def conform(value: object, shape: types.Type, path: str = "") -> object:
    """The value as a clean file would have it."""
    match shape, value:
        case types.Metadata(), _:
            return conform(value, shape.type, path)
        case types.UnionType(), _:
            return conform(value, _closest(value, shape), path)
        case types.StructType(), dict():
            return _conform_fields(value, shape, path)
        case types.DictType(), dict() if len(entries := _uncommented(value)) >= (shape.min_length or 0):
            return {key: conform(entry, shape.value_type, f"{path}.{key}") for key, entry in entries.items()}
        case types.ListType(), list() if len(value) >= (shape.min_length or 0):
            return [conform(item, shape.item_type, f"{path}[{index}]") for index, item in enumerate(value)]
        case types.LiteralType(), str() if value.strip().lower() in shape.values:
            return value.strip().lower()
        case types.StrType(), str() if len(value.strip()) >= (shape.min_length or 0) and _is_text(value):
            return value.strip()
        case types.BoolType(), bool():
            return value
        case types.IntType() | types.FloatType(), int() | float() if _fits(value, shape):
            return int(value) if isinstance(shape, types.IntType) else value
    shown = json.dumps(value)[:60]
    raise Problem(f"{path or 'The file'} is {shown}, but must be {_allowed(shape)}.")


def _conform_fields(given: dict[str, object], shape: types.StructType, path: str) -> dict[str, object]:
    fields = {field.encode_name: field for field in shape.fields}
    prefix = f"{path}." if path else ""
    clean: dict[str, object] = {}
    for key, value in _uncommented(given).items():
        name = key.strip().lower()
        if name not in fields:
            nearest = get_close_matches(name, fields, n=1, cutoff=0)[0]
            raise Problem(f"{prefix}{key} is not a setting. Did you mean {prefix}{nearest}?")
        if name in clean:
            raise Problem(f"{prefix}{name} is set twice. Keep one.")
        if value is not None or fields[name].required:
            clean[name] = conform(value, fields[name].type, prefix + name)
    for name, field in fields.items():
        if field.required and name not in clean:
            raise Problem(f"{prefix}{name} is missing. Add it, as {_allowed(field.type)}.")
    return clean


def _uncommented(entries: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in entries.items() if key != "$schema" and (key[:1] != "_" or "/" in key)}


def _closest(value: object, shape: types.UnionType) -> types.Type:
    """The alternative to judge the value by: an object by the one that is an object."""
    return min(shape.types, key=lambda option: isinstance(option, types.StructType) != isinstance(value, dict))


def _is_text(value: str) -> bool:
    return not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value)


def _fits(value: float, shape: types.IntType | types.FloatType) -> bool:
    return (
        not isinstance(value, bool)
        and abs(value) < 2**53
        and (isinstance(shape, types.FloatType) or value == math.floor(value))
        and (shape.gt is None or value > shape.gt)
        and (shape.ge is None or value >= shape.ge)
        and (shape.le is None or value <= shape.le)
    )


def _allowed(shape: types.Type) -> str:
    match shape:
        case types.Metadata():
            return _allowed(shape.type)
        case types.LiteralType():
            return " or ".join(json.dumps(value) for value in shape.values)
        case types.StrType():
            return "a string that is not empty" if shape.min_length else "a string"
        case types.BoolType():
            return "true or false"
        case types.ListType():
            return f"a list{' of at least one item' if shape.min_length else ''}, each {_allowed(shape.item_type)}"
        case types.IntType() | types.FloatType():
            bounds = (("above", shape.gt), ("at least", shape.ge), ("at most", shape.le))
            limits = " and ".join(f"{word} {bound}" for word, bound in bounds if bound is not None)
            return f"a {'whole ' if isinstance(shape, types.IntType) else ''}number, {limits}"
        case types.DictType() if shape.min_length:
            return "an object with at least one entry"
    return "an object"
