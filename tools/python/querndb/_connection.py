"""Databases and connections."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from typing import TYPE_CHECKING

from querndb._appender import Appender, CommitReport, SourcePosition
from querndb._arrow import ArrowData, move_stream, stream_of
from querndb._cursor import Cursor
from querndb._errors import Code, DatabaseError, warn_if_expired
from querndb._library import ArrowOpener, Handle, Type, encode, library, text_list
from querndb._maintenance import MaintenanceFailure, to_c_callback
from querndb._result import Result
from querndb._values import Parameters, result_handle, to_typed_values

if TYPE_CHECKING:
    from typing_extensions import Self

Option = str | int | bool


def _option_list(options: dict[str, Option]) -> object:
    return text_list([f"{key}={value}" for key, value in options.items()])


def _close_database(callbacks: list[object], pointer: object) -> None:
    """Keeps `callbacks` alive until the library can no longer call them."""
    library.quern_close(pointer)
    callbacks.clear()


def _declare(statement: Handle, types: list[Type], names: list[str] | None) -> None:
    """Leaves it to the run to refuse values that are missing or unknown."""
    if not any(each.id or each.list_depth for each in types):
        return
    count = library.quern_statement_parameter_count(statement.pointer)
    if names is not None:
        by_name = {name.encode().lower(): each for name, each in zip(names, types, strict=True)}
        written = (
            library.quern_statement_parameter_name(statement.pointer, i) for i in range(count)
        )
        types = [by_name.get((name or b"").lower(), Type()) for name in written]
    declared = (Type * count)(*types[:count])
    library.quern_statement_declare_parameters(statement.pointer, declared, count)


class Database:
    """A folder, or ":memory:". Threads share it, and each makes a connection of its own."""

    def __init__(self, path: str | os.PathLike[str] = ":memory:", **options: Option) -> None:
        arguments = encode(os.fspath(path)), _option_list(options)
        self._callbacks: list[object] = []
        close = functools.partial(_close_database, self._callbacks)
        self._handle = Handle("database", close, library.quern_open, *arguments)

    def connect(self, *, autocommit: bool = True, **options: Option) -> "Connection":
        arguments = self._handle.pointer, _option_list(options)
        make = library.quern_connect_with_options
        return Connection(
            Handle("connection", library.quern_disconnect, make, *arguments), self, autocommit
        )

    def on_maintenance_failure(
        self, callback: Callable[[MaintenanceFailure], object] | None
    ) -> None:
        """Calls `callback` when background work fails, at most once a minute for each table and
        kind of work. It may run on any thread, and must not use the database."""
        self._callbacks.append(None if callback is None else to_c_callback(callback))
        library.quern_on_maintenance_failure(self._handle.pointer, self._callbacks[-1], None)

    def close(self) -> None:
        self._handle.free()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Connection:
    """For one thread at a time. Leaving `with` commits, unless by an exception, and closes."""

    def __init__(self, handle: Handle, database: Database, autocommit: bool) -> None:
        self._handle = handle
        self._database = database
        self._owns_database = False
        self._openers: dict[str, object] = {}
        self._worker = futures.ThreadPoolExecutor(max_workers=1, thread_name_prefix="quern")
        self._process = os.getpid()
        self.autocommit = autocommit

    def query(self, sql: str, parameters: Parameters = ()) -> Result:
        """Runs the statements in `sql`, and gives the last one's result."""
        if not self.autocommit and not self.in_transaction:
            self._run("BEGIN")
        return self._run(sql, parameters)

    def cursor(self) -> Cursor:
        return Cursor(self.query, self._as_one_step)

    def execute(self, sql: str, parameters: Parameters = ()) -> Cursor:
        cursor = self.cursor()
        cursor._run(sql, parameters)
        warn_if_expired(cursor.expired, cursor.rowcount)
        return cursor

    def appender(self, table: str, columns: Sequence[str] = ()) -> Appender:
        arguments = self._handle.pointer, encode(table), text_list(columns)
        make = library.quern_appender_open
        return Appender(
            Handle("appender", library.quern_appender_free, make, *arguments), self._database
        )

    def append(self, table: str, data: ArrowData, *positions: SourcePosition) -> CommitReport:
        """Adds and commits `data`, apart from any transaction of the connection."""
        with contextlib.closing(self.appender(table)) as appender:
            appender.append(data)
            return appender.commit(*positions)

    def register(self, name: str, data: ArrowData) -> None:
        """Lets this connection's queries read `data` as a table; an iterator, only once."""
        if hasattr(data, "__next__"):
            library.quern_register_arrow(self._handle.pointer, encode(name), stream_of(data))
            return

        def open_stream(_: object, out: int) -> int | None:
            try:
                move_stream(data, out)
            except Exception as error:
                return int(library.quern_error_new(Code.DATA, repr(error).encode()))
            return None

        opener = ArrowOpener(open_stream)
        library.quern_register_arrow_opener(self._handle.pointer, encode(name), opener, None)
        self._openers[name.lower()] = opener

    def unregister(self, name: str) -> None:
        library.quern_unregister_arrow(self._handle.pointer, encode(name))
        self._openers.pop(name.lower(), None)

    @property
    def database(self) -> Database:
        return self._database

    @property
    def in_transaction(self) -> bool:
        return bool(library.quern_in_transaction(self._handle.pointer))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits at the end of the block, or rolls back on an exception."""
        self._run("BEGIN")
        try:
            yield
        except BaseException:
            self.rollback()
            raise
        self.commit()

    def commit(self) -> None:
        if self.in_transaction:
            self._run("COMMIT")

    def rollback(self) -> None:
        if self.in_transaction:
            self._run("ROLLBACK")

    def cancel(self) -> None:
        """Stops the running statement. Any thread may call it."""
        library.quern_cancel(self._handle.pointer)

    def close(self) -> None:
        """Rolls back what was not committed."""
        self._worker.shutdown()
        self._handle.free()
        if self._owns_database:
            self._database.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with contextlib.closing(self):
            if failure is None and self._handle.free.alive:
                self.commit()

    def _as_one_step(self) -> contextlib.AbstractContextManager[object]:
        is_own = self.autocommit and not self.in_transaction
        return self.transaction() if is_own else contextlib.nullcontext()

    def _run(self, sql: str, parameters: Parameters = ()) -> Result:
        connection, text = self._handle.pointer, encode(sql)
        if isinstance(parameters, Mapping):
            names = [str(name) for name in parameters]
            values, types = to_typed_values(
                list(parameters.values()), lambda i: f"parameter ${names[i]}"
            )
            query, arguments = library.quern_statement_query_named, [text_list(names), values]
        else:
            names = None
            values, types = to_typed_values(parameters)
            query, arguments = library.quern_statement_query, [values]

        def run() -> Handle:
            if not values:
                return result_handle(library.quern_query, connection, text)
            statement = Handle(
                "statement", library.quern_statement_free, library.quern_prepare, connection, text
            )
            try:
                _declare(statement, types, names)
                return result_handle(query, statement.pointer, *arguments, len(values))
            finally:
                statement.free()

        try:
            return Result(self._interruptibly(run))
        except DatabaseError as error:
            if error.offset is not None:  # The library counts bytes.
                error.offset = len(text[: error.offset].decode(errors="ignore"))
            raise

    def _interruptibly(self, work: Callable[[], Handle]) -> Handle:
        # Python handles Ctrl-C on its main thread, and not while that is in a foreign call. A
        # forked child has no worker, and the call there fails at once.
        if (
            threading.current_thread() is not threading.main_thread()
            or os.getpid() != self._process
        ):
            return work()
        running: futures.Future[Handle] = futures.Future()

        def run() -> None:
            if running.set_running_or_notify_cancel():
                try:
                    running.set_result(work())
                except BaseException as error:
                    running.set_exception(error)

        try:
            self._worker.submit(run)
            # A signal that another thread takes does not wake this one.
            while not running.done():
                futures.wait([running], timeout=0.1)
            return running.result()
        finally:
            running.cancel()  # If it has not begun.
            while not running.done():
                self.cancel()
                futures.wait([running], timeout=0.01)


def connect(
    path: str | os.PathLike[str] = ":memory:", *, autocommit: bool = True, **options: Option
) -> Connection:
    """Opens a database with these options, for one connection, which closes it."""
    connection = Database(path, **options).connect(autocommit=autocommit)
    connection._owns_database = True
    return connection
