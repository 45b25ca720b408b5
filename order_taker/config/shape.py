"""Holds parsed JSON to a type, forgiving what people type and naming what is wrong by its key's full path."""

import json
import math
import re
from collections.abc import Iterator
from difflib import get_close_matches

from msgspec import inspect as types

from order_taker.errors import Problem

NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class UnknownKey(Problem):
    def __init__(self, prefix: str, key: str, nearest: str) -> None:
        super().__init__(f"{prefix}{key} is not a setting. Did you mean {prefix}{nearest}?")
        self.path, self.name = prefix + key, spelled(key)


def spelled(key: str) -> str:
    return key.strip().lower()


def conform(value: object, shape: types.Type, path: str = "") -> object:
    """The value as a clean file would have it."""
    for option in _options(shape):
        match option, value:
            case types.StructType(), dict():
                return _conform_fields(value, option, path)
            case types.DictType(), dict() if len(entries := _uncommented(value)) >= (option.min_length or 0):
                return {key: conform(entry, option.value_type, f"{path}.{key}") for key, entry in entries.items()}
            case types.CollectionType(), list() if len(value) >= (option.min_length or 0):
                return [conform(item, option.item_type, f"{path}[{index}]") for index, item in enumerate(value)]
            case types.LiteralType(), str() if spelled(value) in option.values:
                return spelled(value)
            case types.StrType(), str() if _is_text(value.strip(), option):
                return value.strip()
            case (types.BoolType(), bool()) | (types.NoneType(), None):
                return value
            case types.IntType() | types.FloatType(), int() | float() if _fits(value, option):
                return int(value) if isinstance(option, types.IntType) else value
    shown = json.dumps(value, ensure_ascii=False)
    shown = shown if len(shown) <= 60 else f"{shown[:57]}..."
    raise Problem(f"{path or 'The file'} is {shown}, but must be {allowed(shape)}.{_advice(value, shape)}")


def _advice(value: object, shape: types.Type) -> str:
    if not isinstance(value, str):
        return ""
    if NOT_TEXT.search(value):
        return " It holds a character that is not text; type it again."
    bare = any(isinstance(option, types.IntType | types.FloatType | types.BoolType) for option in _options(shape))
    return " Write it without quotes." if bare and re.fullmatch(r"[\d.]+|true|false", value.strip()) else ""


def _conform_fields(given: dict[str, object], shape: types.StructType, path: str) -> dict[str, object]:
    fields = {field.encode_name: field for field in shape.fields}
    names = {spelled(name): name for name in fields}
    prefix = f"{path}." if path else ""
    clean: dict[str, object] = {}
    for key, value in _uncommented(given).items():
        name = names.get(spelled(key), spelled(key))
        if name not in fields:
            raise UnknownKey(prefix, key, get_close_matches(name, fields, n=1, cutoff=0)[0])
        if name in clean:
            raise Problem(f"{prefix}{name} is set twice. Keep one.")
        if value is not None or fields[name].required:
            clean[name] = conform(value, fields[name].type, prefix + name)
    for name, field in fields.items():
        if field.required and name not in clean:
            raise Problem(f"{prefix}{name} is missing. Add it, as {allowed(field.type)}.")
    return clean


def _uncommented(entries: dict[str, object]) -> dict[str, object]:
    """An owner's name may begin with an underscore, so a key with a slash is no comment."""
    return {
        key: value
        for key, value in entries.items()
        if spelled(key) != "$schema" and (not spelled(key).startswith("_") or "/" in key)
    }


def _options(shape: types.Type) -> Iterator[types.Type]:
    if isinstance(shape, types.Metadata):
        yield from _options(shape.type)
    elif isinstance(shape, types.UnionType):
        for option in shape.types:
            yield from _options(option)
    else:
        yield shape


def _is_text(value: str, shape: types.StrType) -> bool:
    return (
        (shape.min_length or 0) <= len(value) <= (shape.max_length or math.inf)
        and re.search(shape.pattern or "", value) is not None
        and not NOT_TEXT.search(value)
    )


def _fits(value: float, shape: types.IntType | types.FloatType) -> bool:
    return (
        not isinstance(value, bool)
        and abs(value) < 2**53
        and (isinstance(shape, types.FloatType) or value == math.floor(value))
        and (shape.gt is None or value > shape.gt)
        and (shape.ge is None or value >= shape.ge)
        and (shape.lt is None or value < shape.lt)
        and (shape.le is None or value <= shape.le)
    )


def allowed(shape: types.Type) -> str:
    """In words. Null goes unsaid: it is the same as leaving the key out."""
    return ", or ".join(_words(option) for option in _options(shape) if not isinstance(option, types.NoneType))


def _words(shape: types.Type) -> str:
    match shape:
        case types.LiteralType():
            return " or ".join(json.dumps(value) for value in shape.values)
        case types.StrType() if shape.pattern:
            return f"a string that matches {shape.pattern}"
        case types.StrType() if shape.max_length:
            return f"a string of {shape.min_length or 0} to {shape.max_length} characters"
        case types.StrType():
            return "a string that is not empty" if shape.min_length else "a string"
        case types.BoolType():
            return "true or false"
        case types.CollectionType():
            return f"a list{' of at least one item' if shape.min_length else ''}, each {allowed(shape.item_type)}"
        case types.IntType() | types.FloatType():
            bounds = (("above", shape.gt), ("at least", shape.ge), ("below", shape.lt), ("at most", shape.le))
            limits = " and ".join(f"{word} {bound}" for word, bound in bounds if bound is not None)
            return f"a {'whole ' if isinstance(shape, types.IntType) else ''}number{limits and ', '}{limits}"
        case types.DictType() if shape.min_length:
            return "an object with at least one entry"
        case types.StructType() if required := [field.encode_name for field in shape.fields if field.required]:
            return f"an object with {', '.join(required)}"
        case types.StructType():
            return f"an object with any of {', '.join(field.encode_name for field in shape.fields)}"
    return "an object"


def keys(shape: types.Type, path: str = "") -> Iterator[tuple[str, types.Field]]:
    """Every key by its full path, in which `[]` is any item of a list and `*` any name."""
    for option in _options(shape):
        match option:
            case types.StructType():
                for field in option.fields:
                    name = f"{path}.{field.encode_name}".removeprefix(".")
                    yield name, field
                    yield from keys(field.type, name)
            case types.CollectionType():
                yield from keys(option.item_type, f"{path}[]")
            case types.DictType():
                yield from keys(option.value_type, f"{path}.*")
