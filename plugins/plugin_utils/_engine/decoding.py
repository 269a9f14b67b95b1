"""Reading an observation strictly: a key or a value that the contract does not have is an error."""

import functools
import types
import typing
from dataclasses import is_dataclass
from typing import Any

_hints = functools.cache(typing.get_type_hints)


def decode(kind: Any, value: Any, field: str = "observation") -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else decode(inner[0], value, field)
    if origin is list and isinstance(value, list):
        return [decode(inner[0], item, field) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: decode(inner[1], item, field) for key, item in value.items()}
    if is_dataclass(kind) or typing.is_typeddict(kind):
        hints = _hints(kind)
        required = getattr(kind, "__required_keys__", hints.keys())
        if isinstance(value, dict) and required <= value.keys() <= hints.keys():
            return typing.cast(Any, kind)(
                **{key: decode(hints[key], item, key) for key, item in value.items()}
            )
    elif kind is Any or type(value) is kind or (kind is float and type(value) is int):
        return value
    raise TypeError(
        f"Its `{field}` has a {type(value).__name__} that is no {kind.__name__}, as the contract has it."
    )
