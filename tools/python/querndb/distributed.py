"""Queries and bulk loads on the workers of any concurrent.futures.Executor, such as Dask's."""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import TYPE_CHECKING, Any

from querndb import _tasks
from querndb._appender import CommitReport, SourcePosition
from querndb._connection import Connection, Database, Option
from querndb._errors import InterfaceError
from querndb._library import Handle, encode, library
from querndb._result import Result
from querndb._values import to_typed_values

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
        _tasks.check_reachable(path)
        self._executor = executor
        self._database = Database(path, **options)
        self._target = _tasks.Target.of(path, options)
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
            parcels = (
                _tasks.bytes_from(library.quern_split_task, split.pointer, n) for n in numbers
            )
            partials = self._map(_run_task, parcels)
            return _tasks.combine(self.connection, library.quern_split_merge, split, partials)
        finally:
            split.free()

    def load(self, statements: Iterable[Statement], *positions: SourcePosition) -> CommitReport:
        """Runs each INSERT or COPY FROM, or pair of one and its parameters, as a task.

        One commit then publishes the rows of them all, or none if a task fails.
        """
        if isinstance(statements, str):
            raise InterfaceError("load takes a list of statements, one for each task")
        _tasks.check_loadable(self._target.path)
        if self.connection.in_transaction:
            raise InterfaceError("a load is a transaction of its own; commit the open one first")
        staged = self._map(
            _stage, ((each, ()) if isinstance(each, str) else each for each in statements)
        )
        with self.connection.transaction():
            return _tasks.commit_staged(self.connection, staged, positions)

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


class _Job:
    def __init__(self, target: _tasks.Target, work: Any) -> None:
        self.target = target
        self.work = work
        # Dask runs equal calls only once, and equal statements must each add their rows.
        self.id = uuid.uuid4()


def _run_task(job: _Job) -> bytes:
    with job.target.connect_to_read() as connection:
        arguments = connection._handle.pointer, _tasks.view_of(job.work)
        return _tasks.bytes_from(library.quern_run_task, *arguments)


def _stage(job: _Job) -> bytes:
    with job.target.connect_to_write() as connection:
        return _tasks.stage(connection, *job.work)
