"""Values as the text from which Quern reads them back exactly."""

import json
import math
from collections.abc import Mapping
from datetime import timezone
from typing import Any

from querndb._errors import InterfaceError
from querndb._types import TypeId, plain, scalar_type_id

_UNQUOTED = {
    TypeId.NULL,
    TypeId.BOOLEAN,
    TypeId.BIGINT,
    TypeId.UBIGINT,
    TypeId.DECIMAL,
    TypeId.DOUBLE,
}


def scalar_text(value: Any) -> str:
    """Of a plain value that is not a list."""
    match scalar_type_id(value):
        case TypeId.NULL | TypeId.BOOLEAN:
            return json.dumps(value)
        case TypeId.BIGINT | TypeId.UBIGINT:
            return str(int(value))
        case TypeId.DOUBLE:
            return repr(float(value))
        case TypeId.BLOB:
            return "".join(f"\\x{byte:02X}" for byte in bytes(value))
        case TypeId.TIMESTAMP:
            utc = value if value.utcoffset() is None else value.astimezone(timezone.utc)
            return str(utc.isoformat())
        case TypeId.INTERVAL:
            return f"{value.months} months {value.days} days {value.microseconds} microseconds"
        case TypeId.JSON:
            return json_text(value)
        case TypeId.VARCHAR:
            return str.__str__(value)  # Of an enum's member too, whose own str() is its name.
    return str(value)


def list_text(value: object) -> str:
    value = plain(value)
    if isinstance(value, list):
        return "[" + ",".join(map(list_text, value)) + "]"
    text = scalar_text(value)
    if scalar_type_id(value) in _UNQUOTED:
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def json_text(value: object) -> str:
    """Unlike json.dumps, it keeps a Decimal's digits, and writes times and UUIDs as strings."""
    value = plain(value)
    if isinstance(value, list):
        return "[" + ",".join(map(json_text, value)) + "]"
    if isinstance(value, Mapping):
        members = (f"{_json_string(plain(key))}:{json_text(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, float) and not math.isfinite(value):
        raise InterfaceError(f"JSON cannot hold the number {value}; give None or text")
    return scalar_text(value) if scalar_type_id(value) in _UNQUOTED else _json_string(value)


def _json_string(value: object) -> str:
    return json.dumps(scalar_text(value), ensure_ascii=False)
