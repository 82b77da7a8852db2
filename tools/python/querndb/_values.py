"""Python's values as Quern's, and back."""

import ctypes as c
import decimal
import enum
import numbers
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from querndb import _library
from querndb._errors import InterfaceError
from querndb._library import Handle, library

# The C API has no id for a list, and skips its number.
TypeId = enum.IntEnum(
    "TypeId",
    "NULL BOOLEAN TINYINT SMALLINT INTEGER BIGINT UBIGINT REAL DOUBLE DECIMAL VARCHAR BLOB DATE "
    "TIMESTAMP INTERVAL UUID JSON LIST TIME",
    start=0,
)

# The values for ? or $1 in order, or for each $name.
Parameters = Sequence[object] | Mapping[str, object]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Interval(NamedTuple):
    """An INTERVAL that has months, which a timedelta cannot hold."""

    months: int = 0
    days: int = 0
    microseconds: int = 0


def type_name(sql_type: _library.Type) -> str:
    name = TypeId(sql_type.id).name
    if sql_type.id == TypeId.DECIMAL:
        name += f"({sql_type.precision},{sql_type.scale})"
    return name + "[]" * int(sql_type.list_depth)


def _pointing_to(type_id: int, data: bytes) -> _library.Value:
    return _library.Value(
        type_id, bytes=_library.Bytes(c.cast(c.c_char_p(data), c.c_void_p), len(data))
    )


def _to_value(value: object) -> _library.Value:
    match value:
        case None:
            return _library.Value(TypeId.NULL)
        case bool():
            return _library.Value(TypeId.BOOLEAN, int64=value)
        case numbers.Integral() if -(2**63) <= int(value) < 2**63:
            return _library.Value(TypeId.BIGINT, int64=int(value))
        case numbers.Integral() if 0 <= int(value) < 2**64:
            return _library.Value(TypeId.UBIGINT, uint64=int(value))
        case str() | numbers.Integral() | decimal.Decimal() | uuid.UUID():
            return _pointing_to(TypeId.VARCHAR, str(value).encode(errors="surrogatepass"))
        case numbers.Real():
            return _library.Value(TypeId.DOUBLE, real=float(value))
        case bytes() | bytearray() | memoryview():
            return _pointing_to(TypeId.BLOB, bytes(value))
        case datetime():
            aware = value if value.utcoffset() is not None else value.replace(tzinfo=UTC)
            return _library.Value(TypeId.TIMESTAMP, int64=(aware - _EPOCH) // _MICROSECOND)
        case date():
            return _library.Value(TypeId.DATE, int64=(value - _EPOCH.date()).days)
        case time(tzinfo=None):
            since_midnight = datetime.combine(date.min, value) - datetime.min
            return _library.Value(TypeId.TIME, int64=since_midnight // _MICROSECOND)
        case timedelta():
            return _to_value(Interval(0, value.days, value % timedelta(days=1) // _MICROSECOND))
        case Interval():
            held = _library.Interval(*value)
            if (held.months, held.days, held.micros) != value:
                raise InterfaceError(f"{value} is out of an INTERVAL's range")
            return _library.Value(TypeId.INTERVAL, interval=held)
    raise InterfaceError(f"a {type(value).__name__} is no SQL value; give a list or JSON as text")


def to_values(
    values: Sequence[object], place_of: Callable[[int], str] = lambda i: f"parameter {i + 1}"
) -> c.Array[_library.Value]:
    """`place_of` names a position, for the message about a value that is refused."""
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise InterfaceError(f"values come in a list or a tuple, not a {type(values).__name__}")
    held = []
    for position, value in enumerate(values):
        try:
            held.append(_to_value(value))
        except InterfaceError as error:
            raise InterfaceError(f"{place_of(position)}: {error}") from None
    return (_library.Value * len(held))(*held)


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
    return [None if nulls and nulls[row] else read(row) for row in rows]
