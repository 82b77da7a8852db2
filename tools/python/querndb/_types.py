"""SQL's types, and which of them a Python value has."""

import decimal
import enum
import numbers
import sys
import uuid
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from querndb._errors import InterfaceError
from querndb._library import Type

# The C API has no id for a list, and skips its number.
TypeId = enum.IntEnum(
    "TypeId",
    "NULL BOOLEAN TINYINT SMALLINT INTEGER BIGINT UBIGINT REAL DOUBLE DECIMAL VARCHAR BLOB DATE "
    "TIMESTAMP INTERVAL UUID JSON LIST TIME",
    start=0,
)

_MOST_DIGITS = 38
_MOST_LIST_DEPTH = 16


class Interval(NamedTuple):
    """An INTERVAL that has months, which a timedelta cannot hold."""

    months: int = 0
    days: int = 0
    microseconds: int = 0


def type_name(sql_type: Type) -> str:
    name = TypeId(sql_type.id).name
    if sql_type.id == TypeId.DECIMAL:
        name += f"({sql_type.precision},{sql_type.scale})"
    return name + "[]" * int(sql_type.list_depth)


def plain(value: object) -> object:
    """A value of NumPy or pandas as one of Python's own, and a tuple or an array as a list."""
    if value is None or type(value) in (int, str, float):
        return value
    # A program that has not imported these libraries has none of their values.
    pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if numpy is not None and isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy(value, numpy)
    if isinstance(value, timedelta):
        return Interval(0, value.days, value.seconds * 10**6 + value.microseconds)
    if isinstance(value, decimal.Decimal) and not value.is_finite():
        return float("nan" if value.is_nan() else value)
    return list(value) if isinstance(value, tuple) and not isinstance(value, Interval) else value


def _from_numpy(value: Any, numpy: Any) -> object:
    if value.ndim > 0:
        return list(value)
    if value is numpy.ma.masked:
        return None
    if value.dtype.kind == "f":
        return float(value)
    if value.dtype.kind not in "mM":
        return plain(value.item())
    if numpy.isnat(value):
        return None
    unit, _ = numpy.datetime_data(value.dtype)
    if value.dtype.kind == "m" and unit in ("Y", "M"):
        return Interval(months=int(value.astype("m8[M]").astype("int64")))
    # For a unit finer than microseconds, or a time that Python cannot hold, item() gives an int.
    is_fine = unit in ("ns", "ps", "fs", "as")
    item = (value.astype(value.dtype.kind + "8[us]") if is_fine else value).item()
    if isinstance(item, int):
        raise InterfaceError(f"{value!r} is out of range")
    return plain(item)


def scalar_type_id(value: object) -> TypeId:
    """Of a plain value that is not a list."""
    match value:
        case None:
            return TypeId.NULL
        case str():
            return TypeId.VARCHAR
        case bool():
            return TypeId.BOOLEAN
        case numbers.Integral() if -(2**63) <= int(value) < 2**63:
            return TypeId.BIGINT
        case numbers.Integral() if 0 <= int(value) < 2**64:
            return TypeId.UBIGINT
        case numbers.Integral() | decimal.Decimal():
            return TypeId.DECIMAL
        case numbers.Real():
            return TypeId.DOUBLE
        case bytes() | bytearray() | memoryview():
            return TypeId.BLOB
        case datetime():
            return TypeId.TIMESTAMP
        case date():
            return TypeId.DATE
        case time(tzinfo=None):
            return TypeId.TIME
        case time():
            raise InterfaceError("a TIME has no zone; give a time without one, or a datetime")
        case Interval():
            return TypeId.INTERVAL
        case uuid.UUID():
            return TypeId.UUID
        case Mapping():
            return TypeId.JSON
    raise InterfaceError(f"a {type(value).__name__} is no SQL value")


def declared_type(value: object) -> Type:
    """The type to declare for a plain value that reaches the library as text, or else NULL."""
    if isinstance(value, list):
        return _list_type(value)
    match scalar_type_id(value):
        case TypeId.JSON:
            return Type(TypeId.JSON)
        case TypeId.DECIMAL:
            return _decimal_type([value]) or Type(TypeId.NULL)
    return Type(TypeId.NULL)


def _decimal_type(values: list[Any]) -> Type | None:
    """The narrowest that holds these exact numbers, if one does."""
    exact = [decimal.Decimal(value) for value in values]
    scale = max(0, *(-int(number.as_tuple().exponent) for number in exact))
    precision = max(1, scale + max(0, *(number.adjusted() + 1 for number in exact)))
    return Type(TypeId.DECIMAL, precision, scale) if precision <= _MOST_DIGITS else None


def _leaves(values: list[object], depth: int) -> Iterator[tuple[object, int]]:
    """Each element with how many lists are around it. An empty list counts as holding None."""
    for value in map(plain, values or [None]):
        if isinstance(value, list):
            yield from _leaves(value, depth + 1)
        else:
            yield value, depth


def _list_type(values: list[object]) -> Type:
    """A list that no SQL list can be, such as [1, "a"], is JSON."""
    leaves = list(_leaves(values, 1))
    depth = max(depth for _, depth in leaves)
    elements = [value for value, at in leaves if value is not None and at == depth]
    is_ragged = any(value is not None and at < depth for value, at in leaves)
    if is_ragged or depth > _MOST_LIST_DEPTH:
        return Type(TypeId.JSON)
    ids = set(map(scalar_type_id, elements)) or {TypeId.NULL}
    exact = {TypeId.BIGINT, TypeId.UBIGINT, TypeId.DECIMAL}
    element: Type | None = None
    if len(ids) == 1 and ids != {TypeId.DECIMAL}:
        element = Type(ids.pop())
    elif ids <= exact:
        element = _decimal_type(elements)
    elif ids <= exact | {TypeId.DOUBLE}:
        element = Type(TypeId.DOUBLE)
    elif ids == {TypeId.DATE, TypeId.TIMESTAMP}:
        element = Type(TypeId.TIMESTAMP)
    if element is None:
        return Type(TypeId.JSON)
    return Type(element.id, element.precision, element.scale, depth)
