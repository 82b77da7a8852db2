"""The steps of a distributed query or load, which the modules for Dask and Spark share."""

import ctypes as c
import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from querndb._appender import CommitReport, SourcePosition, report_of
from querndb._connection import Connection, Database, Option, connect
from querndb._errors import Code, InterfaceError, error_for
from querndb._library import Bytes, Handle, encode, library
from querndb._result import Result
from querndb._values import result_handle, to_typed_values


@dataclasses.dataclass(frozen=True)
class Target:
    """A database, in a form that can be sent to a worker."""

    path: str
    # Schedulers log the arguments of a task that fails, and these may hold credentials.
    options: tuple[tuple[str, Option], ...] = dataclasses.field(repr=False)
    # So that a worker does not reuse its reader of an earlier folder at the same path.
    inode: int | None = None

    @staticmethod
    def of(path: str, options: Mapping[str, Option]) -> "Target":
        check_reachable(path)
        shared = tuple(sorted(options.items()))
        if path.startswith("s3://"):
            return Target(path, shared)
        return Target(os.path.abspath(path), shared, os.stat(path).st_ino)

    def with_defaults(self, **defaults: Option) -> "Target":
        options = defaults | dict(self.options)
        return dataclasses.replace(self, options=tuple(sorted(options.items())))

    def connect_to_read(self, **options: Any) -> Connection:
        return _reader(self, os.getpid()).connect(**options)

    def connect_to_write(self) -> Connection:
        options: dict[str, Any] = dict(self.options)
        options.pop("cache_folder", None)
        options.pop("cache_size", None)
        return connect(self.path, **options)


# A worker keeps its databases open, so that their caches stay warm.
@functools.lru_cache(maxsize=8)
def _reader(target: Target, process: int) -> Database:
    return Database(target.path, **{**dict(target.options), "read_only": True})


def check_reachable(path: str) -> None:
    if path == ":memory:":
        raise InterfaceError("workers cannot reach :memory:; name a folder or s3://bucket/name")


def check_loadable(path: str) -> None:
    if not path.startswith("s3://"):
        raise error_for(Code.UNSUPPORTED, "workers can load only a database on S3")


def view_of(data: bytes) -> Bytes:
    return Bytes(c.cast(c.c_char_p(data), c.c_void_p), len(data))


def bytes_from(make: Any, *arguments: object) -> bytes:
    buffer = Handle("buffer", library.quern_buffer_free, make, *arguments)
    view = library.quern_buffer_bytes(buffer.pointer)
    return bytes((c.c_char * view.size).from_address(view.data))


def combine(
    connection: Connection, function: Any, owner: Handle, parcels: Sequence[bytes]
) -> Result:
    """Gives what the tasks returned to `function`, which merges or appends it."""
    views = (Bytes * len(parcels))(*map(view_of, parcels))
    call = functools.partial(result_handle, function, owner.pointer, views, len(views))
    return Result(connection._interruptibly(call))


def stage(connection: Connection, sql: str, parameters: Sequence[object] = ()) -> bytes:
    """Writes the segments of an INSERT or a COPY FROM, and commits nothing."""
    values, _ = to_typed_values(parameters)
    arguments = connection._handle.pointer, encode(sql), values, len(values)
    return bytes_from(library.quern_stage, *arguments)


def commit_staged(
    connection: Connection, staged: Sequence[bytes], positions: Sequence[SourcePosition]
) -> CommitReport:
    """Appends what `stage` gave to the open transaction, and commits that."""
    report = combine(connection, library.quern_append_staged, connection._handle, staged)
    if not positions:
        connection.commit()
        return report_of(report)
    sources = ", ".join(["(source = ?, after = ?, position = ?)"] * len(positions))
    values: list[object] = []
    for source, position, after in positions:
        values += [source, position - 1 if after is None else after, position]
    [(applied,)] = connection.query(f"COMMIT WITH {sources}", values)
    return report_of(report) if applied else CommitReport(False, 0, 0)
