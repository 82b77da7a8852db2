"""Arrow's C streams, in and out of the capsules that Python's libraries pass them in."""

import ctypes as c
from collections.abc import Callable
from typing import Any, Protocol

from querndb._errors import InterfaceError
from querndb._frames import without_row_labels

_NAME = b"arrow_array_stream"
_Release = c.CFUNCTYPE(None, c.c_void_p)
_GetSchema = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)
_SIXTEEN_BYTES = b"w:16"  # Schemas point to it, so it must outlive them.


class ArrowData(Protocol):
    """A pandas or Polars frame, a pyarrow table or reader, a Result, and so on."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class _Stream(c.Structure):
    _fields_ = [
        ("get_schema", c.c_void_p),
        ("get_next", c.c_void_p),
        ("get_last_error", c.c_void_p),
        ("release", c.c_void_p),
        ("private_data", c.c_void_p),
    ]


class _Schema(c.Structure):
    """The first members of an ArrowSchema."""

    _fields_ = [
        ("format", c.c_char_p),
        ("name", c.c_char_p),
        ("metadata", c.c_void_p),
        ("flags", c.c_int64),
        ("n_children", c.c_int64),
        ("children", c.POINTER(c.c_void_p)),
    ]


_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, _Release)(
    ("PyCapsule_New", c.pythonapi)
)
_capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.c_void_p, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
_in_capsules: dict[int, _Stream] = {}  # By address.


def _destroy_capsule(capsule: int) -> None:
    stream = _in_capsules.pop(_capsule_pointer(capsule, _NAME))
    if stream.release:
        _Release(stream.release)(c.addressof(stream))


_destructor = _Release(_destroy_capsule)


def export_stream(fill: Callable[[int], None]) -> object:
    stream = _Stream()
    fill(c.addressof(stream))
    _in_capsules[c.addressof(stream)] = stream
    return _new_capsule(c.addressof(stream), _NAME, _destructor)


class IntervalsAsBytes:
    """The stream that `fill` makes, for a reader that has no type for Arrow's intervals."""

    def __init__(self, fill: Callable[[int], None]) -> None:
        self._fill = fill
        self._get_schema = _GetSchema(self._get_relabelled_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        def fill(address: int) -> None:
            self._fill(address)
            stream = _Stream.from_address(address)
            self._get_own_schema = _GetSchema(stream.get_schema)
            stream.get_schema = c.cast(self._get_schema, c.c_void_p)

        return export_stream(fill)

    def _get_relabelled_schema(self, stream: int, out: int) -> int:
        status: int = self._get_own_schema(stream, out)
        fields = [] if status else [out]
        while fields:
            field = _Schema.from_address(fields.pop())
            if field.format == b"tin":
                field.format = _SIXTEEN_BYTES
            fields += field.children[: field.n_children]
        return status


def move_stream(data: ArrowData, address: int) -> None:
    """Puts a new stream of `data` at `address`, for the caller to release."""
    if not hasattr(data, "__arrow_c_stream__"):
        kind = type(data).__name__
        raise InterfaceError(f"a {kind} is not Arrow data; give a frame or a pyarrow table")
    capsule = without_row_labels(data).__arrow_c_stream__()
    stream = _Stream.from_address(_capsule_pointer(id(capsule), _NAME))
    c.memmove(address, c.addressof(stream), c.sizeof(stream))
    stream.release = None


def stream_of(data: ArrowData) -> object:
    """An argument for a function that takes the stream over."""
    stream = _Stream()
    move_stream(data, c.addressof(stream))
    return c.byref(stream)
