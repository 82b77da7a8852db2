"""Python's values as Quern's, and back."""

import ctypes as c
import decimal
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from querndb import _library
from querndb._errors import Code, InterfaceError, error_for
from querndb._library import Handle, Type, library
from querndb._literals import json_text, list_text, scalar_text
from querndb._types import Interval, TypeId, declared_type, plain, scalar_type_id

# The values for ? or $1 in order, or for each $name.
Parameters = Sequence[object] | Mapping[str, object]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


def _pointing_to(type_id: int, data: bytes) -> _library.Value:
    return _library.Value(
        type_id, bytes=_library.Bytes(c.cast(c.c_char_p(data), c.c_void_p), len(data))
    )


def _text_value(text: str) -> _library.Value:
    return _pointing_to(TypeId.VARCHAR, text.encode(errors="surrogatepass"))


def _to_value(value: Any, sql_type: Type) -> _library.Value:
    """Of a plain value, which the library will convert to `sql_type`."""
    if isinstance(value, list):
        is_json = sql_type.id == TypeId.JSON and sql_type.list_depth == 0
        return _text_value(json_text(value) if is_json else list_text(value))
    match type_id := scalar_type_id(value):
        case TypeId.NULL:
            return _library.Value(type_id)
        case TypeId.BOOLEAN | TypeId.BIGINT:
            return _library.Value(type_id, int64=int(value))
        case TypeId.UBIGINT:
            return _library.Value(type_id, uint64=int(value))
        case TypeId.DOUBLE:
            return _library.Value(type_id, real=float(value))
        case TypeId.BLOB:
            return _pointing_to(type_id, bytes(value))
        case TypeId.TIMESTAMP:
            aware = value if value.utcoffset() is not None else value.replace(tzinfo=timezone.utc)
            return _library.Value(type_id, int64=(aware - _EPOCH) // _MICROSECOND)
        case TypeId.DATE:
            return _library.Value(type_id, int64=(value - _EPOCH.date()).days)
        case TypeId.TIME:
            since_midnight = datetime.combine(date.min, value) - datetime.min
            return _library.Value(type_id, int64=since_midnight // _MICROSECOND)
        case TypeId.INTERVAL:
            held = _library.Interval(*value)
            if (held.months, held.days, held.micros) != value:
                raise InterfaceError(f"{value} is out of an INTERVAL's range")
            return _library.Value(type_id, interval=held)
    return _text_value(scalar_text(value))


def to_typed_values(
    values: Sequence[object],
    place_of: Callable[[int], str] = lambda i: f"parameter {i + 1}",
    columns: Sequence[Type] = (),
) -> tuple[c.Array[_library.Value], list[Type]]:
    """The values, and the type that each is to be converted to: its column's, or else its own.

    `place_of` names a position, for the message about a value that is refused.
    """
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise InterfaceError(f"values come in a list or a tuple, not a {type(values).__name__}")
    held, types = [], list(columns)
    for position, given in enumerate(values):
        try:
            value = plain(given)
            if position == len(types):
                types.append(declared_type(value))
            held.append(_to_value(value, types[position]))
        except InterfaceError as error:
            raise InterfaceError(f"{place_of(position)}: {error}") from None
        except RecursionError:
            raise InterfaceError(f"{place_of(position)}: the value nests too deeply") from None
    return (_library.Value * len(held))(*held), types


def result_handle(make: Any, *arguments: object) -> Handle:
    return Handle("result", library.quern_result_free, make, *arguments)


def _from_interval(interval: _library.Interval) -> timedelta | Interval:
    if interval.months != 0:
        return Interval(interval.months, interval.days, interval.micros)
    return timedelta(days=interval.days, microseconds=interval.micros)


def _from_time(micros: int) -> time | timedelta:
    """A `time` cannot hold 24:00:00, which is given as the length of a day."""
    since_midnight = micros * _MICROSECOND
    return since_midnight if since_midnight.days else (datetime.min + since_midnight).time()


def _cell_reader(result: c.c_void_p, column: int) -> Callable[[int], Any]:
    def array(read: Any, element: Any) -> Any:
        values = c.POINTER(element)()
        read(result, column, c.byref(values))
        return values

    def value(row: int) -> _library.Value:
        out = _library.Value()
        library.quern_result_value(result, row, column, c.byref(out))
        return out

    def text(row: int) -> str:
        return str(library.quern_result_text(result, row, column), "utf-8")

    sql_type = library.quern_result_column_type(result, column)
    if sql_type.list_depth > 0:
        elements = library.quern_result_elements
        return lambda row: read_column(result_handle(elements, result, row, column), 0)
    match TypeId(sql_type.id):
        case TypeId.DECIMAL:
            return lambda row: decimal.Decimal(text(row))
        case TypeId.UUID:
            return lambda row: uuid.UUID(text(row))
        case TypeId.UBIGINT:
            return lambda row: value(row).uint64
        case TypeId.INTERVAL:
            return lambda row: _from_interval(value(row).interval)
        case TypeId.REAL | TypeId.DOUBLE:
            doubles = array(library.quern_result_doubles, c.c_double)
            return lambda row: doubles[row]
        case TypeId.VARCHAR | TypeId.JSON | TypeId.BLOB:
            strings = array(library.quern_result_strings, _library.Bytes)
            decode = bytes if sql_type.id == TypeId.BLOB else bytes.decode
            return lambda row: decode(c.string_at(strings[row].data, strings[row].size))
    integers = array(library.quern_result_int64s, c.c_int64)
    match TypeId(sql_type.id):
        case TypeId.BOOLEAN:
            return lambda row: bool(integers[row])
        case TypeId.DATE:
            return lambda row: _EPOCH.date() + timedelta(days=integers[row])
        case TypeId.TIMESTAMP:
            return lambda row: _EPOCH + integers[row] * _MICROSECOND
        case TypeId.TIME:
            return lambda row: _from_time(integers[row])
    return lambda row: integers[row]


def read_column(result: Handle, column: int) -> list[Any]:
    nulls = c.POINTER(c.c_uint8)()
    library.quern_result_nulls(result.pointer, column, c.byref(nulls))
    read = _cell_reader(result.pointer, column)
    rows = range(library.quern_result_row_count(result.pointer))
    try:
        return [None if nulls and nulls[row] else read(row) for row in rows]
    except OverflowError:
        message = "a date is outside Python's years 1 to 9999; cast it to VARCHAR"
        raise error_for(Code.DATA, message, "22008") from None
