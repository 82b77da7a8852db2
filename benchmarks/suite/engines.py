"""Quern and its peers behind one interface, each reached through its own C API."""

from __future__ import annotations

import ctypes as c
import json
import os
from pathlib import Path
from typing import Any, Protocol

import packages

THREADS = len(os.sched_getaffinity(0))

# The makers' own builds.
PEER_PACKAGES = {
    "duckdb": ("@duckdb/node-bindings-linux-x64@2.0.0-r.1", "libduckdb.so"),
    "clickhouse": ("@chdb/lib-linux-x64-gnu@26.7.3-stable.1", "libchdb.so"),
}

Row = tuple[str | None, ...]
Pointer = c.c_void_p


class QueryError(Exception):
    """The engine refused a statement."""


class Connection(Protocol):
    def run(self, sql: str) -> None:
        """Executes to completion and drops the result. This is the call that is timed."""

    def rows(self, sql: str) -> list[Row]:
        """Executes and returns every value as text, with None for NULL."""


class Engine(Protocol):
    def connect(self) -> Connection: ...
    def close(self) -> None: ...


def declare(function: Any, result: Any, *arguments: Any) -> None:
    function.restype, function.argtypes = result, arguments


def peer_library(name: str) -> c.CDLL:
    package, file = PEER_PACKAGES[name]
    return c.CDLL(str(packages.fetch(package, file) / file))


def quern_library() -> Path:
    return Path(os.environ.get("QUERN_LIBRARY", "build/release/libquern.so")).resolve()


class Quern:
    def __init__(self, path: str, *options: str) -> None:
        lib = self.lib = c.CDLL(str(quern_library()))
        declare(lib.quern_open, Pointer, c.c_char_p, Pointer, Pointer)
        declare(lib.quern_close, Pointer, Pointer)
        declare(lib.quern_connect, Pointer, Pointer, Pointer)
        declare(lib.quern_disconnect, None, Pointer)
        declare(lib.quern_cancel, None, Pointer)
        declare(lib.quern_query, Pointer, Pointer, c.c_char_p, Pointer)
        declare(lib.quern_result_row_count, c.c_size_t, Pointer)
        declare(lib.quern_result_column_count, c.c_size_t, Pointer)
        declare(lib.quern_result_text, c.c_char_p, Pointer, c.c_size_t, c.c_size_t)
        declare(lib.quern_result_free, None, Pointer)
        declare(lib.quern_error_message, c.c_char_p, Pointer)
        declare(lib.quern_error_free, None, Pointer)
        given = [f"threads={THREADS}", *options, *os.environ.get("QUERN_BENCH_OPTIONS", "").split()]
        pairs = [option.encode() for option in given]
        self.handle = Pointer()
        self.connections: list[QuernConnection] = []
        array = (c.c_char_p * (len(pairs) + 1))(*pairs, None)
        self.check(lib.quern_open(path.encode(), array, c.byref(self.handle)))

    def check(self, error: int | None) -> None:
        if error:
            message = self.lib.quern_error_message(error).decode(errors="replace")
            self.lib.quern_error_free(error)
            raise QueryError(message)

    def connect(self) -> QuernConnection:
        self.connections.append(QuernConnection(self))
        return self.connections[-1]

    def close(self) -> None:
        for connection in self.connections:
            self.lib.quern_disconnect(connection.handle)
        self.check(self.lib.quern_close(self.handle))


class QuernConnection:
    def __init__(self, database: Quern) -> None:
        self.lib, self.check, self.handle = database.lib, database.check, Pointer()
        self.check(self.lib.quern_connect(database.handle, c.byref(self.handle)))

    def query(self, sql: str) -> Pointer:
        result = Pointer()
        self.check(self.lib.quern_query(self.handle, sql.encode(), c.byref(result)))
        return result

    def run(self, sql: str) -> None:
        self.lib.quern_result_free(self.query(sql))

    def cancel(self) -> None:
        self.lib.quern_cancel(self.handle)

    def rows(self, sql: str) -> list[Row]:
        result = self.query(sql)
        columns = range(self.lib.quern_result_column_count(result))
        rows = []
        for row in range(self.lib.quern_result_row_count(result)):
            values = (self.lib.quern_result_text(result, row, column) for column in columns)
            rows.append(tuple(None if value is None else value.decode() for value in values))
        self.lib.quern_result_free(result)
        return rows


class DuckDb:
    def __init__(self, path: str) -> None:
        lib = self.lib = peer_library("duckdb")
        declare(lib.duckdb_open, c.c_int, c.c_char_p, Pointer)
        declare(lib.duckdb_close, None, Pointer)
        declare(lib.duckdb_connect, c.c_int, Pointer, Pointer)
        declare(lib.duckdb_disconnect, None, Pointer)
        declare(lib.duckdb_query, c.c_int, Pointer, c.c_char_p, Pointer)
        declare(lib.duckdb_result_error, c.c_char_p, Pointer)
        declare(lib.duckdb_row_count, c.c_uint64, Pointer)
        declare(lib.duckdb_column_count, c.c_uint64, Pointer)
        declare(lib.duckdb_value_varchar, Pointer, Pointer, c.c_uint64, c.c_uint64)
        declare(lib.duckdb_free, None, Pointer)
        declare(lib.duckdb_destroy_result, None, Pointer)
        self.handle = Pointer()
        self.connections: list[DuckDbConnection] = []
        file = path if path == ":memory:" else f"{path}/data.duckdb"
        if lib.duckdb_open(file.encode(), c.byref(self.handle)):
            raise QueryError(f"DuckDB could not open {file}")
        self.connect().run(
            f"SET autoinstall_known_extensions = false; SET threads = {THREADS};"
            "SET GLOBAL TimeZone = 'UTC'"
        )

    def connect(self) -> DuckDbConnection:
        self.connections.append(DuckDbConnection(self))
        return self.connections[-1]

    def close(self) -> None:
        for connection in self.connections:
            self.lib.duckdb_disconnect(c.byref(connection.handle))
        self.lib.duckdb_close(c.byref(self.handle))


class DuckDbConnection:
    def __init__(self, database: DuckDb) -> None:
        self.lib, self.handle = database.lib, Pointer()
        self.result = c.create_string_buffer(64)  # Room for a duckdb_result.
        self.lib.duckdb_connect(database.handle, c.byref(self.handle))

    def query(self, sql: str) -> None:
        if self.lib.duckdb_query(self.handle, sql.encode(), self.result):
            message = self.lib.duckdb_result_error(self.result).decode(errors="replace")
            self.lib.duckdb_destroy_result(self.result)
            raise QueryError(message)

    def run(self, sql: str) -> None:
        self.query(sql)
        self.lib.duckdb_destroy_result(self.result)

    def text(self, row: int, column: int) -> str | None:
        value = self.lib.duckdb_value_varchar(self.result, column, row)
        if not value:
            return None
        text = c.string_at(value).decode()
        self.lib.duckdb_free(value)
        return text

    def rows(self, sql: str) -> list[Row]:
        self.query(sql)
        columns = range(self.lib.duckdb_column_count(self.result))
        count = self.lib.duckdb_row_count(self.result)
        rows = [tuple(self.text(row, column) for column in columns) for row in range(count)]
        self.lib.duckdb_destroy_result(self.result)
        return rows


class ClickHouse:
    def __init__(self, path: str) -> None:
        lib = self.lib = peer_library("clickhouse")
        declare(lib.chdb_connect, c.POINTER(Pointer), c.c_int, Pointer)
        declare(lib.chdb_close_conn, None, Pointer)
        declare(lib.chdb_query, Pointer, Pointer, c.c_char_p, c.c_char_p)
        declare(lib.chdb_result_error, c.c_char_p, Pointer)
        declare(lib.chdb_result_buffer, Pointer, Pointer)
        declare(lib.chdb_result_length, c.c_size_t, Pointer)
        declare(lib.chdb_destroy_query_result, None, Pointer)
        self.arguments = (c.c_char_p * 2)(b"clickhouse", f"--path={path}".encode())
        self.connections: list[ClickHouseConnection] = []

    def connect(self) -> ClickHouseConnection:
        self.connections.append(ClickHouseConnection(self))
        return self.connections[-1]

    def close(self) -> None:
        for connection in self.connections:
            self.lib.chdb_close_conn(connection.handle)


class ClickHouseConnection:
    def __init__(self, database: ClickHouse) -> None:
        self.lib = database.lib
        self.handle = self.lib.chdb_connect(2, database.arguments)
        if not self.handle:
            raise QueryError("ClickHouse could not open its folder")
        self.run(f"SET max_threads = {THREADS}, max_insert_threads = {THREADS}")

    def query(self, sql: str, output: bytes) -> int:
        result: int = self.lib.chdb_query(self.handle[0], sql.encode(), output)
        if error := self.lib.chdb_result_error(result):
            self.lib.chdb_destroy_query_result(result)
            raise QueryError(error.decode(errors="replace"))
        return result

    def run(self, sql: str) -> None:
        self.lib.chdb_destroy_query_result(self.query(sql, b"Native"))

    def rows(self, sql: str) -> list[Row]:
        result = self.query(sql, b"JSONCompactStringsEachRow")
        size = self.lib.chdb_result_length(result)
        lines = c.string_at(self.lib.chdb_result_buffer(result), size).splitlines() if size else []
        self.lib.chdb_destroy_query_result(result)
        return [tuple(None if v == "ᴺᵁᴸᴸ" else v for v in json.loads(line)) for line in lines]


ENGINES: dict[str, Any] = {"quern": Quern, "duckdb": DuckDb, "clickhouse": ClickHouse}
