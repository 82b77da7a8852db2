"""quern.h, through ctypes, which lets go of the GIL for every call."""

import ctypes as c
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from querndb._errors import Code, InterfaceError, error_for


class Type(c.Structure):
    _fields_ = [
        ("id", c.c_int),
        ("precision", c.c_uint8),
        ("scale", c.c_uint8),
        ("list_depth", c.c_uint8),
    ]


class Bytes(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]


class Interval(c.Structure):
    _fields_ = [("months", c.c_int32), ("days", c.c_int32), ("micros", c.c_int64)]


class Payload(c.Union):
    _fields_ = [
        ("int64", c.c_int64),
        ("uint64", c.c_uint64),
        ("real", c.c_double),
        ("bytes", Bytes),
        ("interval", Interval),
    ]


class Value(c.Structure):
    _anonymous_ = ["payload"]
    _fields_ = [("type", c.c_int), ("payload", Payload)]


class SourcePosition(c.Structure):
    _fields_ = [("source", c.c_char_p), ("after", c.c_int64), ("position", c.c_int64)]


class CommitReport(c.Structure):
    _fields_ = [
        ("applied", c.c_bool),
        ("rows", c.c_uint64),
        ("expired", c.c_uint64),
        ("duplicates", c.c_uint64),
        ("replaced", c.c_uint64),
    ]


class MaintenanceFailure(c.Structure):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("table", c.c_char_p),
        ("work", c.c_char_p),
        ("code", c.c_int),
        ("message", c.c_char_p),
        ("time", c.c_int64),
    ]


ArrowOpener = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_void_p)
MaintenanceCallback = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(MaintenanceFailure))

LIBRARY_PATH = str(Path(__file__).with_name("libquern.so"))  # It is an ADBC driver too.
library = c.CDLL(LIBRARY_PATH)


def _raise_if_error(error: int | None, *_: object) -> None:
    if error:
        code = Code(library.quern_error_code(error))
        message = library.quern_error_message(error).decode(errors="replace")
        failure = error_for(code, message, library.quern_error_sqlstate(error).decode())
        offset = library.quern_error_offset(error)
        failure.offset = None if offset < 0 else offset
        library.quern_error_free(error)
        raise failure


def _declare() -> None:
    pointer, size, text = c.c_void_p, c.c_size_t, c.c_char_p
    fallible: dict[str, list[Any]] = {
        "open": [text, pointer, pointer],
        "close": [pointer],
        "on_maintenance_failure": [pointer, pointer, pointer],
        "connect_with_options": [pointer, pointer, pointer],
        "query": [pointer, text, pointer],
        "prepare": [pointer, text, pointer],
        "statement_declare_parameters": [pointer, pointer, size],
        "statement_query": [pointer, pointer, size, pointer],
        "statement_query_named": [pointer, pointer, pointer, size, pointer],
        "statement_stream": [pointer, pointer, size, pointer],
        "stream_to_arrow": [pointer, pointer],
        "result_value": [pointer, size, size, pointer],
        "result_elements": [pointer, size, size, pointer],
        "result_int64s": [pointer, size, pointer],
        "result_doubles": [pointer, size, pointer],
        "result_strings": [pointer, size, pointer],
        "result_nulls": [pointer, size, pointer],
        "result_to_arrow": [pointer, pointer],
        "register_arrow": [pointer, text, pointer],
        "register_arrow_opener": [pointer, text, ArrowOpener, pointer],
        "unregister_arrow": [pointer, text],
        "appender_open": [pointer, text, pointer, pointer],
        "appender_header": [pointer, pointer],
        "appender_row": [pointer, pointer, size],
        "appender_json": [pointer, text, size],
        "appender_arrow": [pointer, pointer],
        "appender_commit_sized": [pointer, pointer, size, pointer, size],
        "split_query": [pointer, text, pointer, size, size, pointer],
        "split_task": [pointer, size, pointer],
        "split_merge": [pointer, pointer, size, pointer],
        "run_task": [pointer, Bytes, pointer],
        "stage": [pointer, text, pointer, size, pointer],
        "append_staged": [pointer, pointer, size, pointer],
    }
    infallible: dict[str, tuple[Any, list[Any]]] = {
        "error_new": (pointer, [c.c_int, text]),
        "error_code": (c.c_int, [pointer]),
        "error_message": (text, [pointer]),
        "error_sqlstate": (text, [pointer]),
        "error_offset": (c.c_int64, [pointer]),
        "error_free": (None, [pointer]),
        "disconnect": (None, [pointer]),
        "in_transaction": (c.c_bool, [pointer]),
        "cancel": (None, [pointer]),
        "statement_parameter_count": (size, [pointer]),
        "statement_parameter_name": (text, [pointer, size]),
        "statement_free": (None, [pointer]),
        "result_row_count": (size, [pointer]),
        "result_column_count": (size, [pointer]),
        "result_column_name": (text, [pointer, size]),
        "result_column_type": (Type, [pointer, size]),
        "result_is_write_report": (c.c_bool, [pointer]),
        "result_text": (text, [pointer, size, size]),
        "result_free": (None, [pointer]),
        "appender_rollback": (None, [pointer]),
        "appender_free": (None, [pointer]),
        "split_task_count": (size, [pointer]),
        "split_free": (None, [pointer]),
        "buffer_bytes": (Bytes, [pointer]),
        "buffer_free": (None, [pointer]),
    }
    for name, parameters in fallible.items():
        function = getattr(library, "quern_" + name)
        function.restype, function.argtypes = pointer, parameters
        function.errcheck = _raise_if_error
    for name, (result, parameters) in infallible.items():
        function = getattr(library, "quern_" + name)
        function.restype, function.argtypes = result, parameters


_declare()


class Handle:
    """Owns what `make(*arguments, out)` makes."""

    def __init__(self, kind: str, free: Any, make: Any, *arguments: object) -> None:
        self._kind = kind
        self._pointer = c.c_void_p()
        make(*arguments, c.byref(self._pointer))
        self.free = weakref.finalize(self, free, self._pointer)

    @property
    def pointer(self) -> c.c_void_p:
        if not self.free.alive:
            raise InterfaceError(f"the {self._kind} is closed")
        return self._pointer


def encode(text: str) -> bytes:
    if "\0" in text:
        raise InterfaceError("SQL and names cannot hold a NUL character; pass it in a parameter")
    return text.encode()


def text_list(texts: Sequence[str]) -> c.Array[c.c_char_p]:
    return (c.c_char_p * (len(texts) + 1))(*map(encode, texts))
