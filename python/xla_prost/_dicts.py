"""Turns the argument of `from_dict` into JSON for the native reader."""

import json
from collections.abc import Mapping
from typing import Any

from xla_prost._errors import DecodeError


def as_json(data: object, type_name: str) -> str:
    try:
        return json.dumps(data, default=_plain)
    except RecursionError:
        cause = "nesting is deeper than the limit of 100 levels"
    except (TypeError, ValueError) as error:
        cause = str(error)
    raise DecodeError(f"cannot read {type_name} from a dict: {cause}")


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    hint = "; give bytes as base64 text" if isinstance(value, bytes | bytearray) else ""
    raise TypeError(f"a value of type {type(value).__name__} has no JSON form{hint}")
