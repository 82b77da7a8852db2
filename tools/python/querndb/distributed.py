"""Queries and bulk loads on the workers of any concurrent.futures.Executor, such as Dask's."""

import ctypes as c
import dataclasses
import functools
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import TYPE_CHECKING, Any

from querndb._appender import CommitReport, SourcePosition, report_of
from querndb._connection import Connection, Database, Option, connect
from querndb._errors import Code, InterfaceError, error_for
from querndb._library import Bytes, Handle, encode, library
from querndb._result import Result
from querndb._values import result_handle, to_typed_values

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Coordinator"]

Statement = str | tuple[str, Sequence[object]]


class Coordinator:
    """Opens a database here, and has the executor's workers open it with the same options.

    `connection` runs statements in this process alone. For one thread at a time.
    """

    def __init__(
        self, path: str | os.PathLike[str], executor: futures.Executor, **options: Option
    ) -> None:
        path = os.fspath(path)
        if path == ":memory:":
            raise InterfaceError("workers cannot reach :memory:; name a folder or s3://bucket/name")
        self._executor = executor
        self._database = Database(path, **options)
        shared = tuple(sorted(options.items()))
        if path.startswith("s3://"):
            self._target = _Target(path, shared)
        else:
            self._target = _Target(os.path.abspath(path), shared, os.stat(path).st_ino)
        self.connection: Connection = self._database.connect()

    def query(self, sql: str, parameters: Sequence[object] = (), *, tasks: int = 16) -> Result:
        """Runs one query as at most so many tasks. NotSupportedError says why it cannot be."""
        if tasks < 1:
            raise InterfaceError(f"a query is split into at least 1 task, not {tasks}")
        values, _ = to_typed_values(parameters)
        arguments = self.connection._handle.pointer, encode(sql), values, len(values), tasks
        split = Handle("query", library.quern_split_free, library.quern_split_query, *arguments)
        try:
            numbers = range(library.quern_split_task_count(split.pointer))
            parcels = (_bytes_from(library.quern_split_task, split.pointer, n) for n in numbers)
            return self._take(library.quern_split_merge, split, self._map(_run_task, parcels))
        finally:
            split.free()

    def load(self, statements: Iterable[Statement], *positions: SourcePosition) -> CommitReport:
        """Runs each INSERT or COPY FROM, or pair of one and its parameters, as a task.

        One commit then publishes the rows of them all, or none if a task fails.
        """
        if isinstance(statements, str):
            raise InterfaceError("load takes a list of statements, one for each task")
        if not self._target.path.startswith("s3://"):
            raise error_for(Code.UNSUPPORTED, "workers can load only a database on S3")
        if self.connection.in_transaction:
            raise InterfaceError("a load is a transaction of its own; commit the open one first")
        staged = self._map(
            _stage, ((each, ()) if isinstance(each, str) else each for each in statements)
        )
        with self.connection.transaction():
            report = self._take(library.quern_append_staged, self.connection._handle, staged)
            if positions and not self._commit_with(positions):
                return CommitReport(False, 0, 0)
        return report_of(report)

    def close(self) -> None:
        """Leaves the executor running."""
        self.connection.close()
        self._database.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _map(self, work: Callable[..., bytes], jobs: Iterable[object]) -> list[bytes]:
        running: list[futures.Future[bytes]] = []
        try:
            for job in jobs:
                running.append(self._executor.submit(work, _Job(self._target, job)))
            for each in futures.as_completed(running):
                each.result()
            return [each.result() for each in running]
        finally:
            for each in running:
                each.cancel()

    def _take(self, function: Any, owner: Handle, parcels: list[bytes]) -> Result:
        views = (Bytes * len(parcels))(*map(_view, parcels))
        take = functools.partial(result_handle, function, owner.pointer, views, len(views))
        return Result(self.connection._interruptibly(take))

    def _commit_with(self, positions: Sequence[SourcePosition]) -> bool:
        sources = ", ".join(["(source = ?, after = ?, position = ?)"] * len(positions))
        values: list[object] = []
        for source, position, after in positions:
            values += [source, position - 1 if after is None else after, position]
        [(applied,)] = self.connection.query(f"COMMIT WITH {sources}", values)
        return bool(applied)


@dataclasses.dataclass(frozen=True)
class _Target:
    path: str
    # Schedulers log the arguments of a task that fails, and these may hold credentials.
    options: tuple[tuple[str, Option], ...] = dataclasses.field(repr=False)
    # So that a worker does not reuse its reader of an earlier folder at the same path.
    inode: int | None = None


class _Job:
    def __init__(self, target: _Target, work: Any) -> None:
        self.target = target
        self.work = work
        # Dask runs equal calls only once, and equal statements must each add their rows.
        self.id = uuid.uuid4()


def _view(data: bytes) -> Bytes:
    return Bytes(c.cast(c.c_char_p(data), c.c_void_p), len(data))


def _bytes_from(make: Any, *arguments: object) -> bytes:
    buffer = Handle("buffer", library.quern_buffer_free, make, *arguments)
    view = library.quern_buffer_bytes(buffer.pointer)
    return bytes((c.c_char * view.size).from_address(view.data))


# A worker keeps its databases open, so that their caches stay warm.
@functools.lru_cache(maxsize=8)
def _reader(target: _Target, process: int) -> Database:
    return Database(target.path, **{**dict(target.options), "read_only": True})


def _run_task(job: _Job) -> bytes:
    with _reader(job.target, os.getpid()).connect() as connection:
        return _bytes_from(library.quern_run_task, connection._handle.pointer, _view(job.work))


def _stage(job: _Job) -> bytes:
    sql, parameters = job.work
    values, _ = to_typed_values(parameters)
    options: dict[str, Any] = dict(job.target.options)
    options.pop("cache_folder", None)
    options.pop("cache_size", None)
    with connect(job.target.path, **options) as connection:
        arguments = connection._handle.pointer, encode(sql), values, len(values)
        return _bytes_from(library.quern_stage, *arguments)
